"""Finds other tickets' rejections of a tree, so that a rejected tree cannot pass under a new name."""

from scarsd.contracts.results import Job
from scarsd.ledger.entries import Inherited
from scarsd.ledger.journal import Journal
from scarsd.orchestrator.steps.collect import collect
from scarsd.orchestrator.steps.context import StepContext
from scarsd.storage.locks import try_lock


async def collect_other_critics(context: StepContext) -> None:
    """Collect the verdicts on the candidate that interrupted tickets left behind. A driven ticket collects its own."""
    state, ledger = context.state, context.journal.ledger
    assert state.change.candidate, "only a candidate is ever reviewed"
    subject = (Job.VERDICT, state.change.candidate.tree)
    for ticket in ledger.reviewers_of(state.change.candidate.tree):
        if ticket == state.ticket.id or not (lock := try_lock(context.repo.state.ticket_lock(ticket))):
            continue
        with lock:
            other = StepContext.now(context.repo, context.executor, Journal(ledger, ticket))
            critics = [each for each in other.state.history.running if (each.record.job, each.record.tree) == subject]
            await collect(other, critics)


def inherit_rejections(context: StepContext) -> bool:
    """Record other tickets' rejections of the candidate, and say whether there were any new ones."""
    state, ledger = context.state, context.journal.ledger
    if state.change.candidate is None:
        return False
    tree = state.change.candidate.tree
    known = {review.worker for review in state.history.reviews}
    found = {
        review.worker: review
        for ticket in ledger.reviewers_of(tree)
        if ticket != state.ticket.id
        for review in Journal(ledger, ticket).state.rejections(tree)
        if review.worker not in known
    }
    if found:
        context.decide(Inherited(reviews=tuple(found.values())))
    return bool(found)
