"""A ticket's entries in the ledger."""

from pathlib import Path

from scarsd.api.journals import read_journal
from scarsd.ledger.store import Link


def log(folder: Path, ticket: str) -> tuple[Link, ...]:
    with read_journal(folder, ticket) as (_, journal):
        return tuple(journal.links)
