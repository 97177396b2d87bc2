"""Each model's record in each role, from the ledger's attestations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing

from rich.console import Console

from scarsd.cli.terminal.columns import print_columns
from scarsd.cli.terminal.screen import hang
from scarsd.contracts.base import Frozen
from scarsd.contracts.intervals import wilson
from scarsd.contracts.settings import Role
from scarsd.contracts.text import counted, listed
from scarsd.contracts.transcript import Usage
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.views.text import dollars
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


def read_records(repo: Repository) -> TrackRecords:
    if not repo.state.ledger.exists():
        return TrackRecords(tickets=0, records=(), damaged=())
    played: dict[tuple[Role, str], list[Worker]] = defaultdict(list)
    damaged = []
    with closing(Ledger(repo.state.ledger)) as ledger:
        tickets = ledger.tickets(live=True) + ledger.tickets(live=False)
        for ticket in tickets:
            try:
                workers = Journal(ledger, ticket).state.history.workers.values()
            except UnusableRecord:
                damaged.append(ticket)
                continue
            # Being stopped says nothing of a model.
            for worker in workers:
                if worker.outcome not in (None, "stopped") and not worker.was_cut_short:
                    played[worker.record.job.role, worker.record.model.id].append(worker)
    order = sorted(played, key=lambda key: (list(Role).index(key[0]), -len(played[key]), key[1]))
    records = tuple(_record(role, model, played[role, model]) for role, model in order)
    return TrackRecords(tickets=len(tickets) - len(damaged), records=records, damaged=tuple(damaged))


def print_records(console: Console, found: TrackRecords) -> None:
    if found.records:
        headings = ("role", "model", "jobs", "sound", "95% interval", "pending", "declined", "failed", "cost a job")
        print_columns(console, headings, [_cells(record) for record in found.records])
        console.print()
        note = (
            "Work is sound if it needed no repair and was not overturned. Where intervals overlap much, wait for more."
        )
        hang(console, "", f"From {counted(found.tickets, 'ticket')}. {note}", "dim")
    else:
        hang(console, "", "No model has finished a job here yet. `scarsd battery` compares critics without a ticket.")
    if found.damaged:
        hang(console, "", f"Left out as damaged: {listed(found.damaged)}. `scarsd verify TICKET` says why.", "red")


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


def _cells(record: TrackRecord) -> list[str]:
    usd = record.spent.usd
    return [
        record.role,
        record.model,
        f"{record.jobs:,}",
        f"{record.sound:,} of {record.sound + record.flagged:,}",
        f"{record.interval[0]:.0%} to {record.interval[1]:.0%}" if record.interval else "none yet",
        *(f"{count:,}" for count in (record.pending, record.declined, record.failed)),
        "unknown" if usd is None else dollars(usd / record.jobs),
    ]
