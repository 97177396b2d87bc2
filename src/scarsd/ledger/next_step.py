"""Decides what a ticket needs next. This is the real control flow, and `switch` adds only stops and limits to it.

Each phase is a function, in the order of the work. It returns a step, a question for a person, or None if it is done.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from scarsd.contracts.results import Decision, Job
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
    """Add the failing tests that came with accepted findings to the candidate."""


@dataclass(frozen=True)
class Prove:
    """Run the tests: only the new ones on the old code, or until a repair is called for, or all that a proof takes."""

    candidate: Candidate
    reach: Literal["red", "first fault", "all"]


@dataclass(frozen=True)
class RunStages:
    """Run the team's stages, each as it becomes ready."""

    candidate: Candidate


@dataclass(frozen=True)
class TryMutants:
    """Run the tests on wrong versions of a proven change."""

    candidate: Candidate


@dataclass(frozen=True)
class Deliver:
    candidate: Candidate


Step = Collect | Work | Declare | RunBaseline | AddRepros | Prove | RunStages | TryMutants | Deliver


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
    if step := _plan(state) or _run_baseline(state) or _write_tests(state):
        return step
    if not (candidate := state.change.candidate):
        return Work(Job.FIX)
    gate = GateStatus(state)
    return (
        _fix_and_prove(state, candidate, gate)
        or _run_stages(state, candidate, gate)
        or _try_mutants(state, candidate)
        or _review(state, candidate, gate)
        or _deliver(candidate, gate)
    )


def _next_for_check(state: TicketState, candidate: Candidate) -> Step | Question:
    """A check has no plan, writes nothing and repairs nothing."""
    # Where runs can start together, the baseline is one of them. Where they take turns, it goes first.
    if not state.settings.sandbox.has_own_network and (step := _run_baseline(state)):
        return step
    if not state.change.proved:
        return Prove(candidate, "all")
    gate = GateStatus(state)
    is_proven = all(map(gate.holds, ("red", "green", "no_regression")))
    if not is_proven or gate.fails("reviewed") or (gate.faults and not gate.ready_stages):
        return Question(Reason.UNPROVEN, "The branch is not proven.")
    return (
        _run_stages(state, candidate, gate)
        or _try_mutants(state, candidate)
        or _review(state, candidate, gate)
        or _deliver(candidate, gate)
    )


def _plan(state: TicketState) -> Step | Question | None:
    """Get a plan, and approve it unless there is a reason to ask a person."""
    if not (offer := state.planning.offer):
        return None if state.planning.plan else Work(Job.PLAN)
    doubts = []
    if unproven := [premise for premise in offer.plan.premises if premise.status != "established"]:
        doubts.append(f"{counted(len(unproven), 'premise')} of the ticket could not be established.")
    if not offer.plan.premises:
        doubts.append("The plan checks no premise.")
    if not offer.plan.files:
        doubts.append("The plan is to change nothing.")
    if offer.proof == "no_regression" and state.ticket.proof != "no_regression":
        doubts.append("The plan forgoes a failing test.")
    if state.settings.approvals.plan or state.run.config.plan_only:
        doubts.append("The plan is ready for you to read.")
    return Question(Reason.PLAN, " ".join(doubts)) if doubts else Declare(offer)


def _run_baseline(state: TicketState) -> Step | None:
    return None if state.change.baseline else RunBaseline()


def _write_tests(state: TicketState) -> Step | None:
    """Triage the feedback that reopened the ticket, add the critics' failing tests, and run the tests job."""
    if state.delivery.awaits_triage:
        return Work(Job.TRIAGE)
    if state.repairs.repros_pending:
        return AddRepros()
    return Work(Job.TESTS) if Job.TESTS in state.repairs.owed else None


