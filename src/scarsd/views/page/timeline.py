"""Prepares the timeline: what happened when, and what it cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from scarsd.contracts.transcript import Usage
from scarsd.ledger.entries import Assigned, Attested, DeliveryPrepared, Ending, Entry, Opened, Reopened, Resumed
from scarsd.ledger.entries.acts import Act
from scarsd.ledger.state.history import History
from scarsd.views.narration import narrate


@dataclass(frozen=True)
class TimelineRow:
    who: str
    text: str
    kind: str
    """`worker`, `person`, `scarsd` or `trouble`."""
    start: float
    seconds: float
    model: str = ""
    usage: Usage | None = None
    flagged: bool = False


@dataclass(frozen=True)
class Timeline:
    rows: list[TimelineRow]
    seconds: float


def timeline(entries: Sequence[Entry], history: History) -> Timeline:
    """Place the entries in time. The clock stops during a wait for a person, which would otherwise dwarf the work."""
    gaps = (0 if _ends_a_wait(entry) else max(entry.at - last.at, 0) for last, entry in pairwise(entries))
    times = [0.0, *accumulate(gaps)]
    assigned: dict[str, float] = {}
    rows = []
    for entry, before, now in zip(entries, [0.0, *times], times, strict=False):
        body, text = entry.body, narrate(entry.body)
        if isinstance(body, Assigned):
            assigned[body.record.id] = now
            if history.workers[body.record.id].ending is None:
                rows.append(TimelineRow(body.record.job.role, text, "worker", now, 0))
        elif isinstance(body, Ending):
            worker, start = history.workers[body.worker], assigned[body.worker]
            record, flagged = worker.record, worker.attestation == "flagged"
            kind = "trouble" if body.act in (Act.FAILURE, Act.DECLINE) else "worker"
            role, model = record.job.role, record.model.id
            rows.append(TimelineRow(role, text, kind, start, now - start, model, body.usage, flagged))
        elif not isinstance(body, Attested | DeliveryPrepared):
            kind = "person" if entry.actor.startswith("person ") else "scarsd"
            rows.append(TimelineRow(entry.actor.removeprefix("person "), text, kind, before, now - before))
    return Timeline(rows, times[-1])


def _ends_a_wait(entry: Entry) -> bool:
    return entry.actor.startswith("person ") or isinstance(entry.body, Opened | Reopened | Resumed)
