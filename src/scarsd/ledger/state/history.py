"""The part of a ticket's state that is never reset, not even by `run --fresh`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from scarsd.contracts.results import Verdict
from scarsd.contracts.transcript import Usage
from scarsd.ledger.entries import Ending, RecordedVerdict, Responded
from scarsd.ledger.entries.statements import Objected, SignedOff, Submitted
from scarsd.ledger.state.workers import Worker


@dataclass
class History:
    """Money stays spent, and what a critic or a person said about a tree stays with that tree."""

    workers: dict[str, Worker] = field(default_factory=dict)
    reviews: list[RecordedVerdict] = field(default_factory=list)
    sign_offs: dict[tuple[str, str], SignedOff | Objected] = field(default_factory=dict)
    """The latest sign-off or objection, by tree and person."""
    submissions: list[tuple[float, Submitted]] = field(default_factory=list)
    """Evidence from outside, with the time at which it came."""

    @property
    def running(self) -> list[Worker]:
        """The workers whose ending is not in the ledger yet."""
        return [worker for worker in self.workers.values() if worker.ending is None]

    @property
    def spent(self) -> Usage:
        return sum((worker.ending.usage for worker in self.workers.values() if worker.ending), Usage())

    def end_worker(self, ending: Ending, at: float) -> Worker:
        """Record how a worker ended, and its verdict if it gave one."""
        worker = self.workers[ending.worker]
        worker.ending, worker.ended = ending, at
        if isinstance(ending, Responded) and isinstance(ending.result, Verdict):
            review = RecordedVerdict(
                ticket=worker.record.ticket,
                worker=worker.record.id,
                model=worker.record.model.id,
                tree=worker.record.tree,
                against=worker.against,
                tolerated=worker.tolerated,
                verdict=ending.result,
            )
            self.reviews.append(review)
        return worker

    def inherit(self, reviews: Iterable[RecordedVerdict]) -> None:
        """Add the verdicts that other tickets got on the same tree."""
        self.reviews += [review for review in reviews if review not in self.reviews]
