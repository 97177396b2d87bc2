"""What can be written in the ledger. Each kind of entry is one speech act.

A new field needs a default that means the old behaviour, and no field is ever removed or narrowed.
"""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from scarsd.contracts.base import Blob, Frozen
from scarsd.contracts.feedback import Feedback
from scarsd.contracts.mutants import Mutant
from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.record import Record
from scarsd.contracts.results import Decline, Finding, FixWritten, Job, Plan, Retraction, TestsWritten, Triage, Verdict
from scarsd.contracts.settings import Environment, Settings, Stage
from scarsd.contracts.suite import DiffSummary, SuiteRun
from scarsd.contracts.team import StageRun, TeamGate
from scarsd.contracts.ticket import ProofKind, Ticket
from scarsd.contracts.transcript import Outcome, Usage
from scarsd.contracts.versions import FIRST_RULES
from scarsd.gate.mutants import MutantOutcome
from scarsd.gate.proof import Proof
from scarsd.gate.square import SquareName
from scarsd.ledger.entries.acts import Act
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.entries.statements import Objected, SignedOff, Submitted

ORCHESTRATOR = "scarsd"


class Candidate(Frozen):
    """A tree that was handed in, as a commit on the base with no author's prose in it."""

    commit: str
    tree: str
    diff: DiffSummary = Field(alias="survey")
    forbidden_edits: tuple[str, ...] = Field(
        alias="strays", default=(), description="Files that the job changed and were not its to change."
    )
    clean: str = Field(description="The same commit without the forbidden edits.")
    altered_repros: tuple[str, ...] = ()
    unresolved: dict[str, Job] = Field(default={}, description="Files with conflict markers, and each one's job.")


class Conflict(Frozen):
    path: str
    job: Job
    why: str = Field(description="In git's words.")


class BranchBase(Frozen):
    """What work on a delivered branch starts from, and where its result will go."""

    base: str
    stages: dict[str, Stage] = Field(description="The team's stages, which a new base's scars can change.")
    signers: Blob | None = Field(default=None, description="A new base's allowed signers. Without, the old ones stay.")
    tip: str = Field(description="Where the branch is. It moves only from there.")
    parents: tuple[str, ...] = Field(description="The parents of the commit to deliver.")
    candidate: Candidate
    conflicts: tuple[Conflict, ...] = ()
    sides: tuple[str, ...] = Field(default=(), description="If the candidate is a merge: their commit, then ours.")


class RecordedVerdict(Frozen):
    """A verdict, bound to the tree and to what that tree was judged against."""

    ticket: str
    worker: str
    model: str
    tree: str
    against: str
    tolerated: int = Field(description="How many fails the quorum of the time could absorb.")
    verdict: Verdict


class MutantTrial(Frozen):
    mutant: Mutant
    outcome: MutantOutcome
    runs: tuple[SuiteRun, ...]


class Item(Frozen):
    """One piece of feedback for Triage."""

    id: str
    finding: Finding
    repro_run: SuiteRun | None = None
    repro_fails: tuple[str, ...] = Field(default=(), description="The repro's tests that fail on the candidate.")
    mutant_trial: MutantTrial | None = None
    observed: str = Field(default="", description="What scarsd saw when it tried the repro or the mutant.")
    feedback: Feedback | None = Field(default=None, description="What came back on a delivery, if no critic raised it.")
    condition: str | None = Field(default=None, description="The team's stage or condition whose failure this is.")


class Flag(Frozen):
    value: JsonValue
    over: JsonValue = Field(description="What the settings files said when the flag was given.")


class RunConfig(Frozen):
    """The settings, flags and PATH with which one `scarsd run` was started."""

    settings: Settings
    path: str
    flags: dict[str, Flag] = {}
    plan_only: bool = False
    label: str | None = Field(default=None, description="The label for which a daemon began it, if no person did.")

    @property
    def environment(self) -> Environment:
        return Environment(tests=self.settings.tests, sandbox=self.settings.sandbox, path=self.path)


