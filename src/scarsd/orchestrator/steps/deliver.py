"""Making the branch: record the intent, compare-and-swap the ref, record that it is done."""

import re
import textwrap

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted, printable
from scarsd.ledger.entries import Candidate, CaughtUp, Delivered, Footing, Intended, Passed
from scarsd.ledger.entries.statements import SignedOff
from scarsd.ledger.state.gate_status import Standing
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.steps.branch_base import caught_up
from scarsd.orchestrator.steps.context import Turn
from scarsd.orchestrator.steps.rejections import inherit_rejections
from scarsd.trackers.inert import inert

_WITNESSES_LISTED = 10
# Git takes such a line for the start of a patch, or for its scissors, and finds no trailer below it.
_ENDS_A_MESSAGE = re.compile(r"^(?=---|diff -|Index: |# -+ >8)", re.MULTILINE)


def deliver(turn: Turn, candidate: Candidate) -> None:
    """It never yields to the event loop, so a stop falls before it or after it."""
    state, repo = turn.state, turn.repo
    intent, footing, branch = state.delivery.intent, state.delivery.footing, state.ticket.branch
    tip = repo.resolve(f"refs/heads/{branch}")
    # After a crash, a person may have built on a delivery that is not yet recorded.
    if intent and tip and intent.commit != (footing and footing.tip) and repo.is_ancestor(intent.commit, tip):
        turn.journal.record(Delivered(branch=branch, commit=intent.commit, tree=intent.tree))
        return
    if footing and tip != footing.tip:
        turn.decide(CaughtUp(footing=caught_up(repo, state, footing)))
        return
    if intent is None:
        if inherit_rejections(turn):
            return
        if state.is_check:
            turn.decide(Passed(tree=candidate.tree))
            return
        commit = _commit(turn, candidate, footing)
        repo.keep(f"candidates/{commit}", commit)
        intent = Intended(commit=commit, tree=repo.tree_of(commit))
        turn.decide(intent)
    if tip == intent.commit or repo.swap_branch(branch, intent.commit, footing.tip if footing else None):
        turn.journal.record(Delivered(branch=branch, commit=intent.commit, tree=intent.tree))
    elif footing is None:
        raise branch_taken(branch)
    # Otherwise the branch moved at the last moment, and the next step catches up with it.


def _commit(turn: Turn, candidate: Candidate, footing: Footing | None) -> str:
    if footing and footing.parents == (footing.tip,) and turn.repo.tree_of(footing.tip) == candidate.tree:
        return footing.tip
    return turn.repo.commit(
        candidate.tree, footing.parents if footing else [turn.base], _message(turn.state, turn.head)
    )


def branch_taken(branch: str) -> SetupError:
    return SetupError(
        f"The branch {branch} exists already, and scarsd overwrites nothing. "
        f"Rename it with `git branch -m {branch} NEW-NAME`, then run again."
    )


def _story(state: TicketState) -> list[str]:
    """The subject and the reasons. A commit on top of the branch tells only what it adds."""
    footing, title = state.delivery.footing, state.ticket.title
    if footing is None or footing.tip not in footing.parents:
        summary = state.planning.plan.plan.summary if state.planning.plan else ""
        return [title, *(textwrap.fill(line, 72) for line in summary.splitlines() if line.strip())]
    if accepted := state.delivery.reopening.accepted if state.delivery.reopening else []:
        said = ((feedback.place, textwrap.shorten(feedback.text, 300, placeholder=" ...")) for feedback, _ in accepted)
        points = (
            textwrap.fill(f"- {place}{': ' * bool(place)}{text}", 72, subsequent_indent="  ") for place, text in said
        )
        return [f"Address feedback: {title}", "\n".join(points)]
    if len(footing.parents) > 1:
        resolved = [f"This resolves {counted(len(footing.conflicts), 'conflict')}."] if footing.conflicts else []
        return [f"Merge {footing.base[:12]} into {state.ticket.branch}", *resolved]
    return [f"Repair: {title}", "The branch had changed since its delivery, and did not pass the gate as it was."]


def _message(state: TicketState, head: str) -> str:
    paragraphs = _story(state)
    if witnesses := state.change.proved.proof.witnesses if state.change.proved else ():
        lines = [f"  {test}" for test in witnesses[:_WITNESSES_LISTED]]
        if len(witnesses) > _WITNESSES_LISTED:
            lines.append(f"  and {len(witnesses) - _WITNESSES_LISTED} more")
        # The proof is against the base, which is not the parent of a commit on top of the branch.
        what = (
            "this branch"
            if state.delivery.footing and state.delivery.footing.tip in state.delivery.footing.parents
            else "this change"
        )
        paragraphs.append("\n".join([f"Fails without {what} and passes with it:", *lines]))
    trailers = [f"Ticket: {state.ticket.id}"]
    trailers += [
        f"Scarsd-{job.title()}: {state.history.workers[name].record.model.id}"
        for job, name in state.repairs.authors.items()
    ]
    trailers += [f"Scarsd-Critic: {review.model} ({review.verdict.verdict})" for review in state.verdicts]
    trailers += [
        f"Scarsd-Approved: {word.person} ({'asserted' if word.identity == 'asserted' else 'signed'})"
        for word in state.sign_offs
        if isinstance(word, SignedOff)
    ]
    trailers += [f"Scarsd-Waived: {condition}" for condition in Standing(state).waived]
    prose = _ENDS_A_MESSAGE.sub(" ", inert("\n\n".join(paragraphs)))
    return printable("\n\n".join([prose, "\n".join([*trailers, f"Scarsd-Head: {head}"])]))
