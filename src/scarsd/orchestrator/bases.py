"""Keeps the commits that a ticket is judged against, whatever happens to the branches that they were on."""

from scarsd.contracts.base import SetupError
from scarsd.ledger.entries import Opened
from scarsd.workspace.git.repository import Repository


def keep_base(repo: Repository, opened: Opened) -> None:
    """Hold the base and a check's target by refs. Each ticket has its own, so no two processes lock the same one."""
    for commit in {opened.base, opened.target or opened.base}:
        name = f"bases/{opened.ticket.id}-{commit}"
        if repo.resolve(f"refs/scarsd/{name}") is None:
            require_base(repo, opened)
            repo.keep(name, commit)


def require_base(repo: Repository, opened: Opened) -> None:
    """Refuse a ticket whose base is lost. Every file would seem to be missing, and every citation false."""
    if repo.resolve(opened.base) is None:
        name = opened.ticket.id
        raise SetupError(
            f"The base of {name}, {opened.base}, is no longer in this repository. "
            f"Fetch it from a clone that has it, or start over: scarsd run {name} --fresh"
        )
