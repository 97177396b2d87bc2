"""Measuring a running command's memory, processes and disk, so that it can be ended at a limit.

The kernel's own limits do not serve. A control group takes rights that few users have. An rlimit makes one call fail,
which a suite reports as a failed test, and Go, Node and Java reserve far more address space than they use.
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Sandbox
from scarsd.workspace.sandbox.machine import MB, default_disk_mb, default_memory_mb, default_processes

_INTERVAL_S = 0.1
# Measuring a large command is slow, so the pause after it grows, up to a point.
_PAUSE_FACTOR, _LONGEST_PAUSE_S = 20, 1.0
_BLOCK = 512
_FIELD = re.compile(rb"^(Threads|RssAnon|RssShmem|VmSwap|Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)", re.MULTILINE)
_Fields = dict[bytes, int]


@dataclass(frozen=True)
class Footprint:
    """Where to read what a command is using at one moment."""

    processes: Sequence[Path] = ()
    """The folder of each in a /proc."""
    memory_mounts: Sequence[Path] = ()
    """Its own file systems that are kept in memory."""


class Limits:
    """The limits of one command. Make it just before the command starts. `folders` are on one file system."""

    def __init__(self, sandbox: Sandbox, folders: Sequence[Path]) -> None:
        self._sandbox = sandbox
        self._disk = _DiskLimit(sandbox.disk_mb, folders)
        self._known: set[Path] = set()
        self._due = time.monotonic() + _INTERVAL_S
        self.exceeded: str | None = None
        """The limit that it went over, as in `it used over 300 MB of memory (sandbox.memory_mb)`."""

    def is_exceeded(self, footprint: Callable[[], Footprint]) -> bool:
        """Measure the command if it is time to. Most commands have ended before the first time."""
        if time.monotonic() >= self._due:
            started = time.thread_time()
            self.exceeded = self._measure(footprint())
            pause = min(_PAUSE_FACTOR * (time.thread_time() - started), _LONGEST_PAUSE_S)
            self._due = time.monotonic() + max(_INTERVAL_S, pause)
        return self.exceeded is not None

    def finish(self) -> None:
        """Measure the files once more, since they outlast the command."""
        self.exceeded = self.exceeded or self._disk.exceeded(())

    def _measure(self, footprint: Footprint) -> str | None:
        most, threads, statuses = self._sandbox.processes or default_processes(), 0, {}
        for process in footprint.processes:
            statuses[process] = _fields(process / "status")
            threads += statuses[process].get(b"Threads", 0)
            if max(threads, len(footprint.processes)) > most:
                return f"it ran over {most:,} processes and threads at once (sandbox.processes)"
        # Until a new process has started its program, it can show all of its parent's memory as its own.
        settled = {process: status for process, status in statuses.items() if process in self._known}
        for process in statuses.keys() - self._known:
            # Commands that are each within the limit can still fill the machine. The kernel then ends one of them.
            with suppress(OSError):
                (process / "oom_score_adj").write_bytes(b"1000")
        self._known = set(statuses)
        return self._memory_exceeded(settled, footprint.memory_mounts) or self._disk.exceeded(footprint.processes)

    def _memory_exceeded(self, statuses: dict[Path, _Fields], mounts: Sequence[Path]) -> str | None:
        most = self._sandbox.memory_mb or default_memory_mb()
        in_files = sum(map(_used, mounts))
        # A status counts a page once for each process that shares it. The exact figure is much slower to get.
        if _memory(statuses.values(), in_files) > most * MB:
            exact = {process: status | _fields(process / "smaps_rollup") for process, status in statuses.items()}
            # One that ended meanwhile has left its share of the pages to the others.
            living = [fields for process, fields in exact.items() if _holds_memory(process)]
            if _memory(living, in_files) > most * MB:
                return f"it used over {most:,} MB of memory (sandbox.memory_mb)"
        return None


class _DiskLimit:
    """Adds up a command's files only when the disk has lost enough room for them to be over the limit."""

    def __init__(self, most_mb: int | None, folders: Sequence[Path]) -> None:
        self._folders, self._since = folders, time.time()
        self._place = folders[0].parent  # Without a sandbox, a command can delete the folders themselves.
        self._free = shutil.disk_usage(self._place).free
        self._most_mb = most_mb or default_disk_mb(self._free)
        self._at_most = 0

    def exceeded(self, processes: Sequence[Path]) -> str | None:
        before, self._free = self._free, shutil.disk_usage(self._place).free
        self._at_most += max(0, before - self._free)
        if self._at_most > self._most_mb * MB:
            self._at_most = self._written(processes)
        if self._at_most > self._most_mb * MB:
            return f"it wrote over {self._most_mb:,} MB to disk (sandbox.disk_mb)"
        return None

    def _written(self, processes: Sequence[Path]) -> int:
        device = self._place.stat().st_dev
        # pytest, for one, keeps a test's output in a file that has no name.
        unnamed = (each for each in _open_files(processes) if each.st_nlink == 0 and each.st_dev == device)
        files = chain(_files_under(self._folders), unnamed)
        return sum({each.st_ino: each.st_blocks * _BLOCK for each in files if each.st_ctime >= self._since}.values())


