"""Delivers a branch: records the commit, moves the ref by compare-and-swap, and records that it is done."""

import re
import textwrap

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted, printable
from scarsd.ledger.entries import BranchBase, Candidate, CaughtUp, Delivered, DeliveryPrepared, Passed
from scarsd.ledger.entries.statements import SignedOff
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.steps.branch_base import caught_up
from scarsd.orchestrator.steps.context import StepContext
from scarsd.orchestrator.steps.rejections import inherit_rejections
from scarsd.trackers.inert import inert

_WITNESSES_LISTED = 10
# Git takes such a line for the start of a patch, or for its scissors, and finds no trailer below it.
_ENDS_A_MESSAGE = re.compile(r"^(?=---|diff -|Index: |# -+ >8)", re.MULTILINE)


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
        commit = _commit(context, candidate, branch_base)
        repo.keep(f"candidates/{commit}", commit)
        intent = DeliveryPrepared(commit=commit, tree=repo.tree_of(commit))
        context.decide(intent)
    if tip == intent.commit or repo.swap_branch(branch, intent.commit, old_tip):
        context.journal.record(Delivered(branch=branch, commit=intent.commit, tree=intent.tree))
    elif branch_base is None:
        raise branch_taken(branch)
    # Otherwise the branch moved at the last moment, and the next step catches up with it.


def _commit(context: StepContext, candidate: Candidate, branch_base: BranchBase | None) -> str:
    parents = branch_base.parents if branch_base else (context.base,)
    if branch_base and parents == (branch_base.tip,) and context.repo.tree_of(branch_base.tip) == candidate.tree:
        return branch_base.tip
    return context.repo.commit(candidate.tree, parents, _message(context.state, context.head))


def branch_taken(branch: str) -> SetupError:
    return SetupError(
        f"The branch {branch} exists already, and scarsd overwrites nothing. "
        f"Rename it with `git branch -m {branch} NEW-NAME`, then run again."
    )


def _subject_and_body(state: TicketState) -> list[str]:
    """Return the message's first paragraphs. A commit on top of the branch describes only what it adds."""
    branch_base, title = state.delivery.branch_base, state.ticket.title
    if branch_base is None or branch_base.tip not in branch_base.parents:
        summary = state.planning.plan.plan.summary if state.planning.plan else ""
        return [title, *(textwrap.fill(line, 72) for line in summary.splitlines() if line.strip())]
    if state.delivery.reopening and (accepted := state.delivery.reopening.accepted):
        points = []
        for feedback, _ in accepted:
            text = textwrap.shorten(feedback.text, 300, placeholder=" ...")
            point = f"- {feedback.place}: {text}" if feedback.place else f"- {text}"
            points.append(textwrap.fill(point, 72, subsequent_indent="  "))
        return [f"Address feedback: {title}", "\n".join(points)]
    if len(branch_base.parents) > 1:
        subject, conflicts = f"Merge {branch_base.base[:12]} into {state.ticket.branch}", len(branch_base.conflicts)
        return [subject, f"This resolves {counted(conflicts, 'conflict')}."] if conflicts else [subject]
    return [f"Repair: {title}", "The branch had changed since its delivery, and did not pass the gate as it was."]


def _message(state: TicketState, head: str) -> str:
    paragraphs = _subject_and_body(state)
    if witnesses := state.change.proved.proof.witnesses if state.change.proved else ():
        lines = [f"  {test}" for test in witnesses[:_WITNESSES_LISTED]]
        if len(witnesses) > _WITNESSES_LISTED:
            lines.append(f"  and {len(witnesses) - _WITNESSES_LISTED} more")
        # The proof is against the base, which is not the parent of a commit on top of the branch.
        branch_base = state.delivery.branch_base
        what = "this branch" if branch_base and branch_base.tip in branch_base.parents else "this change"
        paragraphs.append("\n".join([f"Fails without {what} and passes with it:", *lines]))
    trailers = [f"Ticket: {state.ticket.id}"]
    for job, name in state.repairs.authors.items():
        trailers.append(f"Scarsd-{job.title()}: {state.history.workers[name].record.model.id}")
    trailers += [f"Scarsd-Critic: {review.model} ({review.verdict.verdict})" for review in state.verdicts]
    for each in state.sign_offs:
        if isinstance(each, SignedOff):
            identity = "asserted" if each.identity == "asserted" else "signed"
            trailers.append(f"Scarsd-Approved: {each.person} ({identity})")
    trailers += [f"Scarsd-Waived: {condition}" for condition in GateStatus(state).waived]
    prose = _ENDS_A_MESSAGE.sub(" ", inert("\n\n".join(paragraphs)))
    return printable("\n\n".join([prose, "\n".join([*trailers, f"Scarsd-Head: {head}"])]))
