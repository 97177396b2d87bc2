"""One reopening of a delivered ticket: the feedback, Triage's decisions on it, and the delivery that followed."""

from dataclasses import dataclass

from scarsd.contracts.feedback import Feedback
from scarsd.contracts.results import Decision, Finding
from scarsd.contracts.text import clipped
from scarsd.ledger.entries import Delivered, Item

_PROBLEM_LIMIT = 7_000


@dataclass
class Reopening:
    feedback: tuple[Feedback, ...]  # A rebase has none.
    decisions: tuple[Decision, ...] = ()
    """One for each piece of feedback, in order, once Triage has answered."""
    faulted_tree: str | None = None
    """The tree against which feedback was accepted. Handing it in again repairs nothing."""
    delivery: Delivered | None = None
    was_resumed_by_a_person: bool = False

    @property
    def awaits_triage(self) -> bool:
        return bool(self.feedback) and not self.decisions

    @property
    def is_from_outside(self) -> bool:
        return any(each.outside_id for each in self.feedback)

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(_item(f"F{number}", each) for number, each in enumerate(self.feedback, 1))

    @property
    def answers(self) -> list[tuple[Feedback, Decision]]:
        return list(zip(self.feedback, self.decisions, strict=False))

    @property
    def accepted(self) -> list[tuple[Feedback, Decision]]:
        return [(feedback, decision) for feedback, decision in self.answers if decision.action == "accept"]


def _item(number: str, feedback: Feedback) -> Item:
    """Present feedback to Triage as a note, which it may turn down, unlike a critic's blocker."""
    finding = Finding(
        pillar="verification" if feedback.kind == "check" else "reviewer_defense",
        severity="note",
        path=feedback.path or "",
        line=feedback.line,
        problem=clipped(feedback.text, _PROBLEM_LIMIT),
    )
    return Item(id=number, finding=finding, feedback=feedback)
