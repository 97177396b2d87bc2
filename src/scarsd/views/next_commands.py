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

_BECAUSE = '--because "..."'
_FIXED = "check again, once that is put right"


class NextCommand(Frozen):
    command: str
    does: str


def answers(
    state: TicketState, gate_status: GateStatus, question: Question | None, *, driven: bool
) -> Iterator[NextCommand]:
    """The likeliest comes first."""
    ticket = state.ticket.id
    if isinstance(state.delivery.end, Delivered):
        yield NextCommand(command=f"scarsd diff {ticket}", does="read the change")
        yield NextCommand(command=f"scarsd verify {ticket}", does="recheck the record")
        yield from _on_the_forge(state) or [
            NextCommand(command=f"git merge {state.delivery.end.branch}", does="take it")
        ]
        yield NextCommand(command=f"scarsd run {ticket} --feedback FILE", does="ask for changes")
        if any(proposals(state)):
            yield NextCommand(command="scarsd scars", does="see what Triage would have later tickets learn")
    elif state.is_check and not state.delivery.end and not driven:
        yield from _after_a_check(state, gate_status, question)
    elif question:
        for verb, options, does in _replies(state, gate_status, question):
            yield NextCommand(command=f"scarsd {verb} {ticket} {options}".strip(), does=does)
    elif driven:
        yield NextCommand(command=f"scarsd tail {ticket} -f", does="watch the workers")
    elif not state.delivery.end:
        yield NextCommand(command=f"scarsd run {ticket}", does="go on from here")


def _on_the_forge(state: TicketState) -> list[NextCommand]:
    run = f"scarsd run {state.ticket.id}"
    if (pull_request := state.services.current) is None:
        return []
    if state.services.service_error or pull_request.pull is None:
        return [NextCommand(command=run, does="go on with the pull request")]
    if pull_request.handed_over:
        return [NextCommand(command=f"{run} --feedback FILE", does="ask for one more repair")]
    return [NextCommand(command=run, does="hear CI and reviewers, as `scarsd serve` does")]


def _after_a_check(state: TicketState, gate_status: GateStatus, question: Question | None) -> Iterator[NextCommand]:
    command = state.opened.command
    if question and question.reason is Reason.SIGN_OFF:
        yield NextCommand(command=f"scarsd approve {state.ticket.id}", does="sign off this tree, then check again")
    for verb, options, does in _submissions(gate_status) if question and question.reason is Reason.EVIDENCE else ():
        yield NextCommand(command=f"scarsd {verb} {state.ticket.id} {options}", does=f"{does}, then check again")
    yield NextCommand(
        command=command, does="check again" if question is None or question.status != "refused" else _FIXED
    )
    if "red" in gate_status.open and state.change.candidate and not state.change.candidate.diff.test_files:
        yield NextCommand(
            command=f"{command} --proof no_regression", does="check it as a change that alters no behaviour"
        )
    is_waivable = all(gate_status.conditions[name].waivable for name in gate_status.open)
    if question and question.reason in (Reason.WAIVABLE, Reason.EVIDENCE) and is_waivable:
        names = " ".join(f"--waive {name}" for name in dict.fromkeys([*gate_status.waived, *gate_status.open]))
        yield NextCommand(command=f"{command} {names} {_BECAUSE}", does="pass it as it is")


def _submissions(gate_status: GateStatus) -> list[tuple[str, str, str]]:
    obstacles = (
        each
        for name in gate_status.open
        if name in gate_status.team
        for each in gate_status.judgements[name].obstacles()
    )
    wanted = [leaf for obstacle in obstacles for leaf in leaves(obstacle.requirement) if leaf.policy.submitted]
    values = " ".join(dict.fromkeys(f"{leaf.key.removeprefix(TEAM)}=VALUE" for leaf in wanted))
    key = " --key FILE" if any(leaf.policy.integrity is Integrity.SIGNED for leaf in wanted) else ""
    return [("evidence add", values + key, "hand in what is missing")] if wanted else []


def _replies(state: TicketState, gate_status: GateStatus, question: Question) -> list[tuple[str, str, str]]:
    close = ("close", _BECAUSE, "drop the ticket")
    job = question.job or Job.FIX
    other_model = ("run", f"--{job.role} MODEL", "try another model")
    names = [name for name in gate_status.open if gate_status.conditions[name].waivable]
    waivers = [("approve", f"--waive {name} {_BECAUSE}", "accept it as it is") for name in names]
    repair = ("reject", _BECAUSE, "ask for a repair")
    match question.reason:
        case Reason.PLAN:
            approve, replan = ("approve", "", "accept the plan"), ("reject", _BECAUSE, "ask for another plan")
            # Approving a plan to change nothing would build nothing.
            return (
                [approve, replan, close]
                if state.planning.offer and state.planning.offer.plan.files
                else [close, replan]
            )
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
