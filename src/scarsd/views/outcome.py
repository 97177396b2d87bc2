"""Describes where a ticket stands, as sentences and plain data for a front end to lay out."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from scarsd.contracts.results import Finding, Job, Plan, TestsWritten
from scarsd.contracts.suite import file_of
from scarsd.contracts.text import counted
from scarsd.gate.team import SIGNED_OFF
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Closed, Delivered, Proposed, RecordedVerdict, Responded
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.storage.dispatches import read_dispatch
from scarsd.storage.locks import is_held
from scarsd.views.branch import branch_sentence
from scarsd.views.mutants import MutantsReport, mutants_report
from scarsd.views.pull_request import pull_lines
from scarsd.views.squares import square_rows
from scarsd.views.summary import SignOff, Summary, Waiver, is_served, spent_so_far, summarize
from scarsd.views.text import dollars
from scarsd.workspace.git.repository import Repository

_OUTPUT_LINES = 15
NOTES = {
    "weak_witnesses": "Could not load or lacked a name without the fix, so never seen to fail an assertion",
    "flaky": "Flaky, so no witness",
    "changed_expectations": "Old tests that reject the new code",
    "shrunk_tests": "Old test files that lost lines",
    "changed_doctests": "Files whose embedded tests changed",
    "new_dependencies": "New dependencies",
}


@dataclass(frozen=True)
class ConditionRow:
    name: str
    truth: Truth | None
    """None while nothing has been observed for the condition."""
    text: str
    waiver: Waiver | None
    sign_offs: tuple[SignOff, ...]


@dataclass(frozen=True)
class StageOutput:
    stage: str
    text: str
    shortened: str | None
    """Where to find the whole output, if the text is only its end."""


@dataclass(frozen=True)
class TicketReport:
    """All that is shown to a person when a command ends. Only its summary is printed by `--json`."""

    summary: Summary
    situation: str
    pull_request: list[tuple[str, str]]
    offer: Proposed | None
    squares: list[tuple[str, str, str]]
    conditions: list[ConditionRow]
    stage_outputs: list[StageOutput]
    witnesses: dict[str, str]
    """Each test, with the remark to print after it."""
    claim: str | None
    mutants: MutantsReport | None
    repaired: list[Finding]
    reviews: list[RecordedVerdict]
    reviews_going_on: list[str]
    is_answer_only_recorded: bool
    """Whether the ticket waits for an answer that no daemon is there to act on."""


def describe(repo: Repository, state: TicketState) -> TicketReport:
    summary, offer, proved = summarize(repo, state), state.planning.offer, state.change.proved
    shows_gate = not offer and bool(state.planning.plan or state.change.candidate)
    reviews = current_reviews(state)
    return TicketReport(
        summary=summary,
        situation=situation(summary, state),
        pull_request=pull_lines(state),
        offer=offer,
        squares=square_rows(proved.proof) if shows_gate and proved else [],
        conditions=list(_conditions(summary, GateStatus(state))) if shows_gate else [],
        stage_outputs=list(_stage_outputs(repo, summary, state)) if shows_gate else [],
        witnesses={test: _witness_remark(test, summary, state) for test in summary.witnesses},
        claim=_claim(state),
        mutants=mutants_report(state.change),
        repaired=list(_repaired(state, reviews)) if state.change.candidate else [],
        reviews=reviews,
        reviews_going_on=[] if summary.status == "running" else reviews_going_on(repo, state),
        is_answer_only_recorded=summary.status == "waiting" and state.is_for_daemon and not is_served(repo, state),
    )


def situation(summary: Summary, state: TicketState) -> str:
    """Say in one sentence what the ticket is doing, waits for, or came to."""
    if summary.question:
        return summary.question.text
    if isinstance(end := state.delivery.end, Delivered) and summary.branch_state:
        if summary.branch_state == "unchanged" and state.delivery.deliveries[-2:-1] == [end]:
            return f"Nothing needed to change. Branch {end.branch} is still at {end.commit[:12]}."
        because = state.delivery.intent.unsigned_because if state.delivery.intent else None
        return branch_sentence(end, summary.branch_state) + (f" It is not signed: {because}." if because else "")
    if isinstance(state.delivery.end, Closed):
        return state.delivery.end.because
    if state.delivery.end:
        return "Every condition holds or is waived."
    if summary.status == "stalled":
        return "There is work left, and no `scarsd run` is doing it."
    running = [worker for worker in summary.workers if worker.outcome is None]
    at_work = [f"{worker.role} ({worker.model}{f' on {worker.node}' if worker.node else ''})" for worker in running]
    return f"At work: {', '.join(at_work)}." if at_work else "Running tests, or waiting for its turn."


def titled_notes(summary: Summary) -> list[tuple[str, tuple[str, ...]]]:
    """List the notes under their headings. A file whose assertions are shown is not also said to have lost lines."""
    shown = {each.path for each in summary.assertions}
    notes = dict(summary.notes) | {"shrunk_tests": tuple(p for p in summary.notes.shrunk_tests if p not in shown)}
    return [(NOTES[kind], names) for kind, names in notes.items() if names]


def in_words(gate_status: GateStatus, name: str) -> str:
    """State what a condition means if it is true, or that this has not been shown."""
    meaning = gate_status.conditions[name].meaning
    clause = meaning if name in gate_status.team else meaning[0].lower() + meaning[1:]
    return meaning if gate_status.truth(name) is Truth.TRUE else f"Not shown: {clause}"


def is_counter_offer(plan: Plan) -> bool:
    return not plan.files or any(premise.status != "established" for premise in plan.premises)


def current_reviews(state: TicketState) -> list[RecordedVerdict]:
    """List the verdicts on the candidate, with the rejections of its tree that earlier checks or tickets recorded."""
    if not state.change.candidate:
        return []
    reviews = (*state.rejections(state.change.candidate.tree), *state.verdicts)
    return list({review.worker: review for review in reviews}.values())


def reviews_going_on(repo: Repository, state: TicketState) -> list[str]:
    """Say, for each critic that is still at work, how much it can still spend."""
    sentences = []
    for worker in state.history.running:
        record, allowance = worker.record, worker.record.allowance
        files = repo.state.worker(record.id)
        is_on_a_node = (dispatch := read_dispatch(files.dispatch)) and dispatch.sent and not dispatch.over
        if record.job is not Job.VERDICT or not (is_on_a_node or is_held(files.lock)):
            continue
        used = spent_so_far(repo, worker)
        cost = f"{max(allowance.tokens - used.tokens, 0):,} tokens"
        if allowance.usd is not None and used.usd is not None:
            cost += f" or {dollars(max(allowance.usd - used.usd, 0))}"
        left = counted(max(ceil((worker.started + allowance.seconds - time.time()) / 60), 1), "minute")
        then = "" if state.delivery.end else " The next run collects its verdict."
        sentences.append(
            f"The review goes on: nothing can stop a critic. {record.model.id} can still spend {cost}, "
            f"and one call past that, within {left}.{then}"
        )
    return sentences


def _conditions(summary: Summary, gate_status: GateStatus) -> Iterator[ConditionRow]:
    waivers = {waiver.condition: waiver for waiver in summary.waived}
    for name, truth in summary.conditions.items():
        why = gate_status.why(name)
        if truth is Truth.UNKNOWN and not why and name not in waivers:
            yield ConditionRow(name, None, "Not known yet", None, ())
            continue
        if name == "reviewed" and truth is Truth.FALSE:
            why = "A critic rejected this tree"  # Its findings follow in full.
        sign_offs = summary.sign_offs if name == SIGNED_OFF else ()
        yield ConditionRow(name, truth, why or in_words(gate_status, name), waivers.get(name), sign_offs)


def _stage_outputs(repo: Repository, summary: Summary, state: TicketState) -> Iterator[StageOutput]:
    for staged in filter(None, (state.change.staged(each.condition) for each in summary.open)):
        path = repo.state.blobs.path(staged.run.output)
        lines = path.read_text(errors="replace").strip().splitlines() if path.exists() else []
        if lines:
            shortened = f"The last {_OUTPUT_LINES} lines of {path}" if len(lines) > _OUTPUT_LINES else None
            yield StageOutput(staged.stage, "\n".join(line[:500] for line in lines[-_OUTPUT_LINES:]), shortened)


def _witness_remark(test: str, summary: Summary, state: TicketState) -> str:
    remark = " (weak)" if test in summary.notes.weak_witnesses else ""
    if file_of(test) in state.repairs.repros:
        remark += " (critic's)"
    return remark


def _claim(state: TicketState) -> str | None:
    """Compare the number of tests that the tests job said it wrote with the number that scarsd counted."""
    author = state.history.workers.get(state.repairs.authors.get(Job.TESTS, ""))
    match author.ending if author else None:
        case Responded(result=TestsWritten(new_tests=int(claimed))) if state.change.proved:
            seen = sum(file_of(test) not in state.repairs.repros for test in state.change.proved.proof.new_tests)
            return f"The tests job claimed {counted(claimed, 'new test')}, and scarsd saw {seen:,}."
    return None


def _repaired(state: TicketState, reviews: list[RecordedVerdict]) -> Iterator[Finding]:
    """Yield the findings that were sent for repair and have not come back."""
    current = [finding for review in reviews for finding in review.verdict.findings]
    for item, _ in state.repairs.accepted:
        persists = item.condition is not None and state.ruling(item.condition) is not None
        if not item.feedback and not persists and item.finding not in current:
            yield item.finding
