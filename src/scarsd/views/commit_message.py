"""Writes a delivered commit's message: the fixer's words, then the witnesses and the trailers."""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from scarsd.contracts.text import counted, printable
from scarsd.ledger.entries.statements import SignedOff
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.trackers.inert import only_visible, visibly_inert

_WITNESSES_LISTED = 10
# Git takes such a line for the start of a patch, or for its scissors, and finds no trailer below it.
_ENDS_A_MESSAGE = re.compile(r"^(?=---|diff -|Index: |# -+ >8)", re.MULTILINE)
# A model may not speak for a person or for scarsd, nor turn off CI.
_RESERVED = re.compile(r"^[ \t]*(?:[\w-]+-by|cc|scarsd-[\w-]+|ticket|skip-checks)[ \t]*:.*\n?", re.I | re.MULTILINE)
_TRAILER = re.compile(r"[A-Za-z][\w-]*: \S.*")


class Words(NamedTuple):
    subject: str
    paragraphs: Sequence[str] = ()
    trailers: Sequence[str] = ()


def fixers_words(message: str | None) -> Words | None:
    """Take a fixer's message apart. Trailers such as `Changelog: fixed` count only in a message's last paragraph."""
    subject, _, body = only_visible(message or "").strip().partition("\n")
    paragraphs = [each.rstrip() for each in re.split(r"\n\s*\n", _RESERVED.sub("", body).strip("\n")) if each.strip()]
    has_trailers = paragraphs and all(map(_TRAILER.fullmatch, paragraphs[-1].split("\n")))
    trailers = paragraphs.pop().split("\n") if has_trailers else []
    return Words(subject.strip(), paragraphs, trailers) if subject else None


def commit_message(state: TicketState, head: str, sign_off: Sequence[str]) -> str:
    words = fixers_words(state.delivery.message) or _own_words(state)
    paragraphs = [words.subject, *map(_wrapped, words.paragraphs), *_witnesses(state)]
    prose = _ENDS_A_MESSAGE.sub(" ", visibly_inert("\n\n".join(paragraphs)))
    trailers = [*map(visibly_inert, words.trailers), *_trailers(state), f"Scarsd-Head: {head}", *sign_off]
    return printable("\n\n".join([prose, "\n".join(trailers)]))


def _wrapped(paragraph: str) -> str:
    """Wrap a paragraph that is one line of prose. Any other was laid out on purpose."""
    if "\n" in paragraph or paragraph[0].isspace() or "`" in paragraph:
        return paragraph
    return textwrap.fill(paragraph, 72, break_long_words=False, break_on_hyphens=False)


def _own_words(state: TicketState) -> Words:
    """Describe a commit for which no fixer wrote a message."""
    branch_base, title = state.delivery.branch_base, state.ticket.title
    if branch_base is None or not state.delivery.adds_to_branch:
        return Words(title)
    if state.delivery.reopening and (accepted := state.delivery.reopening.accepted):
        points = []
        for feedback, _ in accepted:
            text = textwrap.shorten(feedback.text, 300, placeholder=" ...")
            point = f"- {feedback.place}: {text}" if feedback.place else f"- {text}"
            points.append(textwrap.fill(point, 72, subsequent_indent="  "))
        return Words(f"Address feedback: {title}", ["\n".join(points)])
    if len(branch_base.parents) > 1:
        subject, conflicts = f"Merge {branch_base.base[:12]} into {state.ticket.branch}", len(branch_base.conflicts)
        return Words(subject, [f"This resolves {counted(conflicts, 'conflict')}."] if conflicts else [])
    why = "The branch had changed since its delivery, and did not pass the gate as it was."
    return Words(f"Repair: {title}", [why])


def _witnesses(state: TicketState) -> list[str]:
    if not (witnesses := state.change.proved.proof.witnesses if state.change.proved else ()):
        return []
    lines = [f"  {test}" for test in witnesses[:_WITNESSES_LISTED]]
    if len(witnesses) > _WITNESSES_LISTED:
        lines.append(f"  and {len(witnesses) - _WITNESSES_LISTED} more")
    # The proof is against the base, which is not the parent of a commit on top of the branch.
    what = "this branch" if state.delivery.adds_to_branch else "this change"
    return ["\n".join([f"Fails without {what} and passes with it:", *lines])]


def _trailers(state: TicketState) -> list[str]:
    trailers = [f"Ticket: {state.ticket.id}"]
    for job, name in state.repairs.authors.items():
        trailers.append(f"Scarsd-{job.title()}: {state.history.workers[name].record.model.id}")
    trailers += [f"Scarsd-Critic: {review.model} ({review.verdict.verdict})" for review in state.verdicts]
    for each in state.sign_offs:
        if isinstance(each, SignedOff):
            identity = "asserted" if each.identity == "asserted" else "signed"
            trailers.append(f"Scarsd-Approved: {each.person} ({identity})")
    return trailers + [f"Scarsd-Waived: {condition}" for condition in GateStatus(state).waived]
