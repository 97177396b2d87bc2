"""Sorts a ticket into one of four cases, from its next step and its limits. It is a pure function of the state."""

from dataclasses import dataclass
from typing import ClassVar

from scarsd.contracts.results import Job
from scarsd.contracts.text import counted
from scarsd.ledger.budget import why_spent
from scarsd.ledger.entries import Failed
from scarsd.ledger.next_step import AddRepros, Question, Reason, Step, Work, next_step
from scarsd.ledger.state.run import RunState
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Refusal


@dataclass(frozen=True)
class RetractedPremise:
    name: ClassVar = "RETRACTED_PREMISE"
    retraction: Refusal


@dataclass(frozen=True)
class AwaitingDeclaration:
    name: ClassVar = "AWAITING_DECLARATION"
    question: Question


@dataclass(frozen=True)
class ActivePromise:
    name: ClassVar = "ACTIVE_PROMISE"
    step: Step


@dataclass(frozen=True)
class OpenRequest:
    name: ClassVar = "OPEN_REQUEST"
    step: Step


Case = RetractedPremise | AwaitingDeclaration | ActivePromise | OpenRequest


def switch(ticket: TicketState) -> Case:
    """Name what the ledger calls for next, for a ticket that is not finished. The first match wins."""
    if ticket.planning.retraction is not None:
        return RetractedPremise(ticket.planning.retraction)
    step = _within_limits(ticket, next_step(ticket))
    if isinstance(step, Question):
        return AwaitingDeclaration(step)
    if ticket.planning.plan is not None or ticket.is_check:
        return ActivePromise(step)
    return OpenRequest(step)


def has_work(ticket: TicketState) -> bool:
    """Whether the ticket can go further without a person."""
    # The switch puts a retraction before a stop, but a ticket that cannot act on one must not be taken up for ever.
    return not (ticket.delivery.end or ticket.run.stop or isinstance(switch(ticket), AwaitingDeclaration))


def _within_limits(ticket: TicketState, step: Step | Question) -> Step | Question:
    """Replace a step with a question if the ticket is stopped or has used up a limit. This is why every loop ends."""
    if ticket.run.stop is not None and not isinstance(step, Question):
        return Question(Reason.STOPPED, ticket.run.stop.because)
    if isinstance(step, AddRepros):
        # Adding them makes a new tree. If no repair can follow, a person must still see the one that was judged.
        repair = _within_limits(ticket, Work(Job.TESTS if Job.TESTS in ticket.repairs.owed else Job.FIX))
        return repair if isinstance(repair, Question) else step
    if not isinstance(step, Work):
        return step
    job, budget = step.job, ticket.settings.budget
    # Reviews and triage need no count of their own: each takes a new tree.
    if job not in (Job.VERDICT, Job.TRIAGE) and ticket.repairs.results[job] >= budget.rounds:
        had = counted(ticket.repairs.results[job], "round")
        return Question(Reason.ROUNDS, f"The {job} job is needed again, and has had its {had}.", job)
    if spent := why_spent(ticket):
        return Question(Reason.BUDGET, spent)
    if not ticket.available(job.role):
        text = f"No model is left for the {job} job. {_failures(ticket.run, job)}".strip()
        return Question(Reason.FAILURES, text, job)
    return step


def _failures(run: RunState, job: Job) -> str:
    last = {
        worker.record.model.id: worker.ending.reason.rstrip(".")
        for worker in run.failed
        if worker.record.job.role is job.role and isinstance(worker.ending, Failed)
    }
    return " ".join(f"{model}: {reason}." for model, reason in last.items())