def _fix_and_prove(state: TicketState, candidate: Candidate, gate: GateStatus) -> Step | None:
    """See the new tests fail, get a fix, and repair it until they pass and nothing else has broken."""
    change, reopening = state.change, state.delivery.reopening
    if gate.fails("red") or (change.proved and change.proved.proof.over_limit("red") and not gate.holds("red")):
        return Work(Job.TESTS, repair=True)
    if gate.fails("frozen"):
        return Work(change.handed_in_by or Job.FIX, repair=True)
    if Job.FIX in state.repairs.owed:
        has_unrun_tests = change.handed_in_by is Job.TESTS and not change.proved and not gate.holds("red")
        return Prove(candidate, "red") if has_unrun_tests else Work(Job.FIX)
    if reopening and reopening.faulted_tree == candidate.tree:
        return Work(state.planning.repairer(reopening.accepted[0][1]), repair=True)
    if not change.proved:
        return Prove(candidate, "first fault")
    if change.proved.proof.extent != "whole" and not (gate.fails("green") or gate.fails("no_regression")):
        return Prove(candidate, "all")  # The fault that cut the proof short has been waived.
    if not (gate.holds("green") and gate.holds("no_regression")):
        return Work(state.planning.repairer(), repair=True)
    return None


def _run_stages(state: TicketState, candidate: Candidate, gate: GateStatus) -> Step | Question | None:
    """Run the team's own stages. Triage decides on each failure of a tree once, so the rounds limit this loop too."""
    if gate.ready_stages:
        return RunStages(candidate)
    if faults := gate.faults:
        rulings = [ruling for ruling in map(state.ruling, faults) if ruling]
        if len(rulings) < len(faults):
            return Work(Job.TRIAGE)
        if accepted := next((ruling for ruling in rulings if ruling.action == "accept"), None):
            return Work(state.planning.repairer(accepted), repair=True)  # The very tree that failed came back.
        return _disputed(f"Triage asked for no repair of {', '.join(faults)}.", rulings)
    if unfinished := [name for name in state.gate.stages if state.change.staged(name) and not gate.holds(name)]:
        return Question(Reason.UNFINISHED, f"No result came from {', '.join(unfinished)}, so nothing is known of it.")
    return None


def _try_mutants(state: TicketState, candidate: Candidate) -> Step | None:
    """Try wrong versions. If they must all be rejected, the tests job gets the survivors once, before any critic."""
    change, repairs = state.change, state.repairs
    green = change.proved.proof.squares.get("green") if change.proved else None
    # With waivers, a tree gets this far though its suite gave no report to compare a mutant's with.
    if state.tries_mutants and green and green.whole and not change.mutated:
        return TryMutants(candidate)
    has_round = state.is_repairable and repairs.results[Job.TESTS] < state.settings.budget.rounds
    if state.survivors_to_catch and has_round and not repairs.has_had_survivors:
        return Work(Job.TESTS, repair=True)
    return None


def _review(state: TicketState, candidate: Candidate, gate: GateStatus) -> Step | Question | None:
    """Ask the critics, and have Triage decide on what they reject."""
    if gate.holds("reviewed"):
        return None
    if not gate.fails("reviewed"):
        return Work(Job.VERDICT, workers=state.settings.review.critics - len(state.verdicts))
    if not (triaged := state.repairs.triage_results.get(candidate.tree)):
        return Work(Job.TRIAGE)
    if triaged.disputed:
        return _disputed("Triage did not accept what the critic found.", [each for _, each in triaged.disputed])
    # The very tree that was rejected came back.
    accepted = next((decision for _, decision in triaged.decided if decision.action == "accept"), None)
    return Work(state.planning.repairer(accepted), repair=True)


def _deliver(candidate: Candidate, gate: GateStatus) -> Step | Question:
    """Deliver if every condition holds, or else ask a person for what is missing."""
    if gate.complete:
        return Deliver(candidate)
    if not gate.holds("same_tree"):
        return Question(Reason.UNPROVEN, "The tree to deliver is not the one that was tested.")
    if gate.open == [SIGNED_OFF]:
        return Question(Reason.SIGN_OFF, f"All else holds. Tree {candidate.tree[:12]} waits to be signed off.")
    if unshown := [name for name in gate.open if name in gate.team]:
        return Question(Reason.EVIDENCE, f"Commit {candidate.commit[:12]} lacks evidence for {', '.join(unshown)}.")
    return Question(Reason.WAIVABLE, "All else holds. What is left is sometimes right, so it is yours to decide.")


def _disputed(lead: str, decisions: list[Decision]) -> Question:
    answers = " ".join(f"{decision.action.capitalize()}: {decision.reason}" for decision in decisions)
    return Question(Reason.DISPUTED, f"{lead} {answers}")
