"""`status --watch`: one row a ticket, redrawn as the ledger grows."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from scarsd.cli.terminal.screen import STATUS_STYLES, hang, plain
from scarsd.contracts.transcript import Usage
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.storage.locks import is_held
from scarsd.views.outcome import situation
from scarsd.views.summary import URGENCY, Summary, summarize
from scarsd.views.text import one_line, spend
from scarsd.workspace.git.repository import Repository

_TICK_S = 0.5


class Board:
    """The unfinished tickets, and those that finish while it is watched."""

    def __init__(self, repo: Repository, ledger: Ledger, only: str | None = None) -> None:
        self._repo, self._ledger, self._only = repo, ledger, only
        self._mark = 0
        self._journals = {only: Journal(ledger, only)} if only else {}
        self._summaries: dict[str, Summary] = {}
        self._served = False

    def watch(self, console: Console) -> None:
        """Until interrupted. Where the output is no terminal, a row is printed whenever its status changes."""
        if not console.is_interactive:
            while True:
                for ticket in self.refresh():
                    hang(console, "", self._row(self._summaries[ticket], 0))
                time.sleep(_TICK_S)
        with Live(console=console, auto_refresh=False) as live:
            while True:
                self.refresh()
                live.update(self.frame(console.width, console.height - 1), refresh=True)
                time.sleep(_TICK_S)

    def refresh(self) -> list[str]:
        """Returns the tickets whose status has changed."""
        moved, self._mark = self._ledger.moved_since(self._mark)
        for ticket in () if self._only else sorted(set(filter(moved.get, moved)) - self._journals.keys()):
            with suppress(UnusableRecord):  # Plain `status` reports it.
                self._journals[ticket] = Journal(self._ledger, ticket)
        self._served = is_held(self._repo.state.daemon_lock)
        changed = []
        for ticket, journal in self._journals.items():
            earlier = self._summaries.get(ticket)
            # With no new entry, a ticket that has work to do can still spend, and gain or lose its driver.
            if journal.refresh() or earlier is None or (earlier.case and not earlier.question):
                self._summaries[ticket] = summarize(self._repo, journal.state)
                changed += [ticket] * (earlier is None or earlier.status != self._summaries[ticket].status)
        return changed

    def frame(self, width: int, height: int) -> Text:
        rows = list(self._rows(max(height - 3, 1)))
        for row in rows:
            row.truncate(width, overflow="ellipsis")
        return Text("\n").join(rows)

    def _rows(self, room: int) -> Iterator[Text]:
        summaries = sorted(self._summaries.values(), key=self._place)
        counts = Counter(summary.status for summary in summaries)
        tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or "No ticket is open"
        total = spend(sum((summary.spent for summary in summaries), Usage()))
        yield Text.assemble((tally, "bold"), (f"  {total}  {'daemon up' if self._served else 'no daemon'}", "dim"))
        yield Text()
        width = max((len(summary.ticket) for summary in summaries[:room]), default=0)
        yield from (self._row(summary, width) for summary in summaries[:room])
        if len(summaries) > room:
            yield Text(f"and {len(summaries) - room} more", "dim")

    def _place(self, summary: Summary) -> tuple[int, bool, tuple[int, float]]:
        state = self._journals[summary.ticket].state
        return URGENCY.get(summary.status, len(URGENCY)), not state.history.running, state.rank

    def _row(self, summary: Summary, width: int) -> Text:
        doing = one_line(situation(summary, self._journals[summary.ticket].state))
        status = (f"  {summary.status:<9}  ", STATUS_STYLES[summary.status])
        return Text.assemble(plain(summary.ticket.ljust(width), "bold"), status, doing)
