"""Delivers a branch: records the commit, moves the ref by compare-and-swap, and records that it is done."""

from scarsd.ledger.entries import BranchBase, Candidate, CaughtUp, Delivered, DeliveryPrepared, Passed
from scarsd.orchestrator.steps.branch_base import caught_up
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.rejections import inherit_rejections
from scarsd.views.commit_message import commit_message
from scarsd.workspace.git.conventions import Made, branch_taken, commit_as_user, sign_off


def deliver(context: StepContext, candidate: Candidate) -> None:
    """Deliver the candidate, or pass a check. It never yields to the event loop, so no stop can fall in its middle."""
    state, repo = context.state, context.repo
    intent, branch_base, branch = state.delivery.intent, state.delivery.branch_base, state.ticket.branch
    tip = repo.resolve(f"refs/heads/{branch}")
    old_tip = branch_base.tip if branch_base else None
    # After a crash, a person may have built on a delivery that is not yet recorded.
    if intent and tip and intent.commit != old_tip and repo.is_ancestor(intent.commit, tip):
        context.journal.record(Delivered(branch=branch, commit=intent.commit, tree=intent.tree))
        return
    if branch_base and tip != branch_base.tip:
        context.decide(CaughtUp(branch_base=caught_up(repo, state, branch_base)))
        return
    if intent is None:
        if inherit_rejections(context):
            return
        if state.is_check:
            context.decide(Passed(tree=candidate.tree))
            return
        commit, unsigned_because = _commit(context, candidate, branch_base)
        repo.keep(f"candidates/{commit}", commit)
        intent = DeliveryPrepared(commit=commit, tree=repo.tree_of(commit), unsigned_because=unsigned_because)
        context.decide(intent)
    if tip == intent.commit or repo.swap_branch(branch, intent.commit, old_tip):
        context.journal.record(Delivered(branch=branch, commit=intent.commit, tree=intent.tree))
    elif branch_base is None:
        raise branch_taken(branch)
    # Otherwise the branch moved at the last moment, and the next step catches up with it.


def _commit(context: StepContext, candidate: Candidate, branch_base: BranchBase | None) -> Made:
    parents = branch_base.parents if branch_base else (context.base,)
    if branch_base and parents == (branch_base.tip,) and context.repo.tree_of(branch_base.tip) == candidate.tree:
        return Made(branch_base.tip)
    message = commit_message(context.state, context.head, sign_off(context.repo, context.state.settings.delivery))
    return commit_as_user(context.repo, candidate.tree, parents, message)
