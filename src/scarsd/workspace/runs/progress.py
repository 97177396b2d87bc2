"""Counting a suite's tests while it runs, for any process to show. The count is an estimate, and decides nothing."""

import os
import re
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from scarsd.contracts.base import Frozen
from scarsd.contracts.suite import SuiteOrder
from scarsd.storage.state_dir import StateDir

_TICK_S = 0.5
# A process that was killed leaves its file behind.
_STALE_S = 10
_LONGEST_LINE = 10_000
_BYTES_A_TICK = 1 << 22
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_COLLECTED = re.compile(rb"(?:collected |Found |\d+ workers \[)(\d{1,9}) (?:items?\]?|test\(s\)\.)$")
# Pytest and unittest print a mark for each test, and Vitest a line for each file.
_MARKS = re.compile(rb"(?:\S+\.\w+ )?([.FEsxX]+)(?: +\[[ \d%/]+\])?$")
_FILE = re.compile(rb" \S+ +\S+ +\((\d{1,9}) tests?\b")
_ONE_TEST = re.compile(
    rb"[^\s:]+::.* (?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b"  # pytest -v
    rb"|\[gw\d+\] "  # The same, with xdist.
    rb"|.* \.\.\. (?:ok|FAIL|ERROR|ignored|skipped)"  # Cargo, and unittest -v
    rb'|\{"Time":"[^"]*","Action":"(?:pass|fail|skip)","Package":"[^"]*","Test"'  # Go
    rb'|\{"file":(?!.*"group":true).*"status":"'  # scarsd's JavaScript reporters
    rb"|\s*(?:not )?ok \d"  # TAP
)


class RunProgress(Frozen):
    ticket: str
    square: str
    started: float
    done: int
    total: int | None


class OutputCounter:
    """Counts the tests in one stream of a runner's output, which arrives in pieces."""

    def __init__(self) -> None:
        self.size = 0
        self.total: int | None = None
        self._in_whole_lines = 0
        self._last_line = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        *lines, rest = _COLOUR.sub(b"", self._last_line + chunk).split(b"\n")
        self._last_line = rest[:_LONGEST_LINE]
        for line in lines:
            self._in_whole_lines += _tests_in(line[:_LONGEST_LINE])
            if self.total is None and (collected := _COLLECTED.match(line)):
                self.total = int(collected[1])

    @property
    def done(self) -> int:
        return self._in_whole_lines + _tests_in(self._last_line)


def _tests_in(line: bytes) -> int:
    if marks := _MARKS.match(line):
        return len(marks[1])
    if file := _FILE.match(line):
        return int(file[1])
    return 1 if _ONE_TEST.match(line) else 0


@contextmanager
def publishing_progress(state: StateDir, order: SuiteOrder, report: Path) -> Iterator[Callable[[bytes], None]]:
    """Keep a file up to date for `runs_under_way` during the block, which gives the run's output to what is yielded."""
    file, started, ended = state.running / uuid.uuid4().hex, time.time(), threading.Event()
    printed = OutputCounter()
    written: defaultdict[Path, OutputCounter] = defaultdict(OutputCounter)

    def publish() -> None:
        while not ended.wait(_TICK_S):
            # Some runners write as they go, to the report or to a draft beside it.
            for path in report.parent.glob(f"{report.name}*"):
                with suppress(OSError):
                    written[path].add(_read_from(path, written[path].size))
            done = max(each.done for each in (printed, *written.values()))
            total = printed.total if done <= (printed.total or 0) else None
            progress = RunProgress(ticket=order.ticket, square=order.square, started=started, done=done, total=total)
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.with_suffix(".new").write_text(progress.model_dump_json())
                file.with_suffix(".new").replace(file)

    thread = threading.Thread(target=publish, daemon=True)
    thread.start()
    try:
        yield printed.add
    finally:
        ended.set()
        thread.join()
        file.unlink(missing_ok=True)


def _read_from(path: Path, offset: int) -> bytes:
    """The code under test may have put a link or a pipe there. Either raises OSError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.pread(descriptor, _BYTES_A_TICK, offset)
    finally:
        os.close(descriptor)


def runs_under_way(state: StateDir) -> list[RunProgress]:
    found = []
    for file in state.running.glob("*"):
        with suppress(OSError, ValueError):
            if time.time() - file.stat().st_mtime > _STALE_S:
                file.unlink()
            elif not file.suffix:
                found.append(RunProgress.model_validate_json(file.read_bytes()))
    return sorted(found, key=lambda each: (each.square, each.started))
