"""Opens the ledger for the use cases that work on tickets which already exist."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.trackers.lookup import id_for, require_same_ticket
from scarsd.workspace.git.repository import Repository


def find_journal(repo: Repository, ledger: Ledger, folder: Path, name: str) -> Journal:
    """Map a name to its ticket's journal. An id always means the ticket that has it, whatever files exist."""
    journal = Journal(ledger, id_for(repo, folder, name))
    if journal.links and name != journal.ticket:
        require_same_ticket(repo, folder, name, journal.state.ticket)
    return journal


@contextmanager
def read_journal(folder: Path, name: str) -> Iterator[tuple[Repository, Journal]]:
    """Open the journal of a ticket that has been run. A repository without a ledger is left without one."""
    repo = Repository.discover(folder)
    if not repo.state.ledger.exists():
        ticket = id_for(repo, folder, name)
        raise SetupError(f"{ticket} has not been run here, nor has any other ticket. Start it with `scarsd run`.")
    with closing(Ledger(repo.state.ledger)) as ledger:
        journal = find_journal(repo, ledger, folder, name)
        if not journal.links:
            raise SetupError(f"{journal.ticket} has not been run here. `scarsd status` lists the tickets that have.")
        yield repo, journal


@contextmanager
def watch_ledger(folder: Path) -> Iterator[tuple[Repository, Ledger]]:
    """Open the ledger for a live view. The view may start before the first ticket does, so this creates the ledger."""
    repo = Repository.discover(folder)
    with closing(Ledger(repo.state.ledger)) as ledger:
        yield repo, ledger
