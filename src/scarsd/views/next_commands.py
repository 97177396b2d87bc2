"""The commands that a person can type next."""

from collections.abc import Iterator
from typing import assert_never

from scarsd.contracts.base import Frozen
from scarsd.contracts.results import Job
from scarsd.gate.conditions import leaves
from scarsd.gate.evidence import Integrity
from scarsd.gate.expressions import TEAM
from scarsd.ledger.entries import Delivered
from scarsd.ledger.next_step import Question, Reason
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.proposals import proposals
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.branch import BranchState

_BECAUSE = '--because "..."'


class NextCommand(Frozen):
    command: str
    does: str


def next_commands(
    state: TicketState,
    gate_status: GateStatus,
    question: Question | None,
    branch: BranchState | None,
    *,
    is_running: bool,
) -> list[NextCommand]:
    """List the commands that make sense now, with the likeliest first."""
    if state.is_check and not state.delivery.end and not is_running:
        pairs = _for_check(state, gate_status, question)
    else:
        pairs = _for_ticket(state, gate_status, question, branch, is_running)
    return [NextCommand(command=command, does=does) for command, does in pairs]


def _for_ticket(
    state: TicketState, gate_status: GateStatus, question: Question | None, branch: BranchState | None, is_running: bool
) -> Iterator[tuple[str, str]]:
    ticket = state.ticket.id
    if isinstance(end := state.delivery.end, Delivered):
        yield f"scarsd diff {ticket}", "read the change"
        yield f"scarsd verify {ticket}", "recheck the record"
        if (pull_request := state.services.current) is None:
            yield from _for_branch(end, branch)
        elif state.services.service_error or pull_request.pull is None:
            yield f"scarsd run {ticket}", "go on with the pull request"
        elif pull_request.handed_over:
            yield f"scarsd run {ticket} --feedback FILE", "ask for one more repair"
        else:
            yield f"scarsd run {ticket}", "hear CI and reviewers, as `scarsd serve` does"
        if branch in ("unchanged", "moved"):
            yield f"scarsd run {ticket} --feedback FILE", "ask for changes"
        if any(proposals(state)):
            yield "scarsd scars", "see what Triage would have later tickets learn"
    elif question:
        for verb, options, does in _replies(state, gate_status, question):
            yield f"scarsd {verb} {ticket} {options}".strip(), does
    elif is_running:
        yield f"scarsd tail {ticket} -f", "watch the workers"
    elif not state.delivery.end:
        yield f"scarsd run {ticket}", "go on from here"


def _for_branch(delivered: Delivered, branch: BranchState | None) -> Iterator[tuple[str, str]]:
    if branch == "unchanged":
        yield f"git merge {delivered.branch}", "take it"
    elif branch == "moved":
        yield f"git merge {delivered.commit[:12]}", "take what was proven"
    elif branch == "deleted":
        yield f"git branch {delivered.branch} {delivered.commit[:12]}", "put the branch back"


def _for_check(state: TicketState, gate_status: GateStatus, question: Question | None) -> Iterator[tuple[str, str]]:
    command, reason = state.opened.command, question.reason if question else None
    if reason is Reason.SIGN_OFF:
        yield f"scarsd approve {state.ticket.id}", "sign off this tree, then check again"
    if reason is Reason.EVIDENCE:
        for verb, options, does in _submissions(gate_status):
            yield f"scarsd {verb} {state.ticket.id} {options}", f"{does}, then check again"
    yield command, "check again, once that is put right" if question and question.status == "refused" else "check again"
    if "red" in gate_status.open:
        refactor = f"{command.replace(' --proof red_green', '')} --proof no_regression"
        yield refactor, "check it as a refactor, if it is meant to alter no behaviour"
    is_waivable = all(gate_status.conditions[name].waivable for name in gate_status.open)
    if reason in (Reason.WAIVABLE, Reason.EVIDENCE) and is_waivable:
        names = " ".join(f"--waive {name}" for name in dict.fromkeys([*gate_status.waived, *gate_status.open]))
        yield f"{command} {names} {_BECAUSE}", "pass it as it is"


def _submissions(gate_status: GateStatus) -> list[tuple[str, str, str]]:
    """Suggest the `evidence add` that would supply what the team's open conditions lack, if they accept one."""
    judgements = [gate_status.judgements[name] for name in gate_status.open if name in gate_status.team]
    obstacles = [each for judgement in judgements for each in judgement.obstacles()]
    wanted = [leaf for obstacle in obstacles for leaf in leaves(obstacle.requirement) if leaf.policy.submitted]
    values = " ".join(dict.fromkeys(f"{leaf.key.removeprefix(TEAM)}=VALUE" for leaf in wanted))
    key = " --key FILE" if any(leaf.policy.integrity is Integrity.SIGNED for leaf in wanted) else ""
    return [("evidence add", values + key, "hand in what is missing")] if wanted else []


def _replies(state: TicketState, gate_status: GateStatus, question: Question) -> list[tuple[str, str, str]]:
    """List the answers to a question, each as a subcommand, its options and what it does."""
    close = ("close", _BECAUSE, "drop the ticket")
    job = question.job or Job.FIX
    other_model = ("run", f"--{job.role} MODEL", "try another model")
    names = [name for name in gate_status.open if gate_status.conditions[name].waivable]
    waivers = [("approve", f"--waive {name} {_BECAUSE}", "accept it as it is") for name in names]
    repair = ("reject", _BECAUSE, "ask for a repair")
    match question.reason:
        case Reason.PLAN:
            approve, replan = ("approve", "", "accept the plan"), ("reject", _BECAUSE, "ask for another plan")
            if state.planning.offer and state.planning.offer.plan.files:
                return [approve, replan, close]
            return [close, replan]  # Approving a plan to change nothing would build nothing.
        case Reason.DECLINED:
            return [("reject", _BECAUSE, "retry, with your guidance"), other_model, close]
        case Reason.DISPUTED | Reason.WAIVABLE:
            return [*waivers, repair, close]
        case Reason.EVIDENCE:
            return [*_submissions(gate_status), *waivers, repair, close]
        case Reason.SIGN_OFF:
            return [("diff", "", "read the change"), ("approve", "", "sign off this tree"), repair, close]
        case Reason.UNFINISHED:
            return [("run", "", "try again"), repair, *waivers]
        case Reason.ROUNDS:
            return [("run", f"--rounds {state.repairs.results[job] + 1}", "allow one more round"), close]
        case Reason.UNPROVEN:
            return [("diff", "", "read the change")]
        case Reason.BUDGET:
            return [("run", "", "go on, once [budget] in scarsd.toml allows it"), close]
        case Reason.FAILURES:
            return [("run", "", "try again"), other_model]
        case Reason.STOPPED:
            return [("run", "", "go on from here")]
        case _:
            assert_never(question.reason)
