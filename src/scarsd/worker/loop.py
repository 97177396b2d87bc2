"""The agent loop: ask the model, run its calls, and go on until it hands something in."""

from scarsd.contracts.results import Result
from scarsd.worker.errors import BadCall, ToolError
from scarsd.worker.limits import Limits, Progress, untimed
from scarsd.worker.model.conversation import Conversation
from scarsd.worker.model.provider import Provider
from scarsd.worker.recorder import Recorder
from scarsd.worker.tools.toolbox import Toolbox


def work(conversation: Conversation, provider: Provider, tools: Toolbox, limits: Limits, recorder: Recorder) -> Result:
    """Raises JobFailed when the model cannot be reached, gets nowhere, or has spent what it was allowed."""
    progress = Progress()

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
            exchange += (call.tool, repr(call.arguments), untimed(output))

        correction = None
        if not reply.calls:
            correction = f"Nobody reads a reply without a tool call. Call a tool, or finish with {tools.result_tool}."
            if reply.cut_off:
                correction = "Your reply hit the token limit before it made a whole call. Send a shorter one."
            tell(correction)
        elif sum(isinstance(error, BadCall) for error in errors) == len(reply.calls):
            correction = str(errors[-1])
        tell(progress.after_step(tuple(exchange), correction))
        tell(limits.after_step(recorder.usage))
