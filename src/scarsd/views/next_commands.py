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
from scarsd.ledger.state.gate_status import Standing
from scarsd.ledger.state.proposals import proposals
from scarsd.ledger.state.ticket import TicketState

_BECAUSE = '--because "..."'
_FIXED = "check again, once that is put right"


class Answer(Frozen):
    command: str
    does: str


def answers(state: TicketState, standing: Standing, question: Question | None, *, driven: bool) -> Iterator[Answer]:
    """The likeliest comes first."""
    ticket = state.ticket.id
    if isinstance(state.delivery.end, Delivered):
        yield Answer(command=f"scarsd diff {ticket}", does="read the change")
        yield Answer(command=f"scarsd verify {ticket}", does="recheck the record")
        yield from _on_the_forge(state) or [Answer(command=f"git merge {state.delivery.end.branch}", does="take it")]
        yield Answer(command=f"scarsd run {ticket} --feedback FILE", does="ask for changes")
        if any(proposals(state)):
            yield Answer(command="scarsd scars", does="see what Triage would have later tickets learn")
    elif state.is_check and not state.delivery.end and not driven:
        yield from _after_a_check(state, standing, question)
    elif question:
        for verb, options, does in _replies(state, standing, question):
            yield Answer(command=f"scarsd {verb} {ticket} {options}".strip(), does=does)
    elif driven:
        yield Answer(command=f"scarsd tail {ticket} -f", does="watch the workers")
    elif not state.delivery.end:
        yield Answer(command=f"scarsd run {ticket}", does="go on from here")


def _on_the_forge(state: TicketState) -> list[Answer]:
    run = f"scarsd run {state.ticket.id}"
    if (pull_request := state.services.current) is None:
        return []
    if state.services.setback or pull_request.pull is None:
        return [Answer(command=run, does="go on with the pull request")]
    if pull_request.handed_over:
        return [Answer(command=f"{run} --feedback FILE", does="ask for one more repair")]
    return [Answer(command=run, does="hear CI and reviewers, as `scarsd serve` does")]


def _after_a_check(state: TicketState, standing: Standing, question: Question | None) -> Iterator[Answer]:
    command = state.opened.command
    if question and question.reason is Reason.SIGN_OFF:
        yield Answer(command=f"scarsd approve {state.ticket.id}", does="sign off this tree, then check again")
    for verb, options, does in _submissions(standing) if question and question.reason is Reason.EVIDENCE else ():
        yield Answer(command=f"scarsd {verb} {state.ticket.id} {options}", does=f"{does}, then check again")
    yield Answer(command=command, does="check again" if question is None or question.status != "refused" else _FIXED)
    if "red" in standing.open and state.change.candidate and not state.change.candidate.survey.test_files:
        yield Answer(command=f"{command} --proof no_regression", does="check it as a change that alters no behaviour")
    is_waivable = all(standing.conditions[name].waivable for name in standing.open)
    if question and question.reason in (Reason.WAIVABLE, Reason.EVIDENCE) and is_waivable:
        names = " ".join(f"--waive {name}" for name in dict.fromkeys([*standing.waived, *standing.open]))
        yield Answer(command=f"{command} {names} {_BECAUSE}", does="pass it as it is")


def _submissions(standing: Standing) -> list[tuple[str, str, str]]:
    obstacles = (
        each for name in standing.open if name in standing.team for each in standing.judgements[name].obstacles()
    )
    wanted = [leaf for obstacle in obstacles for leaf in leaves(obstacle.requirement) if leaf.policy.submitted]
    values = " ".join(dict.fromkeys(f"{leaf.key.removeprefix(TEAM)}=VALUE" for leaf in wanted))
    key = " --key FILE" if any(leaf.policy.integrity is Integrity.SIGNED for leaf in wanted) else ""
    return [("evidence add", values + key, "hand in what is missing")] if wanted else []


def _replies(state: TicketState, standing: Standing, question: Question) -> list[tuple[str, str, str]]:
    close = ("close", _BECAUSE, "drop the ticket")
    job = question.job or Job.FIX
    other_model = ("run", f"--{job.role} MODEL", "try another model")
    names = [name for name in standing.open if standing.conditions[name].waivable]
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
            return [*_submissions(standing), *waivers, repair, close]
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
