"""Receives one reply through litellm, whole or as a stream.

litellm's own account of a reply leaves out a refusal on some routes, and the order of the blocks on all. So the
reply is also watched as it comes in.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import httpx
import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.litellm_core_utils.core_helpers import map_finish_reason

from scarsd.worker.model.conversation import ContentBlock, Message, record_layout
from scarsd.worker.model.replies import parse_json
from scarsd.worker.signals import Interrupted

Json = dict[str, Any]

# Finish reasons by which a provider says that it failed partway. litellm reports each as an ordinary stop.
_FAILED = re.compile(r"(?i:error)$|^abort|insufficient_system_resource|^MALFORMED_|_TOOL_CALLS?$|^MISSING_")
# The Responses API says so in the status of a whole response, which litellm ignores.
_UNFINISHED = ("failed", "cancelled", "in_progress", "queued")


class NotStreamed(Exception):
    """The server was asked for a stream, and sent something else that cannot be read in its place."""


class ErrorInReply(Exception):
    """The provider answered with status 200, and reported a failure in the reply itself."""


@dataclass(frozen=True)
class Received:
    message: Message = field(default_factory=dict)  # Empty if the response held none.
    usage: Json = field(default_factory=dict)
    cut_off: bool = False  # By the token limit.
    refusal: str | None = None  # Set if the provider refused, to what it said.
    broken_by: Exception | Interrupted | None = None  # Set if the reply broke off, and this is only its start.


def receive_whole(arguments: Json) -> Received:
    raw = _RawBody()
    litellm.input_callback.append(raw)
    try:
        response = litellm.completion(**arguments).model_dump(exclude_none=True)
    finally:
        litellm.input_callback.remove(raw)
    received = _read(response, raw.body.get("content") or [], _refusal_in(raw.body))
    if (status := raw.body.get("status")) in _UNFINISHED:
        return replace(received, broken_by=ErrorInReply(f"the reply has the status {status}"))
    return received


def receive_stream(arguments: Json, on_progress: Callable[[int], None]) -> Received:
    """`on_progress` is called as each piece arrives, with the number of characters so far."""
    stream = litellm.completion(**{"stream_options": {"include_usage": True}} | arguments | {"stream": True})
    # Only a stream of OpenAI's Responses API has events of its own beneath the chunks.
    events = getattr(stream.completion_stream, "streaming_response", None)
    if whole := _whole_body(stream.completion_stream):
        # Many servers that imitate OpenAI's answer whole whatever they are asked.
        if whole.get("error"):
            raise ErrorInReply(whole["error"])
        return _read(litellm.ModelResponse(**whole).model_dump(exclude_none=True), [], "")
    if _whole_body(events):
        raise NotStreamed

    watch = _StreamWatcher(stream, on_progress)
    try:
        for _ in stream:
            pass
    except (Exception, Interrupted) as error:
        cause: Exception | Interrupted = getattr(error, "original_exception", None) or error
        if not watch.has_begun:
            raise cause from cause.__cause__ or cause.__context__
        return replace(_read(watch.assembled(), [], watch.refusal), broken_by=cause)
    if not watch.has_begun:
        raise NotStreamed
    last = getattr(events, "completed_response", None)
    body = last.response.model_dump(include={"output"}, warnings=False) if last else {}
    return _read(watch.assembled(), watch.blocks, watch.refusal or _refusal_in(body))


class _RawBody(CustomLogger):  # type: ignore[misc]
    """litellm shows a whole response, as it was sent, only to its loggers."""

    def __init__(self) -> None:
        super().__init__()
        self.body: Json = {}

    def log_post_api_call(self, kwargs: Any, response_obj: object, start_time: object, end_time: object) -> None:
        sent = kwargs.get("original_response")
        if isinstance(sent, str) and isinstance(body := parse_json(sent), dict):
            self.body = body


class _StreamWatcher:
    """Sees each chunk of a stream before litellm drops the parts that it has no use for."""

    def __init__(self, stream: Any, on_progress: Callable[[int], None]) -> None:
        self.has_begun = False
        self.blocks: list[ContentBlock] = []
        self.refusal = ""
        self._details: list[Json] = []
        self._total_tokens = 0
        self._finish_reason: str | None = None
        self._characters = 0
        self._stream = stream
        self._on_progress = on_progress
        self._pass_on, stream.chunk_creator = stream.chunk_creator, self._on_chunk

    def assembled(self) -> Json:
        """Return what has arrived so far, in the form of a whole response."""
        built = litellm.stream_chunk_builder(self._stream.chunks, logging_obj=self._stream.logging_obj)
        response: Json = built.model_dump(exclude_none=True) if built else {}
        if self._total_tokens and "usage" in response:  # It may hold reasoning that is counted nowhere else.
            response["usage"]["total_tokens"] = self._total_tokens
        for choice in response.get("choices") or ():
            choice.setdefault("provider_specific_fields", {}).setdefault("native_finish_reason", self._finish_reason)
            if self._details:
                choice["message"]["reasoning_details"] = self._details
        return response

    def _on_chunk(self, chunk: Any) -> Any:
        if isinstance(chunk, dict):  # litellm's older form, in which it also gives a line that is no event.
            self.has_begun |= any(chunk.get(part) for part in ("text", "tool_use", "is_finished"))
        else:
            self.has_begun |= bool(getattr(chunk, "choices", None))
        self._total_tokens = getattr(getattr(chunk, "usage", None), "total_tokens", None) or self._total_tokens
        for choice in getattr(chunk, "choices", None) or ():
            extras = getattr(choice, "provider_specific_fields", None) or {}
            if reason := extras.get("native_finish_reason") or getattr(choice, "finish_reason", None):
                self._finish_reason = reason
            if (piece := getattr(choice, "delta", None)) is not None:
                delta = piece.model_dump(exclude_none=True, warnings=False)
                self.refusal += delta.get("refusal", "")
                self.blocks += _blocks_of(delta)
                self._characters += _length_of(delta)
                for detail in delta.get("reasoning_details", ()):
                    self._add_detail(detail)
        self._on_progress(self._characters)
        return self._pass_on(chunk=chunk)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams the text of its reasoning in pieces and the signature last, and wants them back joined."""
        last = self._details[-1] if self._details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if name and not last.get("signature") and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(name) or "") + (detail.get(name) or "")
            last.update({key: value for key, value in detail.items() if value}, **{name: joined})
        else:
            self._details.append(detail)