def describe_limits(sandbox: Sandbox, folder: Path) -> list[str]:
    """Say what each limit is on this machine, and how it is enforced. `folder` is on the checkouts' disk."""
    watched = f"measured every {_INTERVAL_S:g} s"
    memory = f"{sandbox.memory_mb or default_memory_mb():,} MB, {watched}"
    processes = f"{sandbox.processes or default_processes():,} with their threads, {watched}"
    if not _has_proc():
        memory = processes = "not limited, since this system has no /proc"
    disk_mb = sandbox.disk_mb or default_disk_mb(shutil.disk_usage(folder).free)
    return [
        f"memory: {memory}",
        f"processes: {processes}",
        f"disk: {disk_mb:,} MB in its checkout, home and temporary folder, {watched} and when it ends",
        "a command that goes over one is killed, with all that it started",
    ]


def require_enforceable(sandbox: Sandbox) -> None:
    for key in ("memory_mb", "processes"):
        if getattr(sandbox, key) and not _has_proc():
            raise SetupError(f"sandbox.{key} cannot be enforced, since this system has no /proc. Remove it.")


def _has_proc() -> bool:
    return _holds_memory(Path("/proc/self"))


def _holds_memory(process: Path) -> bool:
    return b"RssAnon" in _fields(process / "status")


def _fields(file: Path) -> _Fields:
    try:
        return {name: int(number) for name, number in _FIELD.findall(file.read_bytes())}
    except OSError:
        return {}


def _memory(processes: Iterable[_Fields], in_files: int) -> int:
    """Count the bytes that the kernel cannot drop, as it can a mapped file's. Exact figures are used where known."""
    own = shared = 0
    for fields in processes:
        own += fields.get(b"Pss_Anon", fields.get(b"RssAnon", 0)) + fields.get(b"SwapPss", fields.get(b"VmSwap", 0))
        shared += fields.get(b"Pss_Shmem", fields.get(b"RssShmem", 0))
    # Shared memory is often a file in /dev/shm, and must not count twice.
    return own * 1024 + max(shared * 1024, in_files)


def _used(mount: Path) -> int:
    try:
        return shutil.disk_usage(mount).used
    except OSError:
        return 0


def _files_under(folders: Iterable[Path]) -> Iterator[os.stat_result]:
    """Unlike `untrusted.walk`, this changes nothing and expects files to vanish, as the command is still running."""
    pending = list(set(map(str, folders)))
    while pending:
        for entry in _entries(pending.pop()):
            with suppress(OSError):
                yield entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)


def _open_files(processes: Iterable[Path]) -> Iterator[os.stat_result]:
    for process in processes:
        for entry in _entries(str(process / "fd")):
            with suppress(OSError):
                yield entry.stat()


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
