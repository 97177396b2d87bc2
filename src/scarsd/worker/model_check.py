"""Tries a model as a worker would call it, for `doctor --models`. No call that the model makes is run.

For each line that it reads, a name and a model in JSON, it writes a line with a `ModelCheckResult`.
"""

import json
import os
import secrets
import signal
import sys
import time
from typing import NoReturn

from scarsd.contracts.model_check import ModelCheckResult
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.model.conversation import Conversation
from scarsd.worker.model.endpoint import Answer, Endpoint
from scarsd.worker.model.faults import Fault, Kind
from scarsd.worker.model.replies import read_reply
from scarsd.worker.programs.check import call_once
from scarsd.worker.signals import Interrupted
from scarsd.worker.tools.schemas import tool_name, tool_schema
from scarsd.worker.tools.toolbox import TOOLS_OF

DEADLINE_S = 180
# More than 4,096 and 8,192, the contexts that servers are most often left with.
LONG_PROMPT_WORDS = 9_000
# The short prompt is about 50 tokens, and a critic's tools are over 400.
_FEWEST_TOKENS_WITH_TOOLS = 250
# Each word is at least one token, so a lower count means that some were not read.
_FILLER = ("this", "line", "only", "takes", "room", "please", "read", "past", "these", "words")
_TOOLS = TOOLS_OF[Job.VERDICT]


def serve(answers: int) -> None:
    signal.signal(signal.SIGALRM, _on_alarm)
    for line in sys.stdin.buffer:
        name, model = json.loads(line)
        result = _ModelCheck(name, Model.model_validate(model)).run()
        os.write(answers, result.model_dump_json().encode() + b"\n")


def _on_alarm(*_: object) -> NoReturn:
    raise Interrupted("expired", f"no whole reply came in {DEADLINE_S} s. The server is stuck, busy or very slow.")


class _ModelCheck:
    def __init__(self, name: str, model: Model) -> None:
        self._model = model
        self._keys = Keys(model, os.environ)
        self._where = "a [models] entry" if name == model.id else f"[models.{name}]"
        self._usage = Usage()
        self._word = secrets.token_hex(4)

    def run(self) -> ModelCheckResult:
        try:
            if self._model.program:
                return self._check_program()
            seen = [self._check_tools()]
            # A vendor refuses a prompt that is too long, and would charge for this one.
            if self._model.api_base or self._model.id.startswith(("ollama", "hosted_vllm", "lm_studio", "llamafile")):
                seen.append(self._check_context())
        except (JobFailed, Interrupted) as failure:
            return ModelCheckResult(usable=False, text=str(failure), usage=self._usage)
        return ModelCheckResult(usable=True, text=", ".join(seen), usage=self._usage)

    def _check_program(self) -> ModelCheckResult:
        signal.alarm(DEADLINE_S)
        try:
            return call_once(self._model)
        finally:
            signal.alarm(0)

    def _check_tools(self) -> str:
        began = time.monotonic()
        answer = self._ask(padding=0)
        if isinstance(answer, Fault):
            raise JobFailed(self._explained(answer))
        native = self._model.tool_calls == "native"
        if native and answer.counted and answer.tokens.prompt < _FEWEST_TOKENS_WITH_TOOLS:
            raise JobFailed(
                f"the server drops the tools: it read only {answer.tokens.prompt} tokens. Give it a chat template "
                f'that shows tools (llama.cpp: --jinja --chat-template-file), or set tool_calls = "json" in '
                f"{self._where}."
            )
        calls = read_reply(answer.message, cut_off=answer.cut_off).calls
        if any(not call.defect and call.tool in map(tool_name, _TOOLS) for call in calls):
            return f"called a tool{'' if native else ' through JSON'} in {time.monotonic() - began:.1f} s"
        if answer.cut_off:
            raise JobFailed(f"its reply hit the token limit before any call. Raise params.max_tokens in {self._where}.")
        if native:
            raise JobFailed(f'it was asked to call a tool, and did not. Set tool_calls = "json" in {self._where}.')
        raise JobFailed(
            'its reply was not the JSON that tool_calls = "json" asks for, so the server ignores response_format. '
            "Upgrade the server, or choose another model."
        )

    def _check_context(self) -> str:
        claimed = self._model.context_tokens
        words = min(LONG_PROMPT_WORDS, int(claimed * 0.6)) if claimed else LONG_PROMPT_WORDS
        enlarge = (
            "Give it a larger context (Ollama: params.num_ctx with an ollama_chat/ id, or OLLAMA_CONTEXT_LENGTH; "
            f"llama.cpp: --ctx-size), and set context_tokens in {self._where} to match."
        )
        answer = self._ask(padding=words)
        if isinstance(answer, Fault):
            remedy = enlarge if answer.kind in (Kind.OVERFLOW, Kind.REJECTED) else None
            raise JobFailed(f"a prompt of {words:,} words failed: {self._explained(answer, remedy)}")
        if answer.counted and answer.tokens.prompt < words:
            read = f"it read {answer.tokens.prompt:,} tokens of {words:,} words"
            raise JobFailed(f"the server silently cuts the prompt: {read}. {enlarge}")
        if not answer.counted and self._word not in json.dumps(answer.message):
            lost = f"it counts no tokens, and the model did not repeat the start of {words:,} words"
            raise JobFailed(f"the server seems to cut the prompt: {lost}. {enlarge}")
        return f"read {words:,} words whole"

    def _ask(self, padding: int) -> Answer | Fault:
        # The word is new and comes first, as some servers count only what they have not cached.
        self._word = secrets.token_hex(4)
        filler = " ".join(_FILLER * (padding // len(_FILLER)))
        conversation = Conversation(
            f"The word is {self._word}. This is a test of the connection.",
            f"{filler}\n\nCall the bash tool, with a command that echoes the word.".lstrip(),
        )
        endpoint = Endpoint(self._model, self._keys, DEADLINE_S)
        signal.alarm(DEADLINE_S)
        try:
            answer = endpoint.call(conversation.messages, [tool_schema(tool) for tool in _TOOLS])
        finally:
            signal.alarm(0)
        if isinstance(answer, Fault):
            return answer
        self._usage += answer.tokens.cost(self._model)
        if isinstance(answer.fault, Interrupted):
            raise answer.fault
        return answer.fault or answer

    def _explained(self, fault: Fault, remedy: str | None = None) -> str:
        if fault.remedy:
            return fault.explained(self._model)
        return f"{fault.message.rstrip('.')}. {remedy or self._remedy(fault)}"

    def _remedy(self, fault: Fault) -> str:
        model, said = self._model, fault.message.lower()
        if model.tool_calls == "native" and ("tool" in said or "function call" in said):
            return f'Turn on the server\'s tool calls, or set tool_calls = "json" in {self._where}.'
        if fault.kind in (Kind.TRANSIENT, Kind.BUSY):
            return f"Check that {model.api_base or 'the provider'} is up, and try again."
        if fault.kind is Kind.OVERFLOW:
            return "Give the server a larger context (llama.cpp: --ctx-size)."
        key = f"the key in {model.api_key_env} and its account" if model.api_key_env else "whether it needs api_key_env"
        return f"Check the model's id and params, and {key}."
