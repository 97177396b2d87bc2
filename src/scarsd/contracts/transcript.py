"""The lines of a worker's transcript. The orchestrator reads only the last; the rest are for people."""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter

from scarsd.contracts.base import Frozen
from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.results import Job, Result

TRANSCRIPT_FORMAT = 1
Outcome = Literal["exited", "expired", "stopped", "failed", "lost"]
ModelFault = Literal["malformed", "repeating", "spent"]


class Usage(Frozen):
    """Tokens and dollars. One call of unknown price makes the dollars unknown."""

    tokens: int = 0
    usd: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        usd = None if self.usd is None or other.usd is None else self.usd + other.usd
        return Usage(tokens=self.tokens + other.tokens, usd=usd)


class _Line(Frozen):
    at: float
    usage: Usage


class Start(_Line):
    type: Literal["start"] = "start"
    format: int = TRANSCRIPT_FORMAT
    worker: str
    job: Job
    model: str


class Reply(_Line):
    """A model answered. Its tool calls follow as lines of their own."""

    type: Literal["reply"] = "reply"
    text: str = ""
    reasoning: str = ""


class Call(_Line):
    type: Literal["call"] = "call"
    tool: str
    arguments: dict[str, JsonValue]


class Output(_Line):
    type: Literal["output"] = "output"
    tool: str
    text: str


class Note(_Line):
    """Something that the worker's loop did by itself: a retry, a correction or a warning."""

    type: Literal["note"] = "note"
    text: str


class End(_Line):
    type: Literal["end"] = "end"
    outcome: Outcome
    result: Result | None = Field(default=None, description="Set exactly when the outcome is `exited`.")
    commit: str | None = Field(default=None, description="A TDD job's checkout as it left it, on top of the base.")
    reason: str = ""
    permanent: bool = Field(default=False, description="Trying this model again cannot help: a bad key, say.")
    model_fault: ModelFault | None = Field(
        alias="astray", default=None, description="Set if it failed by the model's own doing."
    )
    # Left out where there is none, so that other workers' lines stay as every reader of this format knows them.
    program: ProgramRun | None = Field(default=None, exclude_if=lambda program: program is None)


Line = Annotated[Start | Reply | Call | Output | Note | End, Field(discriminator="type")]


@cache
def _lines() -> TypeAdapter[Line]:
    return TypeAdapter(Line)


def parse_line(text: bytes | str) -> Line:
    """Parse one line. Raises ValueError if it is cut short or is not a transcript's."""
    return _lines().validate_json(text)
