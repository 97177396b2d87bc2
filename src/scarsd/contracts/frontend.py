"""How code that has no terminal gives notices to its caller, and is asked by it to stop."""

import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager

WORKER_VARIABLE = "SCARSD_WORKER"
"""Set in a worker's environment. The stop hook does nothing there, since scarsd proves a worker's change itself."""

Notify = Callable[[str], None]
StopRequests = Callable[[], AbstractContextManager[AsyncIterator[int]]]
"""Opens a stream of requests to stop, as signal numbers. It is open only while work can be stopped cleanly."""


def ignore(notice: str) -> None:
    """Drop a notice, for a caller that wants none."""


def stop_signals() -> list[signal.Signals]:
    """Return the signals that ask for a clean stop."""
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # Listening for a hangup would undo `nohup`.
        return [signal.SIGINT, signal.SIGTERM]
    return [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
