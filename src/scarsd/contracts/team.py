"""What a team adds to the gate, as a ticket pins it, and a run of one of its stages."""

from pydantic import Field

from scarsd.contracts.base import Blob, Frozen
from scarsd.contracts.settings import Environment, Stage, TeamCondition

JSON_PLACEHOLDER = "{json}"


class TeamGate(Frozen):
    stages: dict[str, Stage] = {}
    conditions: dict[str, TeamCondition] = {}
    require: str | None = None
    people: tuple[str, ...] = ()
    quorum: int = Field(default=0, description="How many of the people must sign off.")
    signers: Blob | None = Field(default=None, description="The digest of the allowed-signers file.")
    signers_path: str | None = Field(default=None, description="Where that file is, if it is in the repository.")

    @property
    def checking(self) -> list[str]:
        """The stages' commands and the signers file. A change to a file that they name is a change to the checks."""
        return [*(stage.run for stage in self.stages.values()), *filter(None, [self.signers_path])]


class StageOrder(Frozen):
    commit: str
    tree: str
    environment: Environment
    command: str
    timeout_s: float


class StageRun(Frozen):
    tree: str
    command: str
    exit_code: int | None = Field(description="None if it timed out.")
    problem: str | None = Field(description="Why it shows nothing either way, as in `timed out after 900 s`.")
    output: Blob = Field(description="The digest of what the command printed, cut to its head and tail.")
    report: Blob | None = Field(description="The digest of what it wrote to {json}.")
    seconds: float
    node: str | None = Field(default=None, description="The node that ran it, in a fleet.")
