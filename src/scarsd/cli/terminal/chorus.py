"""Every ticket's flight recorders at once, each line labelled with its ticket and role."""

import itertools
import time
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.nodes import relaying
from scarsd.cli.terminal.recorders import print_line
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.settings import Role
from scarsd.contracts.transcript import End
from scarsd.ledger.entries import Failed
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.storage.transcripts import Follower
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.2
_TICKET_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "bright_cyan", "bright_magenta", "bright_green")
_ROLE_COLOURS = {Role.ARCHAEOLOGIST: "yellow", Role.TDD: "green", Role.CRITIC: "red", Role.TRIAGE: "blue"}


class Chorus:
    """Plays the workers that are running when it begins, from their first lines, and all that start later."""

    def __init__(self, console: Console, repo: Repository, ledger: Ledger, role: str | None) -> None:
        self._console, self._repo, self._ledger, self._role = console, repo, ledger, role
        self._began = time.time()
        self._mark = 0
        self._journals: dict[str, Journal] = {}
        self._followers: dict[str, Follower] = {}
        self._ended: set[str] = set()
        self._palette = itertools.cycle(_TICKET_COLOURS)
        self._colours: dict[str, str] = {}

    def play(self, *, follow: bool) -> None:
        self.print_news()
        if not self._colours:
            advice = "Waiting for one to start." if follow else "Name a ticket to see its earlier workers."
            hang(self._console, "", f"No {self._role or 'worker'} is running. {advice}", "dim")
        with relaying(self._repo, [journal.state for journal in self._journals.values() if follow]):
            while follow:
                time.sleep(_TICK_S)
                self.print_news()

    def print_news(self) -> None:
        moved, self._mark = self._ledger.moved_since(self._mark)
        for ticket in filter(moved.get, moved):
            with suppress(UnusableRecord):  # `status` reports it. It must not silence the others.
                self._journals[ticket] = self._journals.get(ticket) or Journal(self._ledger, ticket)
        for ticket, journal in list(self._journals.items()):
            journal.refresh()
            for name, worker in journal.state.history.workers.items():
                is_recent = worker.ended is None or worker.ended >= self._began
                if is_recent and name not in self._ended and self._role in (None, worker.record.job.role):
                    self._play(worker)
            if journal.state.delivery.end and not journal.state.history.running:
                del self._journals[ticket]

    def _play(self, worker: Worker) -> None:
        record, label = worker.record, self._label(worker)
        if record.id not in self._followers:
            self._followers[record.id] = Follower(self._repo.state.worker(record.id).transcript)
            hang(self._console, "", f"{record.job} job, on {record.model.id}", "bold", label=label)
        lines = list(self._followers[record.id].new_lines())
        for line in lines:
            print_line(self._console, line, label)
        said_so = any(isinstance(line, End) for line in lines)
        if isinstance(worker.ending, Failed) and not said_so:
            hang(self._console, "", f"{worker.ending.outcome}: {worker.ending.reason}", "red", label=label)
        if said_so or worker.ending:
            self._ended.add(record.id)
            del self._followers[record.id]

    def _label(self, worker: Worker) -> Text:
        ticket, role = worker.record.ticket, worker.record.job.role
        if ticket not in self._colours:
            self._colours[ticket] = next(self._palette)
        name = plain(ticket.ljust(max(map(len, self._colours))), f"bold {self._colours[ticket]}")
        return Text.assemble(name, " ", (f"{role:<13}", _ROLE_COLOURS[role]), (" │ ", "dim"))
