"""A worker's loop. It asks the model and runs its tool calls, until the model hands in a result."""

from scarsd.contracts.record import Record
from scarsd.contracts.results import Result
from scarsd.worker.errors import BadCall, ToolError
from scarsd.worker.keys import Keys
from scarsd.worker.limits import Limits, StuckDetector, without_durations
from scarsd.worker.model.conversation import Conversation
from scarsd.worker.model.provider import Provider
from scarsd.worker.programs.provider import ProgramProvider, open_session
from scarsd.worker.recorder import Recorder
from scarsd.worker.tools.toolbox import Toolbox
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.two_shells import TwoShells


def run_tool_loop(
    repo: Repository, keys: Keys, limits: Limits, record: Record, shells: TwoShells, recorder: Recorder
) -> Result:
    """Raises JobFailed when the model cannot be reached, gets nowhere, or has spent what it was allowed."""
    tools = Toolbox(record, repo, shells)
    names = filter(None, (record.prompt, record.rubric, record.brief))
    *instructions, brief = (repo.state.blobs.get(name).decode(errors="replace") for name in names)
    system = "\n\n".join(instructions)
    conversation = Conversation(system, brief, [*map(repo.state.blobs.get, record.pictures)])
    if not record.model.program:
        return _loop(Provider(record.model, keys, limits, recorder), conversation, tools, limits, recorder)
    with open_session(record.model, keys, system, tools.schemas) as session:
        return _loop(ProgramProvider(session, limits, recorder), conversation, tools, limits, recorder)


def _loop(
    provider: Provider | ProgramProvider, conversation: Conversation, tools: Toolbox, limits: Limits, recorder: Recorder
) -> Result:
    stuck_detector = StuckDetector()

    def tell(text: str | None) -> None:
        if text:
            recorder.note(text)
            conversation.tell(text)

    while True:
        reply = provider.ask(conversation, tools.schemas)
        conversation.add_reply(reply.message)

        exchange: list[str] = []
        errors: list[ToolError] = []
        for call in reply.calls:
            recorder.call(call.tool, call.arguments)
            try:
                output = tools.use(call, after_error=bool(errors))
            except ToolError as error:
                errors.append(error)
                output = f"Error: {error}"
            if not isinstance(output, str):
                return output
            recorder.output(call.tool, output)
            conversation.add_output(call.id, output)
            exchange += (call.tool, repr(call.arguments), without_durations(output))

        correction = None
        if not reply.calls:
            correction = f"Nobody reads a reply without a tool call. Call a tool, or finish with {tools.result_tool}."
            if reply.cut_off:
                correction = "Your reply hit the token limit before it made a whole call. Send a shorter one."
            tell(correction)
        elif sum(isinstance(error, BadCall) for error in errors) == len(reply.calls):
            correction = str(errors[-1])
        tell(stuck_detector.after_step(tuple(exchange), correction))
        tell(limits.after_step(recorder.usage))
