"""The errors of a job. The orchestrator is told of a JobFailed, and the model of a ToolError."""

from scarsd.contracts.transcript import ModelFault


class JobFailed(Exception):
    """An operational failure: the worker ends without a result."""

    def __init__(self, reason: str, *, permanent: bool = False, model_fault: ModelFault | None = None) -> None:
        super().__init__(reason)
        self.permanent = permanent
        self.model_fault = model_fault


class ToolError(Exception):
    """A valid call did not work, as when a file is missing. The model reads why."""


class BadCall(ToolError):
    """A call that should not have been made. The model reads a correction, and repeats end the job."""
