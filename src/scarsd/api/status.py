"""Where tickets stand: one ticket, the inbox, or a board that keeps up with the ledger."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scarsd.api.journals import find_journal, read_journal, watch_ledger
from scarsd.contracts.settings import Fleet
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.ledger.switch import has_work
from scarsd.ledger.watch import Watcher
from scarsd.storage.locks import is_held
from scarsd.views.outcome import TicketReport, describe
from scarsd.views.summary import URGENCY, Summary, summarize
from scarsd.workspace.git.repository import Repository

_FINISHED_SHOWN = 10


@dataclass(frozen=True)
class TicketView:
    summary: Summary
    state: TicketState


@dataclass(frozen=True)
class Inbox:
    tickets: tuple[TicketView, ...] = ()
    has_older: bool = False
    polling_error: str = ""
    """Why the daemon cannot read the tracker, which must not look like having no work."""
    unusable: tuple[UnusableRecord, ...] = ()
    """These are returned and not raised, so that one damaged record does not hide the others."""


def status(folder: Path, ticket: str) -> TicketView:
    with read_journal(folder, ticket) as (repo, journal):
        return _view(repo, journal.state)


def full_status(folder: Path, ticket: str) -> tuple[TicketReport, Fleet | None]:
    """Return all that a person is shown of a ticket, and its fleet if it still has work for one."""
    with read_journal(folder, ticket) as (repo, journal):
        fleet = journal.state.settings.fleet
        return describe(repo, journal.state), fleet if fleet.place and has_work(journal.state) else None


def _view(repo: Repository, state: TicketState) -> TicketView:
    return TicketView(summarize(repo, state), state)


def inbox(folder: Path, *, everything: bool = False) -> Inbox:
    """List the open tickets and the latest finished ones, with those that need a person first."""
    repo, polling_error = Repository.discover(folder), ""
    with suppress(OSError):
        polling_error = repo.state.polling.read_text() if is_held(repo.state.daemon_lock) else ""
    if not repo.state.ledger.exists():
        return Inbox(polling_error=polling_error)
    tickets, unusable = [], []
    with closing(Ledger(repo.state.ledger)) as ledger:
        finished = ledger.tickets(live=False, limit=-1 if everything else _FINISHED_SHOWN + 1)
        shown = finished if everything else finished[:_FINISHED_SHOWN]
        for ticket in ledger.tickets(live=True) + shown:
            try:
                tickets.append(_view(repo, Journal(ledger, ticket).state))
            except UnusableRecord as error:
                unusable.append(error)
    return Inbox(tuple(sorted(tickets, key=_urgency)), len(shown) < len(finished), polling_error, tuple(unusable))


def _urgency(view: TicketView) -> int:
    summary = view.summary
    needs_person = summary.service_error or (summary.pull_request and summary.pull_request.needs_person)
    return URGENCY.get("waiting" if needs_person else summary.status, len(URGENCY))


class Board:
    """Follows the unfinished tickets, and keeps those that finish while it is open."""

    def __init__(self, repo: Repository, watcher: Watcher) -> None:
        self._repo, self._watcher = repo, watcher
        self._views: dict[str, TicketView] = {}

    @property
    def has_daemon(self) -> bool:
        return is_held(self._repo.state.daemon_lock)

    @property
    def tickets(self) -> list[TicketView]:
        """Those that need a person come first, and then those with a worker running."""

        def order(view: TicketView) -> tuple[int, bool, tuple[int, float]]:
            return URGENCY.get(view.summary.status, len(URGENCY)), not view.state.history.running, view.state.rank

        return sorted(self._views.values(), key=order)

    def poll(self) -> list[TicketView]:
        """Bring the board up to date, and return the tickets whose status has changed."""
        # With no new entry, a ticket that has work to do can still spend, and gain or lose its driver.
        stale = {name: each.state for name, each in self._views.items() if _can_go_on(each.summary)}
        stale |= {journal.ticket: journal.state for journal in self._watcher.poll()}
        stale |= {name: each.state for name, each in self._watcher.journals.items() if name not in self._views}
        changed = []
        for name in sorted(stale):
            earlier, self._views[name] = self._views.get(name), _view(self._repo, stale[name])
            if earlier is None or earlier.summary.status != self._views[name].summary.status:
                changed.append(self._views[name])
        return changed


def _can_go_on(summary: Summary) -> bool:
    return summary.case is not None and summary.question is None


@contextmanager
def watch_board(folder: Path, ticket: str | None = None) -> Iterator[Board]:
    with watch_ledger(folder) as (repo, ledger):
        yield Board(repo, Watcher(ledger, only=[find_journal(repo, ledger, folder, ticket).ticket] if ticket else []))
