"""Playing back a ticket's flight recorders, in the order in which their workers started."""

import time

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.nodes import relaying
from scarsd.cli.terminal.recorders import print_line
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.transcript import End
from scarsd.ledger.entries import Failed
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.workers import Worker
from scarsd.storage.locks import is_held
from scarsd.storage.transcripts import Follower
from scarsd.views.summary import status_of
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.2


class Playback:
    def __init__(self, console: Console, repo: Repository, journal: Journal, role: str | None) -> None:
        self._console, self._repo, self._journal, self._role = console, repo, journal, role
        self._followers: dict[str, Follower] = {}
        self._ended: set[str] = set()
        self._speaking: str | None = None

    def play(self, *, follow: bool) -> None:
        with relaying(self._repo, [self._journal.state] if follow else []) as is_relaying:
            while follow and (self._is_moving() or is_relaying()):
                self._print_news()
                time.sleep(_TICK_S)
                self._journal.refresh()
        # The run may have written its last entries between the last look at the ledger and the look at its lock.
        self._journal.refresh()
        self._print_news()
        state = self._journal.state
        if not self._followers:
            hang(self._console, "", f"{state.ticket.id} has had no {self._role or 'worker'} yet.")
        if follow:
            self._console.print()
            hang(self._console, "", f"{state.ticket.id} is {status_of(self._repo, state)}.", "bold")

    def _is_moving(self) -> bool:
        """A critic goes on after its run has ended, and is worth following to its verdict."""
        state = self._journal.state
        locks = (self._repo.state.worker(worker.record.id).lock for worker in state.history.running)
        return status_of(self._repo, state) == "running" or any(map(is_held, locks))

    def _print_news(self) -> None:
        for name, worker in self._journal.state.history.workers.items():
            if name in self._ended or self._role not in (None, worker.record.job.role):
                continue
            if name not in self._followers:
                self._followers[name] = Follower(self._repo.state.worker(name).transcript)
                self._introduce(worker)
            for line in self._followers[name].new_lines():
                self._introduce(worker)
                print_line(self._console, line)
                if isinstance(line, End):
                    self._ended.add(name)
            if isinstance(worker.ending, Failed) and name not in self._ended:
                self._introduce(worker)
                hang(self._console, "", f"{worker.ending.outcome}: {worker.ending.reason}", "red")
                self._ended.add(name)

    def _introduce(self, worker: Worker) -> None:
        """Name the worker whenever the speaker changes, as it does while critics work side by side."""
        record = worker.record
        if record.id == self._speaking:
            return
        if self._speaking:
            self._console.print()
        self._speaking = record.id
        name = (f" {record.job.role}: {record.job} ", "bold reverse")
        hang(self._console, "──", Text.assemble(name, plain(f" {record.model.id} "), plain(record.id, "dim")))
