"""What a ticket needs next, if nothing operational stands in the way."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from scarsd.contracts.results import Job
from scarsd.contracts.text import counted
from scarsd.gate.team import SIGNED_OFF
from scarsd.ledger.entries import Candidate, Proposed
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState


@dataclass(frozen=True)
class Collect:
    """Wait for the workers that are running, whoever started them."""


@dataclass(frozen=True)
class Work:
    job: Job
    workers: int = 1
    repair: bool = False


@dataclass(frozen=True)
class Declare:
    offer: Proposed


@dataclass(frozen=True)
class RunBaseline:
    """Run the baseline, and see that it is usable."""


@dataclass(frozen=True)
class AddRepros:
    """Add accepted repros to the tests."""


@dataclass(frozen=True)
class Prove:
    """Run the squares: red alone, up to the first that calls for a repair, or all whatever they show."""

    candidate: Candidate
    reach: Literal["red", "first fault", "all"]


@dataclass(frozen=True)
class RunStages:
    """Run the team's stages, each as it becomes ready."""

    candidate: Candidate


@dataclass(frozen=True)
class Deliver:
    candidate: Candidate


Step = Collect | Work | Declare | RunBaseline | AddRepros | Prove | RunStages | Deliver


class Reason(StrEnum):
    PLAN = "plan"
    DECLINED = "declined"
    DISPUTED = "disputed"
    WAIVABLE = "waivable"
    EVIDENCE = "evidence"
    SIGN_OFF = "sign_off"
    ROUNDS = "rounds"
    UNPROVEN = "unproven"
    STOPPED = "stopped"
    BUDGET = "budget"
    FAILURES = "failures"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Question:
    reason: Reason
    text: str
    job: Job | None = None

    @property
    def status(self) -> Literal["waiting", "refused", "stalled"]:
        if self.reason in (Reason.STOPPED, Reason.BUDGET, Reason.FAILURES, Reason.UNFINISHED):
            return "stalled"
        return "refused" if self.reason in (Reason.ROUNDS, Reason.UNPROVEN) else "waiting"


def next_step(state: TicketState) -> Step | Question:
    """The next step for a ticket or a check, or the question that a person must answer first."""
    if state.history.running:
        return Collect()
    decline = state.planning.decline
    if decline and decline.result.tool == "decline":
        job = decline.worker.record.job
        return Question(Reason.DECLINED, f"The {job} job gave up: {decline.result.reason}", job)
    if checked := state.opened.checked_candidate:
        return _next_for_check(state, checked)
    return _next_for_ticket(state)


def _next_for_ticket(state: TicketState) -> Step | Question:
    """Plan, run the baseline, write the change, prove it, run the team's stages, have it reviewed, and deliver it."""
    if offer := state.planning.offer:
        doubts = _doubts(state, offer)
        return Question(Reason.PLAN, " ".join(doubts)) if doubts else Declare(offer)
    if not state.planning.plan:
        return Work(Job.PLAN)
    if not state.change.baseline:
        return RunBaseline()
    if state.delivery.awaits_triage:
        return Work(Job.TRIAGE)
    if state.repairs.repros_pending:
        return AddRepros()
    if Job.TESTS in state.repairs.owed:
        return Work(Job.TESTS)
    if not (candidate := state.change.candidate):
        return Work(Job.FIX)
    gate_status = GateStatus(state)
    if step := _prove(state, candidate, gate_status):
        return step
    if gate_status.ready_stages:
        return RunStages(candidate)
    if faults := gate_status.faults:
        return _repair(state, faults)
    return (
        _unfinished_stages(state, gate_status)
        or _review(state, candidate, gate_status)
        or _conclude(candidate, gate_status)
    )


def _next_for_check(state: TicketState, candidate: Candidate) -> Step | Question:
    """Run the baseline, prove the change, run the team's stages, and have it reviewed. Nothing is ever repaired."""
    if not state.change.baseline:
        return RunBaseline()
    if not state.change.proved:
        return Prove(candidate, "all")
    gate_status = GateStatus(state)
    unproven = Question(Reason.UNPROVEN, "The branch is not proven.")
    if gate_status.fails("reviewed") or not all(map(gate_status.holds, ("red", "green", "no_regression"))):
        return unproven
    if gate_status.ready_stages:
        return RunStages(candidate)
    if gate_status.faults:
        return unproven
    return (
        _unfinished_stages(state, gate_status)
        or _review(state, candidate, gate_status)
        or _conclude(candidate, gate_status)
    )


