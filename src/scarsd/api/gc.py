"""Frees disk space. Only what can be made again is removed."""

from dataclasses import dataclass
from pathlib import Path

from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.cleanup import remove_idle_checkouts, shrink_caches


@dataclass(frozen=True)
class FreedSpace:
    checkouts: int
    checkouts_in_use: int
    checkout_bytes: int
    cache_bytes: int


def gc(folder: Path) -> FreedSpace:
    repo = Repository.discover(folder)
    checkouts = remove_idle_checkouts(repo)
    return FreedSpace(checkouts.removed, checkouts.busy, checkouts.bytes, shrink_caches(repo))
