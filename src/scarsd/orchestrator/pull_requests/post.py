"""Sends a ticket's outbox to its tracker or forge. Each item is recorded after it is sent."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import assert_never

import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.text import storable
from scarsd.execution.concurrency import in_abandoned_thread
from scarsd.ledger import outbox
from scarsd.ledger.entries import Reopened
from scarsd.ledger.entries.services import Exchange, Posted, PullEnded, PullWritten, Pushed, ServiceFailed
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.services import PullRequestState
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import HeadMoved
from scarsd.orchestrator.intake.reopen import for_pull
from scarsd.orchestrator.pull_requests import upstream
from scarsd.storage.locks import claim
from scarsd.trackers.connections import Connections
from scarsd.trackers.protocols import Forge
from scarsd.views import posts as wording
from scarsd.views.pull_template import find_template
from scarsd.workspace.git.repository import Repository

_POLL_S = 0.1


async def send_outbox(repo: Repository, journal: Journal, connections: Connections) -> None:
    """Send until nothing is left, or the ticket is reopened because someone has pushed to its branch."""
    # Not the ticket's own lock: a forge that is slow to answer must not keep a person from taking the ticket up.
    while (lock := claim(repo.state.outbox_lock(journal.ticket))) is None:
        await trio.sleep(_POLL_S)
    with lock:
        journal.refresh()
        while item := outbox.next_outgoing(journal.state):
            head = journal.head
            outcome = await in_abandoned_thread(_send, repo, journal.state, item, connections)
            if isinstance(outcome, Reopened):
                with suppress(HeadMoved):
                    journal.decide(outcome, seen=head)
            else:
                journal.record(outcome)
            journal.refresh()


@contextmanager
def noting_service_errors(journal: Journal) -> Iterator[None]:
    """Record an error in the ledger, for whoever follows the ticket or looks later, and raise it again."""
    try:
        yield
    except (SetupError, OSError) as error:
        note_service_error(journal, explain(error))
        raise


def note_service_error(journal: Journal, because: str) -> None:
    journal.refresh()
    if (because := storable(because)) != journal.state.services.service_error:
        journal.record(ServiceFailed(because=because))


def _send(
    repo: Repository, state: TicketState, item: outbox.OutboxItem, connections: Connections
) -> Exchange | Reopened:
    if isinstance(item, outbox.AskQuestion):
        post = wording.question(state, item.question)
        connections.tracker(state.settings.tracker).comment(item.key, post, once=item.once)
        return Posted(subject="question", once=item.once)
    pull_request = state.services.current
    assert pull_request, "everything else is for a pull request"
    forge = connections.forge(pull_request.asked.forge)
    match item:
        case outbox.Push(commit):
            return _push(repo, state, pull_request, forge, commit)
        case outbox.WritePull(commit):
            return _write_pull(repo, state, pull_request, forge, commit)
        case outbox.SetStatus(commit, once):
            forge.set_status(commit, "passed", wording.status_line(state))
            return Posted(subject="status", once=once)
        case outbox.AnswerFeedback(number, reopening, once):
            forge.reply(number, wording.answers(reopening), once=once)
            return Posted(subject="answers", once=once)
        case outbox.HandOver(number, once):
            forge.reply(number, wording.handover(state), once=once)
            return Posted(subject="handover", once=once)
        case _:
            assert_never(item)


def _push(
    repo: Repository, state: TicketState, pull_request: PullRequestState, forge: Forge, commit: str
) -> Pushed | PullEnded | Reopened:
    branch, pull = state.ticket.branch, forge.pull(pull_request.pull.number) if pull_request.pull else None
    if pull and pull.state != "open":
        return PullEnded(state=pull.state)
    into = pull.base if pull else pull_request.into
    tip, remote = upstream.target_tip(repo, forge, into), forge.fetch(repo, branch)
    # After a crash, a person may have built on a push that is not yet recorded.
    if remote and repo.is_ancestor(commit, remote):
        return Pushed(commit=commit)
    upstream.require_public_base(repo, state.opened.base, into, tip, state.ticket.id)
    if others := upstream.lost_commits(repo, remote, commit, state.services.authored, tip):
        if pull_request.pushed is None:
            raise upstream.branch_in_use(branch, others[0])
        upstream.merge_pushed(repo, state, remote)
        reopened = for_pull(repo, state, tip, ())
        if upstream.lost_commits(repo, remote, reopened.branch_base.tip, state.services.authored, tip):
            raise upstream.branch_in_use(branch, others[0])
        return reopened
    forge.push(repo, branch, commit, last_pushed=remote)
    return Pushed(commit=commit)


def _write_pull(
    repo: Repository, state: TicketState, pull_request: PullRequestState, forge: Forge, commit: str
) -> PullWritten | PullEnded:
    # Otherwise one that a person has closed since the push would be opened again.
    if pull_request.pull and (pull := forge.pull(pull_request.pull.number)).state != "open":
        return PullEnded(state=pull.state)
    template = find_template(repo, state.opened.base, pull_request.asked.forge.kind)
    body = wording.receipt_in_brief(state, commit, repo.changes(state.opened.base, commit), template)
    pull = forge.open_pull(state.ticket.branch, pull_request.into, wording.pull_title(state), body)
    return PullWritten(number=pull.number, url=pull.url, into=pull.base, commit=commit)