class Opened(Frozen):
    """Fixes a ticket's text, base and gate. A later one starts over, keeping only the spend and the verdicts."""

    act: ClassVar = Act.COMMAND
    kind: Literal["opened"] = "opened"
    rules: int = Field(default=FIRST_RULES, ge=FIRST_RULES, description="The rules by which the ticket is judged.")
    ticket: Ticket
    base: str
    config: RunConfig = Field(alias="sitting")
    rubric: Blob = Field(description="The digest of the review rubric.")
    gate: TeamGate = TeamGate()
    checked_candidate: Candidate | None = Field(
        alias="checking", default=None, description="Someone else's branch, to prove without a plan."
    )
    command: str = Field(default="", description="What to type to repeat a check.")
    target: str | None = Field(default=None, description="What a checked branch would merge into. Its scars apply.")

    def moved(self, base: str, stages: dict[str, Stage], signers: str | None = None) -> "Opened":
        gate = self.gate.model_copy(update={"stages": stages, "signers": signers or self.gate.signers})
        return self.model_copy(update={"base": base, "gate": gate})


class Reopened(Frozen):
    """Takes a delivered ticket up again. It keeps its plan and its gate, and each job gets its rounds back."""

    act: ClassVar = Act.COMMAND
    kind: Literal["reopened"] = "reopened"
    config: RunConfig = Field(alias="sitting")
    delivered: str = Field(description="The commit of the delivery that this follows.")
    branch_base: BranchBase = Field(alias="footing")
    feedback: tuple[Feedback, ...] = ()


class Assigned(Frozen):
    act: ClassVar = Act.COMMAND
    kind: Literal["assigned"] = "assigned"
    record: Record
    items: tuple[Item, ...] = ()


class _WorkerEnded(Frozen):
    worker: str
    transcript: str | None = Field(description="The digest of its transcript.")
    usage: Usage
    node: str | None = Field(default=None, description="The node that ran it, in a fleet.")
    program: ProgramRun | None = Field(default=None, description="The coding agent that did the job, if one did.")


class Proposed(_WorkerEnded):
    act: ClassVar = Act.PROPOSE
    kind: Literal["proposed"] = "proposed"
    plan: Plan = Field(description="With only the citations that were found in git.")
    unfounded: tuple[str, ...] = Field(description="Citations that did not hold.")
    proof: ProofKind
    jobs: tuple[Job, ...]


class Responded(_WorkerEnded):
    act: ClassVar = Act.RESPONSE
    kind: Literal["responded"] = "responded"
    result: Annotated[TestsWritten | FixWritten | Verdict | Triage, Field(discriminator="tool")]
    candidate: Candidate | None = None


class Declined(_WorkerEnded):
    act: ClassVar = Act.DECLINE
    kind: Literal["declined"] = "declined"
    result: Annotated[Decline | Retraction, Field(discriminator="tool")]
    commit: str | None = None


class Failed(_WorkerEnded):
    act: ClassVar = Act.FAILURE
    kind: Literal["failed"] = "failed"
    outcome: Outcome
    reason: str
    permanent: bool = False


class HandedOff(Frozen):
    act: ClassVar = Act.HANDOFF
    kind: Literal["handed_off"] = "handed_off"
    worker: str
    successor: str


class Rejected(Frozen):
    """A person rejected the plan or the tree that was waiting for them."""

    act: ClassVar = Act.DECLINE
    kind: Literal["rejected"] = "rejected"
    because: str


class Declared(Frozen):
    act: ClassVar = Act.DONE
    kind: Literal["declared"] = "declared"
    worker: str
    because: str = ""


class Waived(Frozen):
    act: ClassVar = Act.DONE
    kind: Literal["waived"] = "waived"
    condition: str
    tree: str
    because: str


class Delivered(Frozen):
    act: ClassVar = Act.DONE
    kind: Literal["delivered"] = "delivered"
    branch: str
    commit: str
    tree: str


class Passed(Frozen):
    """A checked branch met every condition."""

    act: ClassVar = Act.DONE
    kind: Literal["passed"] = "passed"
    tree: str


class Closed(Frozen):
    act: ClassVar = Act.DONE
    kind: Literal["closed"] = "closed"
    because: str


class _Event(Frozen):
    act: ClassVar = Act.EVENT


class Resumed(_Event):
    kind: Literal["resumed"] = "resumed"
    config: RunConfig = Field(alias="sitting")


