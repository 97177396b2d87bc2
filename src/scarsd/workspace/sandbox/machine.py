"""How much of this machine one command may take, where the settings do not say."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MB = 2**20
_SHARE = 3 / 4
_CGROUPS = Path("/sys/fs/cgroup")


@cache
def default_memory_mb() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    allowed = [*_cgroup_limits("", "memory.max"), *_cgroup_limits("memory", "memory.limit_in_bytes")]
    return int(min([installed, *allowed]) * _SHARE / MB)


@cache
def default_processes() -> int:
    """Return enough for a thread pool in a process on every core, unless the system would run out first."""
    allowed = [
        *_numbers(Path("/proc/sys/kernel/pid_max"), Path("/proc/sys/kernel/threads-max")),
        *_cgroup_limits("", "pids.max"),
        *_cgroup_limits("pids", "pids.max"),
        resource.getrlimit(resource.RLIMIT_NPROC)[0],
    ]
    return min([max(4096, 256 * (os.cpu_count() or 1)), *(int(each * _SHARE) for each in allowed if each > 0)])


def default_disk_mb(free_bytes: int) -> int:
    return int(free_bytes * _SHARE / MB)


def _cgroup_limits(controller: str, name: str) -> Iterator[int]:
    """Yield a limit of scarsd's control group, such as a container's, and of those above. Version 2's is unnamed."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_bytes().splitlines():
            _, controllers, path = os.fsdecode(line).split(":", 2)
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from _numbers(*(_CGROUPS / controller / each / name for each in (group, *group.parents)))


def _numbers(*files: Path) -> Iterator[int]:
    for file in files:
        with suppress(OSError, ValueError):
            yield int(file.read_bytes())
