"""Lets an idle daemon wait for the ledger to grow at little cost."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.execution.concurrency import in_cancellable_thread
from scarsd.ledger.store import Ledger

LONGEST_S = 10


async def until_news(
    ledger: Path, mark: int, every_s: float, at_most_s: float = LONGEST_S, unless: Callable[[], bool] = bool
) -> None:
    """Wait until the ledger has an entry after `mark`. It polls in a thread, which wakes more cheaply than a task."""

    def wait(cancel: threading.Event) -> None:
        end = time.monotonic() + min(at_most_s, LONGEST_S)
        if cancel.wait(every_s):
            return
        # Whatever is wrong with the ledger, the caller meets it too, and reports it.
        with suppress(SetupError), closing(Ledger(ledger)) as own:
            while time.monotonic() < end and not (unless() or own.moved_since(mark)[0] or cancel.wait(every_s)):
                pass

    await in_cancellable_thread(wait)
