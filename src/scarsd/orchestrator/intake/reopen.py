"""Taking up a delivered ticket again: for feedback on it, or because its base has moved."""

from collections.abc import Sequence
from dataclasses import replace

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import Feedback, require_triable
from scarsd.contracts.ticket import Ticket
from scarsd.ledger.entries import Body, BranchBase, Delivered, Reopened
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.declarations import declare
from scarsd.orchestrator.intake.ticket import Admission, RunRequest, resolve_base, resumption
from scarsd.orchestrator.steps.branch_base import current_branch_base, rebased
from scarsd.workspace.git.repository import Repository


def for_feedback(
    repo: Repository,
    state: TicketState,
    feedback: Sequence[Feedback],
    request: RunRequest,
    ticket: Ticket | None = None,
) -> Admission:
    """`request.base` says what the branch merges into, which matters once a person has merged that or rebased."""
    require_triable(feedback)
    if (
        state.delivery.end is None
        and state.delivery.reopenings
        and state.delivery.reopenings[-1].feedback == tuple(feedback)
    ):
        return resumption(repo, state, ticket, replace(request, base=None))
    _require_delivered(state, "--feedback")
    target = resolve_base(repo, request.base) if request.base else repo.resolve("HEAD")
    return _admission(repo, state, current_branch_base(repo, state, target), feedback, request, ticket)


def for_rebase(
    repo: Repository, state: TicketState, request: RunRequest, ticket: Ticket | None = None
) -> Admission | None:
    """None if the branch is as it was delivered, and has the new base in it already."""
    if state.delivery.end is None and state.delivery.reopenings and not state.delivery.reopenings[-1].feedback:
        return resumption(repo, state, ticket, request)
    _require_delivered(state, "--rebase")
    _require_free(repo, state)
    branch_base = rebased(repo, state, resolve_base(repo, request.base))
    if (branch_base.base, branch_base.tip) == (state.opened.base, state.delivery.deliveries[-1].commit):
        return None
    return _admission(repo, state, branch_base, (), request, ticket)


def for_pull(repo: Repository, state: TicketState, target: str, feedback: Sequence[Feedback]) -> Reopened:
    """For what came back on its pull request. Without feedback, it is for what people have pushed there."""
    reopened = _admission(repo, state, current_branch_base(repo, state, target), feedback, RunRequest(), None).body
    assert isinstance(reopened, Reopened)
    return reopened


def reopen(repo: Repository, journal: Journal, reopened: Reopened, *then: Body) -> None:
    """Record it, unless someone else has taken the ticket up since it was read."""
    state = journal.state
    if not isinstance(state.delivery.end, Delivered) or state.delivery.end.commit != reopened.delivered:
        raise SetupError(
            f"{journal.ticket} has just moved on. Look at `scarsd status {journal.ticket}`, and try again."
        )
    declare(repo, journal, reopened, *then)


def _admission(
    repo: Repository,
    state: TicketState,
    branch_base: BranchBase,
    feedback: Sequence[Feedback],
    request: RunRequest,
    ticket: Ticket | None,
) -> Admission:
    _require_free(repo, state)
    delivered, branch = state.delivery.deliveries[-1].commit, state.ticket.branch
    moved = replace(state, opened=state.opened.moved(branch_base.base, branch_base.stages))
    resumed = resumption(repo, moved, ticket, replace(request, base=None))
    notices = list(resumed.notices)
    if branch_base.tip != delivered:
        notices.append(f"{branch} has changed since its delivery. Its commits are kept, and the whole is proven.")
    reopened = Reopened(
        config=resumed.body.config, delivered=delivered, branch_base=branch_base, feedback=tuple(feedback)
    )
    return Admission(reopened, notices)


def _require_delivered(state: TicketState, flag: str) -> None:
    name = state.ticket.id
    if isinstance(state.delivery.end, Delivered):
        return
    if state.delivery.end:
        remedy = f"`scarsd run {name} --fresh` starts over."
        raise SetupError(f"{flag} is for a delivered ticket, and {name} is {state.delivery.end.kind}. {remedy}")
    instead = f"`scarsd reject {name} --because TEXT` sends back work that waits"
    if flag == "--rebase":
        instead = f"`scarsd run {name} --fresh` starts over from another base"
    raise SetupError(
        f"{flag} is for a delivered ticket, and {name} is still open. Finish it first with `scarsd run {name}`"
        + ("." if state.delivery.deliveries else f"; {instead}.")
    )


def _require_free(repo: Repository, state: TicketState) -> None:
    """Delivery would refuse too, but only after the work was paid for."""
    if repo.is_checked_out(branch := state.ticket.branch):
        raise SetupError(f"The branch {branch} is checked out, so scarsd will not move it. Switch to another.")
