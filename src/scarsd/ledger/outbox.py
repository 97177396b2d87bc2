"""What a ticket has yet to send to its tracker or forge. Sending changes no work, so the switch is not involved."""

from collections.abc import Iterator
from dataclasses import dataclass

from scarsd.contracts.base import digest
from scarsd.contracts.settings import Watch
from scarsd.ledger.entries import Delivered
from scarsd.ledger.next_step import Question
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.services import PullRequestState
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.switch import AwaitingDeclaration, has_work, switch

_ROUNDS_PER_REPAIR = 5


@dataclass(frozen=True)
class Push:
    commit: str


@dataclass(frozen=True)
class WritePull:
    commit: str


@dataclass(frozen=True)
class SetStatus:
    commit: str
    once: str


@dataclass(frozen=True)
class AnswerFeedback:
    """Reply on the pull request with what Triage made of its feedback."""

    number: int
    reopening: Reopening
    once: str


@dataclass(frozen=True)
class HandOver:
    number: int
    once: str


@dataclass(frozen=True)
class AskQuestion:
    """Post the ticket's question as a comment on its tracker."""

    key: str
    question: Question
    once: str


OutboxItem = Push | WritePull | SetStatus | AnswerFeedback | HandOver | AskQuestion


def next_outgoing(state: TicketState) -> OutboxItem | None:
    posted, pull_request = state.services.posted, state.services.current
    if isinstance(state.delivery.end, Delivered) and pull_request:
        outgoing = _for_the_forge(state, pull_request, state.delivery.end.commit)
    else:
        outgoing = _for_the_tracker(state)
    return next((each for each in outgoing if isinstance(each, Push | WritePull) or each.once not in posted), None)


def is_busy(state: TicketState) -> bool:
    """Whether there is work to do, or something to send that has not been tried yet."""
    return has_work(state) or (state.services.service_error is None and next_outgoing(state) is not None)


def watched(state: TicketState) -> PullRequestState | None:
    """The open pull request of a delivered ticket, once all has been sent to it."""
    is_all_sent = isinstance(state.delivery.end, Delivered) and next_outgoing(state) is None
    return state.services.current if is_all_sent else None


def under_repair(state: TicketState) -> PullRequestState | None:
    """The pull request on whose feedback the ticket is at work, unless a person has since told it to go on."""
    reopening = state.delivery.reopening
    is_unattended = reopening and reopening.is_from_outside and not reopening.was_resumed_by_a_person
    return state.services.current if is_unattended and has_work(state) else None


def is_left_to_a_person(state: TicketState, watch: Watch) -> bool:
    """Whether feedback has used up its repairs or its rounds. Without the second, a chatty bot keeps Triage busy."""
    return (
        state.delivery.repairs_pushed >= watch.repairs
        or state.delivery.feedback_rounds >= _ROUNDS_PER_REPAIR * watch.repairs
    )


def _for_the_forge(state: TicketState, pull_request: PullRequestState, commit: str) -> Iterator[OutboxItem]:
    pull = pull_request.pull
    if pull_request.pushed != commit:
        yield Push(commit)
    if pull is None or pull.commit != commit:
        yield WritePull(commit)
        return
    yield SetStatus(commit, _once("status", pull.url, commit))
    for reopening in state.delivery.reopenings:
        if reopening.is_from_outside and reopening.delivery:
            items = (each.outside_id for each in reopening.feedback)
            yield AnswerFeedback(pull.number, reopening, _once("answers", *items))
    if pull_request.handed_over:
        yield HandOver(pull.number, _once("handover", pull.url, state.delivery.feedback_rounds))


def _for_the_tracker(state: TicketState) -> Iterator[OutboxItem]:
    tracker = state.settings.tracker
    key = state.ticket.key if state.is_from(tracker) else None
    # `--plan-only` is someone's own look at a plan, and `check` has no tracker to answer to.
    if state.delivery.end or not (key and tracker.questions) or state.run.config.plan_only or state.is_check:
        return
    if isinstance(case := switch(state), AwaitingDeclaration) and case.question.status == "waiting":
        # The key is what is asked and not when, so that neither a resume nor a fresh start asks it again.
        about = state.planning.offer.plan.model_dump_json() if state.planning.offer else state.change.tree
        yield AskQuestion(key, case.question, _once("question", case.question.text, about))


def _once(*parts: object) -> str:
    """A key for a post, by which scarsd knows that it has been sent."""
    return digest(" ".join(map(str, parts)))[:16]
