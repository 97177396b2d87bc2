"""All that a worker is given, fixed and written to the ledger before it starts."""

from pydantic import Field

from scarsd.contracts.base import Blob, Frozen
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Environment, Model


class Allowance(Frozen):
    """What one worker may spend. It overshoots tokens and dollars by one call at most."""

    tokens: int
    usd: float | None
    steps: int
    seconds: float
    command_s: float
    is_share: bool = Field(default=False, description="Whether `usd` is set by the daemon's cap, not by the budget.")


class Record(Frozen):
    id: str
    ticket: str
    job: Job
    model: Model
    pool: tuple[str, ...]
    base: str = Field(description="The commit that the ticket started from.")
    commit: str = Field(description="The commit to check out.")
    tree: str
    environment: Environment
    allowance: Allowance
    prompt: Blob = Field(description="The digest of the system message.")
    brief: Blob = Field(description="The digest of the first user message.")
    rubric: Blob | None = Field(default=None, description="The digest of the rubric, which ends the system message.")
    pictures: tuple[Blob, ...] = Field(default=(), description="The ticket's pictures, which go with the brief.")
    items: tuple[str, ...] = Field(default=(), description="The numbers that Triage must each decide.")
    leftover_files: tuple[str, ...] = Field(
        alias="litter", default=(), description="Files that running the suite leaves behind."
    )


def output_limit(model: Model) -> int:
    """How much one tool call returns, in bytes. It comes to about a third of a small context."""
    return min(20_000, model.context_tokens or 20_000)


class Process(Frozen):
    """A worker's process. The start time tells it from a later one with the same pid."""

    pid: int
    started: float
