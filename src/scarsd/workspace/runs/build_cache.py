"""A compiler's cache that outlasts a run, and that no code under test has ever been able to write to."""

import os
import shutil
import threading
from pathlib import Path

from scarsd.workspace.git.untrusted import remove
from scarsd.workspace.runners.command_line import filled
from scarsd.workspace.sandbox.process import wait_for_lock
from scarsd.workspace.sandbox.shell import Shell

_NAME = "build-cache"
_KEPT = 3
_WITHOUT_SETUP = "plain"


def copy_build_cache(
    store: Path, key: str, build: str, shell: Shell, timeout_s: float, cancel: threading.Event | None
) -> str:
    """Give a shell that has run nothing yet a copy of its own, and return the copy's path inside.

    `build` tops the cache up whenever `key` has changed. A candidate chooses what `tests.setup` installs, which could
    be the compiler, so a cache filled with one installation is never shared beside another.
    """
    setup = shell.setup_key or _WITHOUT_SETUP
    kept, copy, inside = store / f"{setup}-{key}", shell.exchange / _NAME, f"{shell.exchange_inside}/{_NAME}"
    with wait_for_lock(store.with_suffix(".lock"), cancel):
        earlier = list(store.glob(f"{setup}-*"))
        copy.mkdir()
        for latest in earlier or store.glob(f"{_WITHOUT_SETUP}-*"):
            shutil.copytree(latest, copy, symlinks=True, dirs_exist_ok=True)
        if kept.is_dir():
            os.utime(kept)
            return inside
        completed = shell.run_trusted(filled(build, "{cache}", [inside]), timeout_s, cancel)
        if completed.exit_code is not None and not (completed.obstacle or completed.over_limit):
            others = sorted(set(store.glob("*")) - set(earlier), key=os.path.getmtime, reverse=True)
            unfinished = store.with_suffix(".unfinished")
            for stale in (*earlier, *others[_KEPT - 1 :], unfinished):
                remove(stale)
            store.mkdir(exist_ok=True)
            os.utime(shutil.copytree(copy, unfinished, symlinks=True).rename(kept))
    return inside
