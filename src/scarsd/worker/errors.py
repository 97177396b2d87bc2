"""What can go wrong in a job, by who has to hear of it."""

from scarsd.contracts.transcript import ModelFault


class JobFailed(Exception):
    """An operational failure: the worker ends without a result."""

    def __init__(self, reason: str, *, permanent: bool = False, model_fault: ModelFault | None = None) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.model_fault = model_fault


class ToolError(Exception):
    """A fair call did not work, as when a file is missing. The model reads why."""


class BadCall(ToolError):
    """A call that should not have been made. The model reads a correction, and may not go on like this."""
