"""Freeing disk space. Only what can be made again is ever removed."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scarsd.storage.locks import try_lock
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import remove
from scarsd.workspace.sandbox.installations import evict


@dataclass
class CleanupResult:
    removed: int = 0
    busy: int = 0
    bytes: int = 0


def remove_idle_checkouts(repo: Repository) -> CleanupResult:
    """Delete the checkouts that no job or test run is using. Whatever mattered in them is in a commit already."""
    # The first release kept its checkouts one folder up.
    return _remove_idle_slots(repo.state.checkouts, repo.state.checkouts.parent)


def _remove_idle_slots(*pools: Path) -> CleanupResult:
    result = CleanupResult()
    for slot in sorted(path for pool in pools for path in pool.glob("*") if path.name.isdigit()):
        # The lock's file stays, or two processes could each lock a file of this name.
        if lock := try_lock(slot.with_suffix(".lock")):
            with lock:
                result.bytes += _size(slot)
                remove(slot)
            result.removed += 1
        else:
            result.busy += 1
    return result


def shrink_caches(repo: Repository) -> int:
    """Return the bytes freed. The latest `tests.setup` environment stays, since making it again takes the network."""
    setups, build = repo.state.cache / "setups", repo.state.cache / "build"
    before = _size(repo.state.cache.parent)
    for unused in set(repo.state.cache.parent.glob("*")) - {repo.state.cache}:  # The first release's caches.
        remove(unused)
    _remove_idle_slots(repo.state.turns)
    if setups.exists():
        evict(setups, keep=1)
    if build.exists() and (lock := try_lock(build.with_suffix(".lock"))):
        with lock:
            # Renamed first, so that half of it is never taken for the whole.
            remove(unfinished := build.with_suffix(".unfinished"))
            remove(build.rename(unfinished))
    return max(before - _size(repo.state.cache.parent), 0)


def _size(top: Path) -> int:
    total = 0
    for folder, _, files in os.walk(top):
        for name in files:
            with suppress(OSError):
                total += Path(folder, name).lstat().st_blocks * 512
    return total
