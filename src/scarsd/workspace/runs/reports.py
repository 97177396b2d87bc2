"""Collecting what a run of the suite wrote. The candidate's code could have put anything there."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from scarsd.workspace.git.globs import matcher, under
from scarsd.workspace.git.untrusted import LONGEST_PATH, walk
from scarsd.workspace.runners import REPORT_LIMIT, ReportError
from scarsd.workspace.runners.base import Raw


class Reports:
    """Finds a run's reports. Make it before the run, so that an older or a committed report is never read."""

    def __init__(self, junit: Path, checkout: Path, globs: Sequence[str], folder: str = "") -> None:
        self._folder = f"{folder}/" if folder else ""
        self._junit, self._checkout, self._globs = junit, checkout, globs
        self._stale = self._matching()

    def collect(self, exit_code: int) -> list[Raw]:
        fresh = sorted(path for path, stamp in self._matching().items() if self._stale.get(path) != stamp)
        places = {"": self._junit} if os.path.lexists(self._junit) else {}
        places |= {path.removeprefix(self._folder): self._checkout / path for path in fresh}
        if not places:
            where = f" at {', '.join(self._globs)}" if self._globs else ""
            raise ReportError(f"exited with status {exit_code} and wrote no report{where}")
        found, room = [], REPORT_LIMIT
        for origin, path in places.items():
            found.append(Raw(read_left_file(path, room), origin))
            room -= len(found[-1].content)
        return found

    def _matching(self) -> dict[str, tuple[int, int]]:
        if not self._globs:
            return {}
        is_report = matcher(under(self._folder, self._globs))
        files = walk(self._checkout, lambda folder: len(folder) < LONGEST_PATH and folder != ".git")
        reports = {path: entry.stat(follow_symlinks=False) for path, entry in files if is_report(path)}
        return {path: (status.st_ino, status.st_ctime_ns) for path, status in reports.items()}


def read_left_file(path: Path, room: int) -> bytes:
    """Read a report, but not through a link, which could lead to a user's file, nor from a pipe, which may not end."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise ReportError("left a link, folder or pipe in place of its report")
        if status.st_size > room:
            raise ReportError(f"wrote a report of over {REPORT_LIMIT // 2**20} MiB. Keep captured output out of it")
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(status.st_size)
    except OSError as error:
        raise ReportError(f"wrote a report that cannot be read ({error.strerror})") from None
