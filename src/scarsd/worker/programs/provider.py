"""Gets a model's replies through a program, for the same loop that gets them through litellm."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage
from scarsd.worker.errors import JobFailed
from scarsd.worker.keys import Keys
from scarsd.worker.limits import Limits
from scarsd.worker.model.conversation import PICTURES, Conversation
from scarsd.worker.model.replies import ParsedReply, ToolCall
from scarsd.worker.programs.claude_code import ClaudeCode
from scarsd.worker.programs.codex import Codex
from scarsd.worker.programs.rehearsal import rehearse
from scarsd.worker.programs.session import Heard, Session
from scarsd.worker.recorder import Recorder
from scarsd.worker.tools.schemas import Schema

_SESSIONS = {kind.program: kind for kind in (ClaudeCode, Codex)}


@contextmanager
def open_session(model: Model, keys: Keys, instructions: str, tools: list[Schema]) -> Iterator[Session]:
    """Start the model's program, and show that it keeps the rules. Nothing is spent yet."""
    assert model.program
    with _SESSIONS[model.program](model, keys, instructions, tools) as session:
        rehearse(session)
        yield session


def _unless_final(call: ToolCall) -> ToolCall:
    """No result may rest on a summary of the brief."""
    defect = "Nothing was handed in. Read your brief again first, and then hand in your result."
    return replace(call, defect=defect) if call.tool.startswith("submit_") else call


class ProgramProvider:
    """The program keeps the conversation itself, so only what is new in it is passed on."""

    def __init__(self, session: Session, limits: Limits, recorder: Recorder) -> None:
        self._usd = 0.0 if session.settings.is_priced else None  # The settings take no other price for a program.
        if limits.allowance.usd is not None and self._usd is None:
            raise JobFailed(f"budget.usd cannot be enforced, since {session.settings.id} has no price", permanent=True)
        self._session, self._limits, self._recorder = session, limits, recorder
        self._passed_on = 1  # The instructions.
        self._awaited: list[str] = []
        self._lost_brief = False
        self._run = recorder.program = ProgramRun(name=session.program.name, version=session.version)
        recorder.note(f"{self._run} asks {session.model}, with its own tools off.")

    def ask(self, conversation: Conversation, tools: list[Schema]) -> ParsedReply:
        """Return the model's next calls, recorded and charged. With none, the program has ended its turn."""
        self._limits.check_budget(self._recorder.usage)
        if self._lost_brief:  # A summary may leave out a requirement, or a blocker that is still open.
            self._lost_brief = False
            self._recorder.note(f"{self._session.program.title} summarised the conversation, so the brief is repeated.")
            conversation.tell(f"This is your brief again, in full.\n\n{conversation.messages[1]['content']}")
        self._pass_on(conversation)
        while True:
            heard = Heard()
            try:
                self._session.listen(heard, self._recorder.note)
            finally:  # A reply that is cut short has cost tokens too.
                self._record(heard)
            self._lost_brief |= heard.summarised
            if heard.calls or heard.ended == "turn":
                self._awaited = [call.id for call in heard.calls]
                calls = map(_unless_final, heard.calls) if self._lost_brief else heard.calls
                return ParsedReply({"role": "assistant"}, tuple(calls))
            self._limits.check_budget(self._recorder.usage)

    def _pass_on(self, conversation: Conversation) -> None:
        new, self._passed_on = conversation.messages[self._passed_on :], len(conversation.messages)
        told = next((message for message in new if message["role"] == "user"), None)
        outputs = [message["content"] for message in new if message["role"] == "tool"]
        if told and outputs:  # A message of its own would wait for the turn to end.
            outputs[-1] += f"\n\n{told['content']}"
        elif told:
            self._session.say(told["content"], told.get(PICTURES, ()))
        for call_id, output in zip(self._awaited, outputs, strict=True):
            self._session.server.answer(call_id, output)

    def _record(self, heard: Heard) -> None:
        if heard.model and heard.model not in self._run.models:
            self._run = self._recorder.program = self._run.model_copy(
                update={"models": (*self._run.models, heard.model)}
            )
        if heard.tokens or heard.text or heard.calls:
            self._recorder.reply(Usage(tokens=heard.tokens, usd=self._usd), heard.text, heard.reasoning)
