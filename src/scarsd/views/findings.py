"""Every finding of a critic, with what became of it."""

from dataclasses import dataclass

from scarsd.contracts.results import Decision, Finding
from scarsd.ledger.entries import RecordedVerdict
from scarsd.ledger.state.ticket import TicketState


@dataclass(frozen=True)
class FindingOutcome:
    finding: Finding
    tree: str
    by: str
    current: bool
    """Whether it is about the latest candidate, and so whether its line means anything there."""
    decision: Decision | None


def remarks(state: TicketState) -> list[FindingOutcome]:
    """In the order in which they came."""
    tree = state.change.candidate.tree if state.change.candidate else None
    decided = [
        (sorted_tree, *each)
        for sorted_tree, triaged in state.repairs.triage_results.items()
        for each in triaged.decided
    ]

    def remark(review: RecordedVerdict, finding: Finding) -> FindingOutcome:
        answers = (answer for on, item, answer in decided if (on, item.finding) == (review.tree, finding))
        return FindingOutcome(finding, review.tree, review.model, review.tree == tree, next(answers, None))

    return [remark(review, finding) for review in state.history.reviews for finding in review.verdict.findings]
