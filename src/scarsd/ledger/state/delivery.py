"""The part of a ticket's state that says how it ended, and how it was reopened after a delivery."""

from dataclasses import dataclass, field

from scarsd.contracts.base import digest
from scarsd.ledger.entries import BranchBase, Closed, Delivered, DeliveryPrepared, Passed
from scarsd.ledger.state.reopenings import Reopening
from scarsd.ledger.state.repairs import TriageResult


@dataclass
class DeliveryState:
    intent: DeliveryPrepared | None = None
    """The commit to deliver. It is recorded before the branch moves."""
    end: Delivered | Passed | Closed | None = None
    deliveries: list[Delivered] = field(default_factory=list)
    own_commits: set[str] = field(default_factory=set)
    """The commits that scarsd made for the branch."""
    reopenings: list[Reopening] = field(default_factory=list)
    branch_base: BranchBase | None = None
    amendments: list[str] = field(default_factory=list)
    """Each new base, and the digest of each piece of accepted feedback. Any of them calls for a new review."""
    whole_message: str | None = None
    """The fixer's commit message for the whole change. It serves again after a rebase."""
    added_message: str | None = None
    """The fixer's commit message for what has been added since the last delivery."""

    @property
    def adds_to_branch(self) -> bool:
        """Whether the next commit goes on top of the branch, and so describes only what it adds."""
        return self.branch_base is not None and self.branch_base.tip in self.branch_base.parents

    @property
    def message(self) -> str | None:
        """What the fixer wrote for the next commit."""
        return self.added_message if self.adds_to_branch else self.whole_message

    def set_message(self, message: str | None) -> None:
        if self.adds_to_branch:
            self.added_message = message
        else:
            self.whole_message = message

    @property
    def reopening(self) -> Reopening | None:
        """The latest reopening, whether or not it has been delivered."""
        return self.reopenings[-1] if self.reopenings else None

    @property
    def awaits_triage(self) -> bool:
        """Whether the ticket was reopened with feedback that Triage has not answered yet."""
        return self.reopening is not None and self.reopening.awaits_triage

    @property
    def feedback_rounds(self) -> int:
        """How often feedback from the forge has gone to Triage."""
        return sum(each.is_from_outside for each in self.reopenings)

    @property
    def repairs_pushed(self) -> int:
        """How often feedback from the forge has led to a repair that was delivered."""
        return sum(1 for each in self.reopenings if each.is_from_outside and each.accepted and each.delivery)

    def answer_feedback(self, result: TriageResult, tree: str) -> None:
        """Record what Triage made of the feedback that reopened the ticket."""
        reopening = self.reopenings[-1]
        reopening.decisions = tuple(decision for _, decision in result.decided)
        if reopening.accepted:
            reopening.faulted_tree = tree
            self.amendments += [digest(feedback.text) for feedback, _ in reopening.accepted]

    def prepare(self, intent: DeliveryPrepared) -> None:
        self.intent = intent
        is_existing_tip = self.branch_base is not None and self.branch_base.tip == intent.commit
        if not is_existing_tip:
            self.own_commits.add(intent.commit)

    def deliver(self, delivered: Delivered) -> None:
        self.end = delivered
        self.deliveries.append(delivered)
        self.added_message = None
        if self.reopening:
            self.reopening.delivery = delivered
