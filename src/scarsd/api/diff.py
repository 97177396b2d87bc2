"""A ticket's latest change."""

from pathlib import Path

from scarsd.api.journals import read_journal


def diff(folder: Path, ticket: str) -> tuple[str, str | None]:
    """Return the ticket's id and its patch, delivered or not. The patch is None if there is no change yet."""
    with read_journal(folder, ticket) as (repo, journal):
        candidate = journal.state.change.candidate
        return journal.ticket, repo.diff(journal.state.opened.base, candidate.commit) if candidate else None