def _doubts(state: TicketState, offer: Proposed) -> list[str]:
    """Why policy cannot declare this plan."""
    plan = offer.plan
    unproven = [premise for premise in plan.premises if premise.status != "established"]
    doubts = {
        f"{counted(len(unproven), 'premise')} of the ticket could not be established.": bool(unproven),
        "The plan checks no premise.": not plan.premises,
        "The plan is to change nothing.": not plan.files,
        "The plan forgoes a failing test.": offer.proof == "no_regression" and state.ticket.proof != "no_regression",
        "The plan is ready for you to read.": state.settings.approvals.plan or state.run.config.plan_only,
    }
    return [doubt for doubt, applies in doubts.items() if applies]


def _prove(state: TicketState, candidate: Candidate, gate_status: GateStatus) -> Step | None:
    if gate_status.fails("red"):
        return Work(Job.TESTS, repair=True)
    if gate_status.fails("frozen"):
        return Work(state.change.handed_in_by or Job.FIX, repair=True)
    if Job.FIX in state.repairs.owed:
        unchecked = state.change.handed_in_by is Job.TESTS and not state.change.proved and not gate_status.holds("red")
        return Prove(candidate, "red") if unchecked else Work(Job.FIX)
    if state.delivery.reopening and state.delivery.reopening.faulted_tree == candidate.tree:
        return Work(state.planning.repairer(state.delivery.reopening.accepted[0][1]), repair=True)
    if not state.change.proved:
        return Prove(candidate, "first fault")
    if state.change.proved.proof.extent != "whole" and not (
        gate_status.fails("green") or gate_status.fails("no_regression")
    ):
        return Prove(candidate, "all")  # The fault that cut the proof short has been waived.
    if not (gate_status.holds("green") and gate_status.holds("no_regression")):
        return Work(state.planning.repairer(), repair=True)
    return None


def _unfinished_stages(state: TicketState, gate_status: GateStatus) -> Question | None:
    if unfinished := [name for name in state.gate.stages if state.change.staged(name) and not gate_status.holds(name)]:
        return Question(Reason.UNFINISHED, f"No result came from {', '.join(unfinished)}, so nothing is known of it.")
    return None


def _repair(state: TicketState, faults: list[str]) -> Work | Question:
    """Triage hears of each fault of a tree once, so this ends as a repair does: with the rounds."""
    rulings = [ruling for ruling in map(state.ruling, faults) if ruling]
    if len(rulings) < len(faults):
        return Work(Job.TRIAGE)
    if accepted := next((ruling for ruling in rulings if ruling.action == "accept"), None):
        return Work(state.planning.repairer(accepted), repair=True)  # The very tree that failed came back.
    answers = " ".join(f"{ruling.action.capitalize()}: {ruling.reason}" for ruling in rulings)
    return Question(Reason.DISPUTED, f"Triage asked for no repair of {', '.join(faults)}. {answers}")


def _review(state: TicketState, candidate: Candidate, gate_status: GateStatus) -> Step | Question | None:
    if gate_status.holds("reviewed"):
        return None
    if not gate_status.fails("reviewed"):
        return Work(Job.VERDICT, workers=state.settings.review.critics - len(state.verdicts))
    if not (triaged := state.repairs.triage_results.get(candidate.tree)):
        return Work(Job.TRIAGE)
    if triaged.disputed:
        answers = " ".join(f"{decision.action.capitalize()}: {decision.reason}" for _, decision in triaged.disputed)
        return Question(Reason.DISPUTED, f"Triage did not accept what the critic found. {answers}")
    # The very tree that was rejected came back.
    accepted = next((decision for _, decision in triaged.decided if decision.action == "accept"), None)
    return Work(state.planning.repairer(accepted), repair=True)


def _conclude(candidate: Candidate, gate_status: GateStatus) -> Step | Question:
    if gate_status.complete:
        return Deliver(candidate)
    if not gate_status.holds("same_tree"):
        return Question(Reason.UNPROVEN, "The tree to deliver is not the one that was tested.")
    if gate_status.open == [SIGNED_OFF]:
        return Question(Reason.SIGN_OFF, f"All else holds. Tree {candidate.tree[:12]} waits to be signed off.")
    if unshown := [name for name in gate_status.open if name in gate_status.team]:
        return Question(Reason.EVIDENCE, f"Commit {candidate.commit[:12]} lacks evidence for {', '.join(unshown)}.")
    return Question(Reason.WAIVABLE, "All else holds. What is left is sometimes right, so it is yours to decide.")
