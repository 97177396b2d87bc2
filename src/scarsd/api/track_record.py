"""Counts from the ledger how each model's jobs turned out, in each role."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from scarsd.contracts.base import Frozen
from scarsd.contracts.intervals import wilson
from scarsd.contracts.settings import Role
from scarsd.contracts.transcript import Usage
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.workspace.git.repository import Repository


class TrackRecord(Frozen):
    role: Role
    model: str
    jobs: int
    sound: int
    flagged: int
    pending: int  # Handed in, and not yet known to be either.
    declined: int
    failed: int
    interval: tuple[float, float] | None  # 95%, for the share of attested work that was sound.
    spent: Usage


class TrackRecords(Frozen):
    tickets: int
    records: tuple[TrackRecord, ...]
    damaged: tuple[str, ...]  # Tickets that are left out, because their record cannot be trusted.


def track_records(folder: Path) -> TrackRecords:
    repo = Repository.discover(folder)
    if not repo.state.ledger.exists():
        return TrackRecords(tickets=0, records=(), damaged=())
    jobs: dict[tuple[Role, str], list[Worker]] = defaultdict(list)
    damaged = []
    with closing(Ledger(repo.state.ledger)) as ledger:
        tickets = ledger.tickets(live=True) + ledger.tickets(live=False)
        for ticket in tickets:
            try:
                workers = Journal(ledger, ticket).state.history.workers.values()
            except UnusableRecord:
                damaged.append(ticket)
                continue
            # A job that was stopped says nothing about its model.
            for worker in workers:
                if worker.outcome not in (None, "stopped") and not worker.was_cut_short:
                    jobs[worker.record.job.role, worker.record.model.id].append(worker)
    order = sorted(jobs, key=lambda key: (list(Role).index(key[0]), -len(jobs[key]), key[1]))
    records = tuple(_record(role, model, jobs[role, model]) for role, model in order)
    return TrackRecords(tickets=len(tickets) - len(damaged), records=records, damaged=tuple(damaged))


def _record(role: Role, model: str, workers: Sequence[Worker]) -> TrackRecord:
    ended = Counter(worker.attestation or worker.commitment for worker in workers)
    attested = ended["sound"] + ended["flagged"]
    return TrackRecord(
        role=role,
        model=model,
        jobs=len(workers),
        sound=ended["sound"],
        flagged=ended["flagged"],
        pending=ended["fulfilled"],
        declined=ended["declined"],
        failed=ended["failed"] + ended["expired"] + ended["delegated"],
        interval=wilson(ended["sound"], attested) if attested else None,
        spent=sum((worker.ending.usage for worker in workers if worker.ending), Usage()),
    )
