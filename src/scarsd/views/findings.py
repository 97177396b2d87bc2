"""Pairs each finding of a critic with what Triage decided about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from scarsd.contracts.results import Decision, Finding
from scarsd.ledger.state.ticket import TicketState


@dataclass(frozen=True)
class FindingOutcome:
    finding: Finding
    tree: str
    by: str
    current: bool
    """Whether it is about the latest candidate, and so whether its line means anything there."""
    decision: Decision | None


def finding_outcomes(state: TicketState) -> Iterator[FindingOutcome]:
    """Yield the findings on every version of the change, oldest first."""
    for review in state.history.reviews:
        triaged = state.repairs.triage_results.get(review.tree)
        decided = triaged.decided if triaged else ()
        for finding in review.verdict.findings:
            decision = next((decision for item, decision in decided if item.finding == finding), None)
            yield FindingOutcome(finding, review.tree, review.model, review.tree == state.change.tree, decision)
