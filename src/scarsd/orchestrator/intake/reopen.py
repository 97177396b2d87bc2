"""Reopens a delivered ticket: for feedback on it, or because its base has moved."""

from collections.abc import Sequence
from dataclasses import replace

from scarsd.contracts.base import SetupError
from scarsd.contracts.feedback import Feedback, require_triable
from scarsd.ledger.entries import Body, BranchBase, Delivered, Reopened, Resumed
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.declarations import declare
from scarsd.orchestrator.intake.ticket import RunRequest, resolve_base, resumption
from scarsd.orchestrator.steps.branch_base import current_branch_base, rebased
from scarsd.workspace.git.repository import Repository


def for_feedback(
    repo: Repository, state: TicketState, feedback: Sequence[Feedback], request: RunRequest
) -> Reopened | Resumed:
    """Build the entry that reopens a ticket for feedback, or resumes it if it is still at work on the same feedback.

    `request.base` says what the branch merges into, which matters once a person has merged that or rebased.
    """
    require_triable(feedback)
    if _unfinished_feedback(state) == tuple(feedback):
        return resumption(repo, state, None, replace(request, base=None))
    _require_delivered(state, "--feedback")
    target = resolve_base(repo, request.base) if request.base else repo.resolve("HEAD")
    return _reopened(repo, state, current_branch_base(repo, state, target), feedback, request)


def for_rebase(repo: Repository, state: TicketState, request: RunRequest) -> Reopened | Resumed | None:
    """Build the entry that starts or resumes a rebase. Return None if the delivered branch has the new base already."""
    if _unfinished_feedback(state) == ():
        return resumption(repo, state, None, request)
    _require_delivered(state, "--rebase")
    _require_not_checked_out(repo, state)
    branch_base = rebased(repo, state, resolve_base(repo, request.base))
    if (branch_base.base, branch_base.tip) == (state.opened.base, state.delivery.deliveries[-1].commit):
        return None
    return _reopened(repo, state, branch_base, (), request)


def for_pull(repo: Repository, state: TicketState, target: str, feedback: Sequence[Feedback]) -> Reopened:
    """Build the entry that reopens a ticket for its pull request's feedback, or for commits that people pushed."""
    return _reopened(repo, state, current_branch_base(repo, state, target), feedback, RunRequest())


def reopen(repo: Repository, journal: Journal, reopened: Reopened, *then: Body, agent: str | None = None) -> None:
    """Record the reopening, unless another process has changed the ticket since it was read."""
    state = journal.state
    if not isinstance(state.delivery.end, Delivered) or state.delivery.end.commit != reopened.delivered:
        raise SetupError(
            f"{journal.ticket} has just moved on. Look at `scarsd status {journal.ticket}`, and try again."
        )
    declare(repo, journal, reopened, *then, agent=agent)


def _unfinished_feedback(state: TicketState) -> tuple[Feedback, ...] | None:
    """Return the feedback of the reopening that is under way, if one is. A rebase has an empty one."""
    if state.delivery.end is None and state.delivery.reopenings:
        return state.delivery.reopenings[-1].feedback
    return None


def _reopened(
    repo: Repository, state: TicketState, branch_base: BranchBase, feedback: Sequence[Feedback], request: RunRequest
) -> Reopened:
    _require_not_checked_out(repo, state)
    delivered, branch = state.delivery.deliveries[-1].commit, state.ticket.branch
    moved = replace(state, opened=state.opened.moved(branch_base.base, branch_base.stages))
    config = resumption(repo, moved, None, replace(request, base=None)).config
    if branch_base.tip != delivered:
        request.notify(f"{branch} has changed since its delivery. Its commits are kept, and the whole is proven.")
    return Reopened(config=config, delivered=delivered, branch_base=branch_base, feedback=tuple(feedback))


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


def _require_not_checked_out(repo: Repository, state: TicketState) -> None:
    # Delivery would refuse too, but only after the work was paid for.
    if repo.is_checked_out(branch := state.ticket.branch):
        raise SetupError(f"The branch {branch} is checked out, so scarsd will not move it. Switch to another.")
