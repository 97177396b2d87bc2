"""What workers said and did, read from their transcripts as these grow."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from scarsd.api.journals import read_journal, watch_ledger
from scarsd.api.nodes import mirror_transcripts
from scarsd.contracts.record import Record
from scarsd.contracts.transcript import End, Line
from scarsd.ledger.entries import Failed
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.watch import Watcher
from scarsd.storage.locks import is_held
from scarsd.storage.transcripts import Follower
from scarsd.views.summary import status_of
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.2


@dataclass(frozen=True)
class WorkerLine:
    record: Record
    line: Line | Failed | None
    """None introduces the worker. `Failed` is the ledger's ending for a worker whose transcript has none."""


@dataclass(frozen=True)
class TailNotice:
    text: str
    is_last: bool = False


class Tail:
    """Reads the transcripts of a watcher's tickets. It skips the workers that ended before `since`."""

    def __init__(self, repo: Repository, watcher: Watcher, role: str | None, since: float) -> None:
        self._repo, self._watcher, self._role, self._since = repo, watcher, role, since
        self._journals: dict[str, Journal] = dict(watcher.journals)
        self._followers: dict[str, Follower] = {}
        self._ended: set[str] = set()

    @property
    def has_workers(self) -> bool:
        return bool(self._followers or self._ended)

    def poll(self) -> Iterator[WorkerLine]:
        """Yield the lines that are new, by worker, in the order in which each ticket's workers started."""
        self._journals |= {journal.ticket: journal for journal in self._watcher.poll()}
        for ticket, journal in list(self._journals.items()):
            if ticket not in self._watcher.journals:  # It has finished, but a critic may still be running.
                journal.refresh()
                if not journal.state.history.running:
                    del self._journals[ticket]
            for name, worker in journal.state.history.workers.items():
                is_recent = worker.ended is None or worker.ended >= self._since
                if is_recent and name not in self._ended and self._role in (None, worker.record.job.role):
                    yield from self._new_lines(worker)

    def _new_lines(self, worker: Worker) -> Iterator[WorkerLine]:
        record, has_end = worker.record, False
        if record.id not in self._followers:
            self._followers[record.id] = Follower(self._repo.state.worker(record.id).transcript)
            yield WorkerLine(record, None)
        for line in self._followers[record.id].new_lines():
            has_end = has_end or isinstance(line, End)
            yield WorkerLine(record, line)
        if isinstance(worker.ending, Failed) and not has_end:
            yield WorkerLine(record, worker.ending)
        if has_end or worker.ending:
            self._ended.add(record.id)
            del self._followers[record.id]


def tail(
    folder: Path,
    ticket: str | None = None,
    *,
    role: str | None = None,
    follow: bool = False,
    notify: Callable[[str], None] = lambda _: None,
) -> Generator[WorkerLine | TailNotice, None, None]:
    """Yield the lines of all of a ticket's workers or, with no ticket, of those that are running now.

    `follow` goes on until the ticket stops or, with no ticket, until the caller closes the generator.
    """
    if ticket is None:
        with watch_ledger(folder) as (repo, ledger):
            reader = Tail(repo, watcher := Watcher(ledger), role, since=time.time())
            yield from reader.poll()
            if not reader.has_workers:
                advice = "Waiting for one to start." if follow else "Name a ticket to see its earlier workers."
                yield TailNotice(f"No {role or 'worker'} is running. {advice}")
            with mirror_transcripts(repo, [each.state for each in watcher.journals.values() if follow], notify):
                while follow:
                    time.sleep(_TICK_S)
                    yield from reader.poll()
        return
    with read_journal(folder, ticket) as (repo, found):
        reader = Tail(repo, watcher := Watcher(found.ledger, only=[found.ticket]), role, since=0)
        journal = watcher.journals[found.ticket]
        yield from reader.poll()
        with mirror_transcripts(repo, [journal.state] if follow else [], notify) as is_mirroring:
            while follow and (_is_active(repo, journal.state) or is_mirroring()):
                time.sleep(_TICK_S)
                yield from reader.poll()
        # The run may have written its last entries between the last poll and the check of its lock.
        yield from reader.poll()
        if not reader.has_workers:
            yield TailNotice(f"{journal.ticket} has had no {role or 'worker'} yet.")
        if follow:
            yield TailNotice(f"{journal.ticket} is {status_of(repo, journal.state)}.", is_last=True)


def _is_active(repo: Repository, state: TicketState) -> bool:
    """A critic goes on after its run has ended, and is worth following to its verdict."""
    locks = (repo.state.worker(worker.record.id).lock for worker in state.history.running)
    return status_of(repo, state) == "running" or any(map(is_held, locks))
