"""Makes one call to one model, through litellm."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import litellm

from scarsd.contracts.settings import Model
from scarsd.contracts.text import clipped, storable
from scarsd.worker.keys import Keys
from scarsd.worker.model.conversation import Message
from scarsd.worker.model.faults import Fault, Kind, diagnose
from scarsd.worker.model.incoming import NotStreamed, Received, receive_stream, receive_whole
from scarsd.worker.model.outgoing import output_limit, request_for
from scarsd.worker.model.pricing import Tokens, estimate_tokens
from scarsd.worker.signals import Interrupted
from scarsd.worker.tools.schemas import Schema

_SHORTEST_SILENCE_S = 10
_FIRST_REPORT_S = 5
_REPORT_EVERY_S = 30
# As when an account is not verified for streams, an AWS role may not open one, or a server has no `stream_options`.
_ABOUT_STREAMS = re.compile(r"\bstream|ResponseStream", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    """A reply that is paid for. Nothing in it may be acted on if it has a `fault`."""

    message: Message  # Empty if the response held none.
    cut_off: bool
    tokens: Tokens
    counted: bool  # Whether the prompt's tokens are the server's own count, and no estimate.
    fault: Fault | Interrupted | None = None  # The provider refused, or the reply broke off.


class Endpoint:
    def __init__(self, model: Model, keys: Keys, seconds: float, report: Callable[[str], None] | None = None) -> None:
        """`report` is told now and then that a long reply is still arriving. Without it, no silence is too long."""
        self._model = model
        self._keys = keys
        self._report = report
        self._seconds = seconds + 1  # The caller's deadline comes first.
        self._silence_s = max(round(seconds / 4), _SHORTEST_SILENCE_S) if report else self._seconds
        self._last_heard = self._next_report = 0.0
        self._settings: dict[str, Any] = {
            **output_limit(model),
            **model.params,
            "model": model.id,
            "api_base": model.api_base,
            "api_key": keys.for_provider(),
            "max_retries": 0,
        }
        self._streams = bool(self._settings.pop("stream", True))
        if model.api_base and model.id.startswith("ollama"):
            # litellm also asks Ollama about the model, and not always at the address that it was given.
            os.environ["OLLAMA_API_BASE"] = model.api_base

    def call(self, messages: list[Message], tools: list[Schema]) -> Answer | Fault:
        try:
            received = self._receive(messages, tools)
        except Exception as error:
            if (fault := self._diagnose(error)).kind is not Kind.GARBLED:
                return fault
            received = Received({"role": "assistant"})

        message = received.message
        tokens = Tokens.of_call(received.usage, sent=(messages, tools), received=message)
        if received.broken_by:  # The server's count comes last, so it may not have come.
            tokens = replace(tokens, completion=max(tokens.completion, estimate_tokens(message)))
        answer = Answer(message, received.cut_off, tokens, counted=bool(received.usage.get("prompt_tokens")))
        if received.refusal and not isinstance(received.broken_by, Interrupted):
            return replace(answer, fault=self._refused(received.refusal))
        if not isinstance(received.broken_by, Exception):
            return replace(answer, fault=received.broken_by)
        fault = self._diagnose(received.broken_by)
        if fault.kind is Kind.GARBLED:
            return replace(answer, message={"role": "assistant"})
        if fault.kind is Kind.BUSY and not any(map(message.get, ("content", "reasoning_content", "tool_calls"))):
            return fault  # The model wrote nothing. To charge the prompt for each of many tries would drain the budget.
        return replace(answer, fault=fault)

    def _receive(self, messages: list[Message], tools: list[Schema]) -> Received:
        def arguments(timeout: float) -> dict[str, Any]:  # litellm's timeout bounds each read, and not the call.
            return {"timeout": timeout} | self._settings | request_for(self._model, messages, tools)

        if self._streams:
            self._last_heard = time.monotonic()
            self._next_report = self._last_heard + _FIRST_REPORT_S
            try:
                return receive_stream(arguments(self._silence_s), self._on_progress)
            except NotStreamed:
                pass
            except Exception as error:
                fault = diagnose(error, self._keys)
                if not (fault.kind in (Kind.REJECTED, Kind.PERMANENT) and _ABOUT_STREAMS.search(fault.message)):
                    raise
            self._streams = False
        return receive_whole(arguments(self._seconds))

    def _on_progress(self, characters: int) -> None:
        self._last_heard = time.monotonic()
        if self._report and self._last_heard >= self._next_report:
            self._next_report = self._last_heard + _REPORT_EVERY_S
            self._report(f"The model is still answering: {characters:,} characters so far.")

    def _diagnose(self, error: Exception) -> Fault:
        fault = diagnose(error, self._keys)
        if isinstance(error, litellm.ContentPolicyViolationError):
            return self._refused(fault.message)
        if self._streams and fault.kind is Kind.TRANSIENT and time.monotonic() - self._last_heard >= self._silence_s:
            self._silence_s *= 2  # The model may only be slow to begin, and must get through in the end.
            return Fault(Kind.TRANSIENT, f"nothing came for {time.monotonic() - self._last_heard:.0f} s")
        return fault

    def _refused(self, said: str) -> Fault:
        """A refusal is permanent: going on brings more of them, and another worker would begin the same way."""
        said = clipped(self._keys.hide_in_error(storable(said)), 300).rstrip(".")
        remedy = "Add another provider's model to the pool, or reword the ticket."
        return Fault(Kind.PERMANENT, f"the provider refused to answer ({said})", remedy=remedy)
