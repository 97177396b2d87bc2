"""Reports on tickets while they run. It reads only what is on disk, so it also follows another process's run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from scarsd.api.journals import watch_ledger
from scarsd.contracts.transcript import Call, Note, Usage
from scarsd.ledger import entries
from scarsd.ledger.next_step import Step
from scarsd.ledger.state.history import History
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.switch import ActivePromise, OpenRequest, switch
from scarsd.ledger.watch import Watcher
from scarsd.storage.transcripts import Follower
from scarsd.views.summary import node_of
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.progress import RunProgress, runs_under_way

__all__ = ["Activity", "ProgressEvent", "ProgressFeed", "RunProgress", "watch_progress"]

_BOOKKEEPING = (entries.Attested, entries.DeliveryPrepared, entries.Declared, entries.HandedOff, entries.Resumed)


@dataclass(frozen=True)
class ProgressEvent:
    ticket: str
    at: float
    speaker: str
    body: entries.Body


@dataclass
class Activity:
    """What a running worker did last, and what it has spent."""

    transcript: Follower
    node: str | None = None
    latest: Call | Note | None = None
    usage: Usage = field(default_factory=Usage)


class ProgressFeed:
    def __init__(self, repo: Repository, watcher: Watcher) -> None:
        self._repo, self._watcher = repo, watcher
        self._reported = {ticket: len(journal.links) for ticket, journal in watcher.journals.items()}
        self._activities: dict[str, Activity] = {}
        self._steps = {each.ticket: _step(each.state) for each in watcher.journals.values() if each.links}

    def running_workers(self) -> Iterator[ProgressEvent]:
        """Announce the workers that are running now, for a watcher who missed their start."""
        for ticket in self._steps:
            for worker in self._watcher.journals[ticket].state.history.running:
                yield ProgressEvent(ticket, time.time(), worker.record.job.role, entries.Assigned(record=worker.record))

    def poll(self) -> Iterator[ProgressEvent]:
        """Yield what has happened since the last poll, or since the feed was opened."""
        for journal in self._watcher.poll():
            ticket = journal.ticket
            for entry in (link.entry for link in journal.links[self._reported[ticket] :]):
                if not isinstance(entry.body, _BOOKKEEPING):
                    yield ProgressEvent(ticket, entry.at, _speaker(entry.body, journal.state.history), entry.body)
            self._reported[ticket], self._steps[ticket] = len(journal.links), _step(journal.state)

    def active_tickets(self) -> list[tuple[TicketState, Step]]:
        """Return the tickets that have work to do, each with its current step."""
        journals = self._watcher.journals.values()
        return [(journal.state, step) for journal in journals if (step := self._steps.get(journal.ticket))]

    def test_runs(self, ticket: str) -> list[RunProgress]:
        """Return how far each of the ticket's runs of the suite has got, if it runs on this machine."""
        return [run for run in runs_under_way(self._repo.state) if run.ticket == ticket]

    def activity(self, worker: Worker) -> Activity:
        transcript = self._repo.state.worker(worker.record.id).transcript
        activity = self._activities.setdefault(worker.record.id, Activity(Follower(transcript)))
        activity.node = node_of(self._repo, worker)
        for line in activity.transcript.new_lines():
            activity.usage = line.usage
            if isinstance(line, Call | Note):
                activity.latest = line
        return activity


@contextmanager
def watch_progress(folder: Path, tickets: Sequence[str]) -> Iterator[ProgressFeed]:
    """Follow the tickets with these ids, which need not have been opened yet."""
    with watch_ledger(folder) as (repo, ledger):
        yield ProgressFeed(repo, Watcher(ledger, only=tickets))


def _step(state: TicketState) -> Step | None:
    case = None if state.delivery.end else switch(state)
    return case.step if isinstance(case, ActivePromise | OpenRequest) else None


def _speaker(body: entries.Body, history: History) -> str:
    if isinstance(body, entries.Assigned):
        return body.record.job.role
    if isinstance(body, entries.Ending):
        return history.workers[body.worker].record.job.role
    return "scarsd"