class Stopped(_Event):
    kind: Literal["stopped"] = "stopped"
    because: str
    cause: Literal["person", "daemon", "error", "unequipped"] = Field(
        default="person", description="`unequipped` is an error in how the daemon was started, as without a key."
    )

    @property
    def is_error(self) -> bool:
        return self.cause in ("error", "unequipped")

    @property
    def awaits_daemon(self) -> bool:
        """Whether the next daemon resumes the ticket. Otherwise it waits for `run`."""
        return self.cause in ("daemon", "unequipped")


class BaselineRan(_Event):
    """The baseline ran, and is usable."""

    kind: Literal["measured"] = "measured"
    run: SuiteRun


class Proved(_Event):
    kind: Literal["proved"] = "proved"
    tree: str
    runs: dict[SquareName, tuple[SuiteRun, ...]]
    proof: Proof


class Mutated(_Event):
    """The tests were run on wrong versions of a proven tree."""

    kind: Literal["mutated"] = "mutated"
    tree: str
    trials: tuple[MutantTrial, ...] = ()
    over_limit: int = Field(default=0, description="How many more mutants there were than `mutants.limit`.")
    hunks_only: dict[str, str] = Field(default={}, description="The files that were not mutated by syntax, and why.")
    controls: tuple[SuiteRun, ...] = Field(default=(), description="Runs of the tree itself, on some files.")
    probe: SuiteRun | None = Field(default=None, description="A whole run in which the mutants' places were broken.")

    def having(self, outcome: MutantOutcome) -> list[Mutant]:
        return [trial.mutant for trial in self.trials if trial.outcome == outcome]

    @property
    def survivors(self) -> list[Mutant]:
        """The first survivor of each line, in the order of the files."""
        first = {(each.path, each.line): each for each in reversed(self.having("survived"))}
        return [first[place] for place in sorted(first)]

    @property
    def tried(self) -> int:
        return len(self.trials) - len(self.having("untried"))

    @property
    def untried(self) -> int:
        return len(self.having("untried")) + self.over_limit


class Staged(_Event):
    """One of the team's stages ran."""

    kind: Literal["staged"] = "staged"
    stage: str
    run: StageRun
    values: dict[str, str] | None = Field(description="The literals that conditions ask of its JSON, if it wrote any.")


class Inherited(_Event):
    """Under another ticket, critics rejected this very tree."""

    kind: Literal["inherited"] = "inherited"
    reviews: tuple[RecordedVerdict, ...]


class ReprosAdded(_Event):
    """The failing tests that came with accepted findings were added to the candidate."""

    kind: Literal["froze"] = "froze"
    candidate: Candidate


class CaughtUp(_Event):
    """A person moved the branch during the work, and what they did was merged into the candidate."""

    kind: Literal["caught_up"] = "caught_up"
    branch_base: BranchBase = Field(alias="footing")


class Revoked(_Event):
    kind: Literal["revoked"] = "revoked"
    kept: str | None = Field(description="The ref that holds the work done so far.")


class DeliveryPrepared(_Event):
    """Written before the branch moves, so that a restart finishes this delivery and makes no other."""

    kind: Literal["intended"] = "intended"
    commit: str
    tree: str
    unsigned_because: str | None = Field(default=None, description="Why git, which is set to sign, could not.")


class Attested(_Event):
    kind: Literal["attested"] = "attested"
    worker: str
    quality: Literal["sound", "flagged"]


Ending = Proposed | Responded | Declined | Failed
Declaration = Rejected | Declared | Waived | SignedOff | Objected | Delivered | Passed | Closed
ObservationEntry = BaselineRan | Proved | Mutated | Staged | Submitted | Inherited
Event = ObservationEntry | Resumed | Stopped | ReprosAdded | CaughtUp | Revoked | DeliveryPrepared | Attested
Body = Opened | Reopened | Assigned | HandedOff | Ending | Declaration | Event | Exchange


class Entry(Frozen):
    """The stored text of an entry is what its hash covers, so `previous` chains each to all before it."""

    ticket: str
    seq: int
    previous: str
    at: float
    actor: str
    act: Act
    body: Annotated[Body, Field(discriminator="kind")]
