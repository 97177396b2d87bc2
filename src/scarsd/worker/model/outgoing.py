"""Puts a conversation and its tools into the form that one model's provider needs."""

from base64 import b64encode
from typing import Any

import litellm

from scarsd.contracts.pictures import media_type
from scarsd.contracts.settings import Model
from scarsd.worker.model.constrained import constrained_request
from scarsd.worker.model.conversation import PICTURES, Message, split_by_layout
from scarsd.worker.tools.schemas import Schema

_MARKER = {"type": "ephemeral"}


def request_for(model: Model, messages: list[Message], tools: list[Schema]) -> dict[str, Any]:
    """Build the conversation's arguments for `litellm.completion`, from copies, since it edits the messages."""
    is_claude = "claude" in model.id or model.id.startswith("anthropic/")
    if model.tool_calls == "json":
        request = constrained_request(messages, tools)
    else:
        copies = [dict(message) for message in messages]
        if _may_use_responses(model):  # It would make each schema strict, and so every optional field required.
            tools = [tool | {"function": tool["function"] | {"strict": False}} for tool in tools]
        # Claude distrusts an instruction inside a tool's output, so it gets scarsd's words as the user's.
        request = {"messages": copies if is_claude else _merge_notes_into_outputs(copies), "tools": tools}
    if is_claude:
        _mark_for_cache(request["messages"])
    if len(messages) > 1 and PICTURES in messages[1]:
        request["messages"][1] = _with_pictures(request["messages"][1], messages[1][PICTURES])
    return request | {"messages": [part for message in request["messages"] for part in split_by_layout(message)]}


def output_limit(model: Model) -> dict[str, int]:
    """Bedrock cuts Claude's reply at 4,096 tokens unless it is given a limit, and litellm gives it none."""
    is_set = "max_tokens" in model.params or "max_completion_tokens" in model.params
    if is_set or not (model.id.startswith("bedrock") and "claude" in model.id):
        return {}
    name = model.id.rpartition("/")[2]
    # An inference profile puts its region before the model's name, and the table does not list every region.
    listed = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition(".")[2], {})
    return {"max_tokens": listed["max_output_tokens"]} if "max_output_tokens" in listed else {}


def _with_pictures(brief: Message, pictures: list[bytes]) -> Message:
    addresses = (f"data:{media_type(picture)};base64,{b64encode(picture).decode()}" for picture in pictures)
    # In a message of several parts, litellm looks for the cache's marker on a part.
    marker = {"cache_control": brief["cache_control"]} if "cache_control" in brief else {}
    parts = [{"type": "image_url", "image_url": {"url": address}} for address in addresses]
    return {"role": "user", "content": [*parts, {"type": "text", "text": brief["content"], **marker}]}


def _merge_notes_into_outputs(messages: list[Message]) -> list[Message]:
    """Some providers refuse a user message after a tool's output, so what scarsd says there joins the output."""
    joined: list[Message] = []
    for message in messages:
        if message["role"] == "user" and joined[-1]["role"] == "tool":
            joined[-1]["content"] += f"\n\n{message['content']}"
        else:
            joined.append(message)
    return joined


def _may_use_responses(model: Model) -> bool:
    """litellm or a gateway may move these to OpenAI's Responses API unasked. Chat Completions takes `strict` too."""
    return model.id.startswith(("openai/", "azure")) or any(mark in model.id for mark in ("responses/", "gpt-"))


def _mark_for_cache(messages: list[Message]) -> None:
    """Claude caches only up to a marker; others need none.

    The first marker lets workers of one job share their instructions. Claude looks only twenty blocks back from the
    last for what it holds, which one reply of many calls can exceed, so the end of the previous request is marked too.
    """
    latest_reply = next((at for at in range(len(messages) - 1, 0, -1) if messages[at]["role"] == "assistant"), 0)
    for at in (0, latest_reply - 1, -1):
        messages[at]["cache_control"] = dict(_MARKER)
