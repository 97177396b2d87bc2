"""What a worker can hand in. Each type is a tool's arguments, and its descriptions are read by the model."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scarsd.contracts.base import Frozen
from scarsd.contracts.scar import ProposedScar
from scarsd.contracts.settings import Role
from scarsd.contracts.ticket import ProofKind

Prose = Annotated[str, Field(min_length=1, max_length=8_000)]
Pillar = Literal["intent", "verification", "architecture", "blast_radius", "reviewer_defense", "immune_defenses"]


class Job(StrEnum):
    PLAN = "plan"
    TESTS = "tests"
    FIX = "fix"
    VERDICT = "verdict"
    TRIAGE = "triage"

    @property
    def role(self) -> Role:
        return {Job.PLAN: Role.ARCHAEOLOGIST, Job.VERDICT: Role.CRITIC, Job.TRIAGE: Role.TRIAGE}.get(self, Role.TDD)


class Citation(Frozen):
    path: Prose = Field(description="A file's path from the repository's root.")
    quote: Prose = Field(description="Text copied exactly from that file. It is checked against git.")
    commit: str | None = Field(default=None, description="The commit to look in, if not the one checked out.")


class Premise(Frozen):
    claim: Prose = Field(description="One thing that the ticket takes to be true.")
    status: Literal["established", "contradicted", "unknown"]
    citations: tuple[Citation, ...] = ()


class Plan(Frozen):
    """Hand in the ticket's premises, as you found them, and a plan or a counter-offer."""

    tool: Literal["submit_plan"] = "submit_plan"
    premises: tuple[Premise, ...]
    summary: Prose = Field(description="What to change and how to test it, or what to do instead.")
    files: tuple[str, ...] = Field(description="The files to change. Empty if nothing should be built.")
    proof: ProofKind = Field(default="red_green", description="no_regression only where no behaviour changes.")
    failing_tests: tuple[str, ...] = Field(default=(), description="Tests that show the bug already, as path::test.")
    changed_tests: tuple[str, ...] = Field(
        default=(), description="Tests whose expectations the ticket changes, as path::test or a file's path."
    )


class TestsWritten(Frozen):
    """Hand in the tests as they stand in the checkout."""

    tool: Literal["submit_tests"] = "submit_tests"
    summary: Prose
    new_tests: int | None = Field(default=None, ge=0, description="How many tests you added.")


class FixWritten(Frozen):
    """Hand in the fix as it stands in the checkout."""

    tool: Literal["submit_fix"] = "submit_fix"
    summary: Prose
    message: str | None = Field(default=None, max_length=8_000, description="The commit message.")


class Repro(Frozen):
    path: Prose = Field(description="Where the new test file goes, among the repository's tests.")
    content: Annotated[str, Field(min_length=1, max_length=100_000)]


class ProposedMutant(Frozen):
    path: Prose = Field(description="A source file that the change edits.")
    old: Prose = Field(description="Text that occurs exactly once in that file.")
    new: Annotated[str, Field(max_length=8_000, description="The wrong text to put in its place.")]


class Finding(Frozen):
    pillar: Pillar
    severity: Literal["blocker", "note"]
    path: str
    line: int | None = None
    problem: Prose = Field(description="What is wrong, and how you know.")
    repro: Repro | None = Field(default=None, description="A new test file that fails because of this problem.")
    mutant: ProposedMutant | None = Field(default=None, description="A wrong version that the tests still accept.")


class Verdict(Frozen):
    """Hand in your judgement. A pass has no blockers, and a fail has at least one."""

    tool: Literal["submit_verdict"] = "submit_verdict"
    verdict: Literal["pass", "fail"]
    findings: tuple[Finding, ...] = ()

    @property
    def blockers(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "blocker")

    @model_validator(mode="after")
    def _follows_from_findings(self) -> Self:
        if (self.verdict == "fail") != bool(self.blockers):
            raise ValueError("a pass must have no finding of severity blocker, and a fail must have at least one")
        return self


class Decision(Frozen):
    finding: str = Field(description="The item's number, such as F1.")
    action: Literal["accept", "defend", "defer", "acknowledge"]
    reason: Prose
    job: Literal["tests", "fix"] | None = Field(default=None, description="Who repairs an accepted item.")
    scar: ProposedScar | None = Field(default=None, description="With accept: a lasting rule, if this will recur.")


class Triage(Frozen):
    """Hand in one decision for each item."""

    tool: Literal["submit_triage"] = "submit_triage"
    items: tuple[Decision, ...]


class Decline(Frozen):
    """Give up, and say what a person would have to settle. This is always better than bending the job."""

    tool: Literal["decline"] = "decline"
    reason: Prose


class Retraction(Frozen):
    """Stop, because something that the job rests on is false."""

    tool: Literal["retract"] = "retract"
    premise: Prose = Field(description='The plan\'s claim that is false, or "tests" to dispute a frozen test.')
    scope: Prose = Field(description="What you searched or ran.")
    observed: Prose = Field(description="What you saw.")
    predicate: Prose = Field(description="Why that decides it.")


Result = Annotated[
    Plan | TestsWritten | FixWritten | Verdict | Triage | Decline | Retraction, Field(discriminator="tool")
]
RESULT_OF: dict[Job, type[Plan | TestsWritten | FixWritten | Verdict | Triage]] = {
    Job.PLAN: Plan,
    Job.TESTS: TestsWritten,
    Job.FIX: FixWritten,
    Job.VERDICT: Verdict,
    Job.TRIAGE: Triage,
}
