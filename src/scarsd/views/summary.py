"""The summary of a ticket, which `--json` prints."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal

from pydantic import Field

from scarsd.contracts.base import Frozen
from scarsd.contracts.programs import ProgramRun
from scarsd.contracts.results import Job
from scarsd.contracts.settings import Role
from scarsd.contracts.suite import AssertionChange
from scarsd.contracts.text import printable
from scarsd.contracts.transcript import Outcome, Usage
from scarsd.gate.truth import Truth
from scarsd.ledger.entries import Delivered, Mutated
from scarsd.ledger.entries.statements import SignedOff
from scarsd.ledger.next_step import Question, Reason
from scarsd.ledger.state.change import ChangeState
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.switch import AwaitingDeclaration, switch
from scarsd.storage.dispatches import read_dispatch
from scarsd.storage.locks import is_held
from scarsd.storage.transcripts import last_line
from scarsd.views.branch import BranchState, branch_state
from scarsd.views.cautions import cautions
from scarsd.views.next_commands import NextCommand, next_commands
from scarsd.views.pull_request import PullRequest, pull_request, service_error
from scarsd.views.tested import SuiteCommand, tested_with
from scarsd.workspace.git.repository import Repository

TicketStatus = Literal["delivered", "closed", "passed", "running", "refused", "waiting", "stalled"]
_EXIT_CODES = {"refused": 1, "waiting": 3, "stalled": 4}
URGENCY = {"waiting": 0, "refused": 1, "stalled": 2, "running": 3}


class OpenCondition(Frozen):
    condition: str
    why: str


class Waiver(Frozen):
    condition: str
    by: str
    because: str


class SignOff(Frozen):
    by: str
    approves: bool
    because: str
    identity: Literal["signed", "asserted"]

    @property
    def in_words(self) -> str:
        how = "SSH-signed" if self.identity == "signed" else "identity only asserted"
        return f"{'approved' if self.approves else 'objected'} ({how})"


class QuestionSummary(Frozen):
    reason: Reason
    text: str


class WorkerSummary(Frozen):
    id: str
    role: Role
    job: Job
    model: str
    outcome: Outcome | None
    transcript: str
    node: str | None = None
    program: ProgramRun | None = None


class FeedbackReply(Frozen):
    """An item of the latest feedback. Its action and reason are null until Triage has answered."""

    item: str
    author: str
    path: str | None
    line: int | None
    outside_id: str | None
    text: str
    action: str | None
    reason: str | None


class Notes(Frozen):
    """What a reviewer should know, though it fails no condition."""

    weak_witnesses: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    changed_expectations: tuple[str, ...] = ()
    shrunk_tests: tuple[str, ...] = ()
    changed_doctests: tuple[str, ...] = ()
    new_dependencies: tuple[str, ...] = ()


class Survivor(Frozen):
    path: str
    line: int
    change: str


class MutantsSummary(Frozen):
    """`hunks_only` has the files that were not mutated by syntax, each with the cause."""

    tried: int = 0
    untried: int = 0
    survivors: tuple[Survivor, ...] = ()
    hunks_only: dict[str, str] = {}


class Summary(Frozen):
    ticket: str
    title: str
    status: TicketStatus
    case: str | None
    branch: str | None
    commit: str | None
    branch_state: BranchState | None = None
    pull_request: PullRequest | None
    service_error: str | None = Field(alias="setback")
    conditions: dict[str, Truth]
    open: tuple[OpenCondition, ...]
    waived: tuple[Waiver, ...]
    cautions: tuple[str, ...]
    tested_with: tuple[SuiteCommand, ...]
    sign_offs: tuple[SignOff, ...]
    question: QuestionSummary | None
    next: tuple[NextCommand, ...]
    witnesses: tuple[str, ...]
    mutants: MutantsSummary
    feedback: tuple[FeedbackReply, ...]
    notes: Notes
    assertions: tuple[AssertionChange, ...] = ()
    workers: tuple[WorkerSummary, ...]
    spent: Usage

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.status, 0)


def summarize(repo: Repository, state: TicketState) -> Summary:
    gate_status = GateStatus(state)
    case = None if state.delivery.end else switch(state)
    question = case.question if isinstance(case, AwaitingDeclaration) else None
    status = status_of(repo, state)
    delivery = state.delivery.end if isinstance(state.delivery.end, Delivered) else None
    branch = branch_state(repo, delivery) if delivery else None
    return Summary(
        ticket=state.ticket.id,
        title=printable(state.ticket.title),
        status=status,
        case=case.name if case else None,
        branch=delivery.branch if delivery else None,
        commit=delivery.commit if delivery else None,
        branch_state=branch,
        pull_request=pull_request(state),
        service_error=service_error(state),
        conditions={name: gate_status.truth(name) for name in gate_status.conditions},
        open=() if state.delivery.end else _open_conditions(gate_status, question),
        waived=waivers_of(state.change, gate_status),
        cautions=tuple(map(printable, cautions(state, gate_status))),
        tested_with=tested_with(state),
        sign_offs=sign_offs_of(state),
        question=QuestionSummary(reason=question.reason, text=printable(question.text)) if question else None,
        next=tuple(next_commands(state, gate_status, question, branch, is_running=status == "running")),
        witnesses=state.change.proved.proof.witnesses if state.change.proved else (),
        mutants=_mutants(state.change.mutated),
        feedback=tuple(_replies(state.delivery.reopening)) if state.delivery.reopening else (),
        notes=_notes(state.change),
        assertions=state.change.candidate.diff.assertions if state.change.candidate else (),
        workers=tuple(_worker(repo, worker) for worker in state.history.workers.values()),
        spent=sum((spent_so_far(repo, worker) for worker in state.history.running), state.history.spent),
    )


def waivers_of(change: ChangeState, gate_status: GateStatus) -> tuple[Waiver, ...]:
    return tuple(
        Waiver(condition=name, by=waiver[0].removeprefix("person "), because=waiver[1].because)
        for name in gate_status.waived
        if (waiver := change.waiver(name))
    )


def sign_offs_of(state: TicketState) -> tuple[SignOff, ...]:
    return tuple(
        SignOff(
            by=statement.person,
            approves=isinstance(statement, SignedOff),
            because=printable(statement.because),
            identity="asserted" if statement.identity == "asserted" else "signed",
        )
        for statement in state.sign_offs
    )


def status_of(repo: Repository, state: TicketState) -> TicketStatus:
    if state.delivery.end:
        return state.delivery.end.kind
    if isinstance(case := switch(state), AwaitingDeclaration):
        return case.question.status
    is_running = is_held(repo.state.ticket_lock(state.ticket.id)) or is_served(repo, state)
    return "running" if is_running and state.run.stop is None else "stalled"


def is_served(repo: Repository, state: TicketState) -> bool:
    """Whether a running daemon is responsible for this ticket."""
    return state.is_for_daemon and is_held(repo.state.daemon_lock)


def spent_so_far(repo: Repository, worker: Worker) -> Usage:
    """Read what a running worker has spent from its transcript, since the ledger has it only once the worker ends."""
    line = last_line(repo.state.worker(worker.record.id).transcript)
    return line.usage if line else Usage()


def node_of(repo: Repository, worker: Worker) -> str | None:
    """Return the node of a fleet that ran a worker or has taken it, if there is one."""
    found = worker.ending or read_dispatch(repo.state.worker(worker.record.id).dispatch)
    return found.node if found else None


def _open_conditions(gate_status: GateStatus, question: Question | None) -> tuple[OpenCondition, ...]:
    # While a plan waits, every condition after its premises belongs to a stage yet to come.
    undecided = question is not None and question.reason is Reason.PLAN
    names = [name for name in gate_status.open if name == "premises" or not undecided]
    return tuple(
        OpenCondition(condition=name, why=printable(gate_status.why(name)) or "Not known yet") for name in names
    )


def _replies(reopening: Reopening) -> Iterator[FeedbackReply]:
    for number, (feedback, decision) in enumerate(zip_longest(reopening.feedback, reopening.decisions), 1):
        fields = feedback.model_dump(include={*FeedbackReply.model_fields})
        action, reason = (decision.action, decision.reason) if decision else (None, None)
        yield FeedbackReply(item=f"F{number}", action=action, reason=reason, **fields)


def _mutants(mutated: Mutated | None) -> MutantsSummary:
    if mutated is None:
        return MutantsSummary()
    survivors = tuple(Survivor(path=each.path, line=each.line, change=each.change) for each in mutated.survivors)
    return MutantsSummary(
        tried=mutated.tried, untried=mutated.untried, survivors=survivors, hunks_only=mutated.hunks_only
    )


def _notes(change: ChangeState) -> Notes:
    found = change.candidate.diff.model_dump(include={*Notes.model_fields}) if change.candidate else {}
    proved = change.proved.proof.model_dump(include={*Notes.model_fields}) if change.proved else {}
    return Notes(**found, **proved)


def _worker(repo: Repository, worker: Worker) -> WorkerSummary:
    record = worker.record
    return WorkerSummary(
        id=record.id,
        role=record.job.role,
        job=record.job,
        model=record.model.id,
        outcome=worker.outcome,
        transcript=str(repo.state.worker(record.id).transcript),
        node=node_of(repo, worker),
        program=worker.program,
    )
