"""The part of a ticket's state that holds its plan, and what workers and people have said against it."""

from dataclasses import dataclass, field

from scarsd.contracts.results import Decision, Decline, Job, Retraction
from scarsd.ledger.entries import Declared, Declined, Proposed
from scarsd.ledger.state.workers import Refusal, Worker


@dataclass
class PlanningState:
    offer: Proposed | None = None
    """A plan that waits for approval."""
    plan: Proposed | None = None
    declaration: tuple[str, Declared] | None = None
    """Who approved the plan, and the entry that says so."""
    # A refusal stays here until it has been dealt with.
    retraction: Refusal | None = None
    decline: Refusal | None = None
    # Later briefs pass these two on.
    retracted: list[Retraction] = field(default_factory=list)
    guidance: list[str] = field(default_factory=list)

    def repairer(self, decision: Decision | None = None) -> Job:
        """The job that makes a repair: the one that Triage chose, or else the plan's last."""
        if decision and decision.job:
            return Job(decision.job)
        return self.plan.jobs[-1] if self.plan and self.plan.jobs else Job.FIX

    def approve(self, actor: str, declared: Declared) -> None:
        """Make the offer the plan."""
        self.plan, self.offer, self.declaration = self.offer, None, (actor, declared)
        if declared.because:
            self.guidance.append(declared.because)

    def record_refusal(self, worker: Worker, ending: Declined) -> None:
        refusal = Refusal(worker, ending.result, ending.commit)
        if isinstance(ending.result, Decline):
            self.decline = refusal
        else:
            self.retraction = refusal
