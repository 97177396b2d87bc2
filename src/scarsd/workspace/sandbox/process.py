"""Watching one process: its output, its deadline and its end."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from scarsd.contracts.text import printable
from scarsd.storage.locks import try_lock
from scarsd.workspace.sandbox.limits import Footprint, Limits

_CANCEL_CHECK_S = 0.05
_CHUNK = 1 << 16
# The most that a pipe can hold. More than that comes from a process that escaped.
_LARGEST_PIPE = 1 << 20


class Cancelled(Exception):
    """The caller no longer wants the command's result."""


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    kill: Callable[[], None]
    """Kills it, and all that it started."""
    footprint: Callable[[], Footprint]


class CapturedOutput:
    """The head and tail of a stream, in bounded memory."""

    def __init__(self, limit: int, listener: Callable[[bytes], None] | None = None) -> None:
        self._limit, self._listener = limit, listener
        self._size = 0
        self._tail = bytearray()
        self.head = bytearray()

    def add(self, chunk: bytes) -> None:
        if self._listener:
            self._listener(chunk)
        self._size += len(chunk)
        self.head += chunk[: self._limit - len(self.head)]
        self._tail += chunk
        del self._tail[: max(0, len(self._tail) - self._limit // 2)]

    def text(self) -> str:
        content = self.head
        if self._size > self._limit:
            half = len(self._tail)
            content = self.head[:half] + f"\n[{self._size - 2 * half:,} bytes cut]\n".encode() + self._tail
        return content.decode(errors="replace").replace("\0", "\ufffd")


def last_lines(output: str) -> list[str]:
    """Return the end of a command's output, indented for an error message."""
    return [f"    {line[:200]}" for line in printable(output).strip().splitlines()[-15:]]


def wait_for_lock(lock: Path, cancel: threading.Event | None) -> BinaryIO:
    # Polled, because a thread that is blocked in flock cannot be cancelled.
    cancel = cancel or threading.Event()
    while (held := try_lock(lock)) is None:
        if cancel.wait(0.02):
            raise Cancelled
    return held


def watch(
    running: Running, output: CapturedOutput, timeout_s: float, cancel: threading.Event | None, limits: Limits | None
) -> int | None:
    """Collect output until the process exits, and return its status, or None at the deadline or a limit.

    All that it started is always killed.
    """
    process = running.process
    assert process.stdout is not None
    pipe = process.stdout.fileno()
    try:
        exited = _collect(running, pipe, output, time.monotonic() + timeout_s, cancel, limits)
    finally:
        running.kill()
    os.set_blocking(pipe, False)
    output.add(process.stdout.read(_LARGEST_PIPE) or b"")
    status = process.wait()
    if not exited:
        return None
    return status if status >= 0 else 128 - status


def _collect(
    running: Running,
    pipe: int,
    output: CapturedOutput,
    deadline: float,
    cancel: threading.Event | None,
    limits: Limits | None,
) -> bool:
    # The end of output is no sign of exit, since a child may hold the pipe. A thread turns the exit into an event.
    exited, alive = os.pipe()

    def wait() -> None:
        running.process.wait()
        os.close(alive)

    try:
        threading.Thread(target=wait, daemon=True).start()
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            selector.register(exited, selectors.EVENT_READ)
            while (left := deadline - time.monotonic()) > 0:
                if cancel is not None and cancel.is_set():
                    raise Cancelled
                if limits is not None and limits.is_exceeded(running.footprint):
                    break
                for key, _ in selector.select(min(left, _CANCEL_CHECK_S)):
                    if key.fd == exited:
                        return True
                    if chunk := os.read(pipe, _CHUNK):
                        output.add(chunk)
                    else:
                        selector.unregister(pipe)
        return False
    finally:
        os.close(exited)
