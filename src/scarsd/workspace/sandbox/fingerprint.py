"""A cheap digest of what a test run uses from outside git, so that installing a package ends a cached result."""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from scarsd.contracts.base import digest
from scarsd.contracts.settings import Environment
from scarsd.workspace.runners.command_line import mentions

# Of each shared folder, nearest its top first. Package managers leave their mark well within this many.
_ENTRIES = 2_000
_CACHES = frozenset({"__pycache__", ".cache", ".vite"})


def fingerprint(root: Path, environment: Environment) -> str:
    shared = [
        root / Path(path).expanduser() for path in (*(environment.sandbox.share or ()), *environment.sandbox.read)
    ]
    folders = [Path(folder) for folder in environment.path.split(os.pathsep) if folder.startswith("/")]
    words = sorted(
        word for word in mentions(f"{environment.tests.command}\n{environment.tests.setup}") if "/" not in word
    )
    programs = [Path(found) for word in words if (found := shutil.which(word, path=environment.path))]
    facts = [_stamp(path) for path in programs]
    # Not each folder's time, which moves when a cache appears in it. A program that is replaced gets a new inode.
    facts += (f"{entry.name} {entry.inode()}" for folder in folders for entry in _entries(folder))
    for path in shared:
        facts += islice(_walk(path), _ENTRIES)
    for prefix in dict.fromkeys((*shared, *(folder.parent for folder in folders))):
        for packages in sorted(prefix.glob("lib/python*/*-packages")):
            facts += (entry.name for entry in _entries(packages))
    return digest(ascii(facts))


def _walk(top: Path) -> Iterator[str]:
    # Every test run asks for this, and making a `Path` of each entry would take most of the time.
    if not top.is_dir():
        yield _stamp(top)
    waiting = deque([str(top)])
    while waiting:
        for entry in _entries(waiting.popleft()):
            # A folder's own time is left out: it moves whenever a cache appears in it.
            if entry.is_dir(follow_symlinks=False):
                waiting.append(entry.path)
                yield entry.path
            else:
                yield _stamp(entry)


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name not in _CACHES), key=lambda entry: entry.name)
    except OSError:
        return []


def _stamp(path: Path | os.DirEntry[str]) -> str:
    try:
        status = path.stat()
    except OSError:
        return f"{os.fspath(path)} absent"
    return f"{os.fspath(path)} {status.st_size} {status.st_mtime_ns}"
