"""Parses the tool calls in a model's message, and makes the message valid to send back in the history."""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from scarsd.contracts.text import storable
from scarsd.worker.model.conversation import Message
from scarsd.worker.strings import map_strings

_WRAPPING = re.compile(r"\A(?:<tool_call>|```\w*)|(?:</tool_call>|```)\Z")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_CUT_OFF = "Your reply hit the token limit, so this call was cut off and not run. Send it in smaller pieces."
_NOT_JSON = "The arguments are not a valid JSON object, so this call was not run. Send it again."


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    arguments: dict[str, Any]
    defect: str | None = None  # Why it must not be run.


@dataclass(frozen=True)
class ParsedReply:
    message: Message
    calls: tuple[ToolCall, ...]
    cut_off: bool = False


def read_reply(received: Message, *, cut_off: bool) -> ParsedReply:
    """Every field is kept, since reasoning and its signatures must go back whole. Only what is invalid is mended."""
    message: Message = map_strings(storable, received)
    extras = {name: value for name, value in message.pop("provider_specific_fields", {}).items() if value}
    if details := extras.pop("reasoning_details", None):
        message["reasoning_details"] = details  # litellm files it away, but OpenRouter looks where it put it.
    if extras:
        message["provider_specific_fields"] = extras

    text = message.get("content") or ""
    made = message.pop("tool_calls", None) or _written_call(text)
    if not made:
        return ParsedReply({**message, "content": text if text.strip() else "(no reply)"}, (), cut_off)
    taken = set()
    for call in made:
        if not call.get("id") or call["id"] in taken:  # Each output must answer one call.
            call["id"] = _new_id()
        taken.add(call["id"])
    calls = tuple(_read_call(call, cut_off=cut_off and call is made[-1]) for call in made)
    return ParsedReply({**message, "content": text or None, "tool_calls": made}, calls)


def parse_json(text: str) -> Any:
    """Return the value, or None if this is not JSON."""
    try:
        return map_strings(storable, json.loads(text, strict=False, parse_constant=_refuse_constant))
    except (ValueError, RecursionError):
        return None


def _read_call(call: Message, *, cut_off: bool) -> ToolCall:
    """Leaves valid JSON in `call`, or the provider would reject every later request."""
    function = call.setdefault("function", {})
    # Models of OpenAI's lineage leak their namespace, and its API refuses such a name in the history.
    name = (function.get("name") or "unnamed").removeprefix("functions.")
    function["name"] = _NOT_IN_A_NAME.sub("_", name)[:64] or "unnamed"
    sent = function.get("arguments") or ""
    arguments = parse_json(sent or "{}")
    if isinstance(arguments, str):  # Encoded twice.
        arguments = parse_json(arguments)
    # A call that was cut off can parse all the same, where the provider closed its brackets.
    if cut_off or not isinstance(arguments, dict):
        function["arguments"] = "{}"
        return ToolCall(call["id"], function["name"], {}, _CUT_OFF if cut_off else _NOT_JSON)
    function["arguments"] = json.dumps(arguments)
    with suppress(ValueError):
        if json.loads(sent) == arguments:  # Valid text goes back exactly as it came, for the prompt cache.
            function["arguments"] = sent
    return ToolCall(call["id"], function["name"], arguments)


def _written_call(text: str) -> list[Message]:
    """Read a reply whose whole text is one call. A call amid prose is ignored, as it may be only an example."""
    match parse_json(_WRAPPING.sub("", text.strip())):
        case (
            {"name": str(name), "arguments": given}
            | {"name": str(name), "parameters": given}
            | {"call": {"name": str(name), "arguments": given}}
        ):
            return [{"id": _new_id(), "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}]
    return []


def _new_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral takes nine letters and digits, and nothing else.


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