def _blocks_of(delta: Json) -> Iterator[ContentBlock]:
    """A block of thinking counts when its signature comes, and a call when its id does."""
    for thinking in delta.get("thinking_blocks", ()):
        if thinking.get("signature") or thinking.get("data"):
            yield {"type": "thinking"}
    if delta.get("content"):
        yield {"type": "text", "text": delta["content"]}
    yield from ({"type": "tool_use"} for call in delta.get("tool_calls", ()) if call.get("id"))


def _length_of(delta: Json) -> int:
    arguments = (call.get("function", {}).get("arguments", "") for call in delta.get("tool_calls", ()))
    return sum(map(len, (delta.get("content", ""), delta.get("reasoning_content", ""), *arguments)))


def _refusal_in(body: Json) -> str:
    """The Responses API gives a refusal as a part of a message, which litellm drops or takes for text."""
    items = body["output"] if isinstance(body.get("output"), list) else []
    parts = (part for item in items for part in item.get("content") or ())
    return "".join(part.get("refusal") or "" for part in parts)


def _whole_body(source: object) -> Json | None:
    """Return the response's body if the server sent one JSON object instead of a stream."""
    response = getattr(source, "response", None)
    if isinstance(response, httpx.Response) and response.headers.get("content-type", "").startswith("application/json"):
        body = parse_json(response.read().decode(errors="replace"))
        return body if isinstance(body, dict) else None
    return None


def _read(response: Json, blocks: list[ContentBlock], refusal: str) -> Received:
    choice: Json = next(iter(response.get("choices") or ()), {})
    message, extras = choice.get("message") or {}, choice.get("provider_specific_fields", {})
    record_layout(message, blocks)
    # Where Gemini's reply holds a call, litellm reports that and files the real reason away.
    native = extras.get("native_finish_reason") or choice.get("finish_reason") or "stop"
    reasons = {choice.get("finish_reason"), map_finish_reason(native)}
    said = refusal or message.get("refusal") or None
    if "content_filter" in reasons:
        said = said or extras.get("block_reason") or native
    failure = ErrorInReply(f"the reply ended with {native}") if _FAILED.search(native) else None
    return Received(message, response.get("usage") or {}, "length" in reasons, refusal=said, broken_by=failure)
