"""`scarsd hook`."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from scarsd.contracts.frontend import WORKER_VARIABLE, stop_signals


def hook() -> None:
    """Answer a coding agent's event, as its stop hook. `scarsd init --hook` sets it up."""
    event = sys.stdin.buffer.read() if sys.stdin and not sys.stdin.isatty() else b""
    if os.environ.get(WORKER_VARIABLE):
        print("{}")
        return
    from scarsd.hook.events import CUT_OFF, answer, not_checked

    reply = _in_child(lambda: json.dumps(answer(event)))
    print(reply or json.dumps(not_checked(CUT_OFF)))


def _in_child(work: Callable[[], str]) -> str:
    """Return the result of `work`, or nothing if it was interrupted.

    At its time limit, an agent may kill this process outright. The child outlives that, and stops the tests.
    """
    (lifeline, holder), (reader, writer) = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            os.close(holder)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Thread(target=_interrupt_at_end_of, args=[lifeline], daemon=True).start()
            with os.fdopen(writer, "w") as pipe:
                pipe.write(work())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(holder, "wb", buffering=0) as held, os.fdopen(reader) as pipe:
        for number in stop_signals():
            signal.signal(number, lambda *_: held.close())
        result = pipe.read()
        with suppress(ChildProcessError):  # The agent may have left SIGCHLD ignored.
            os.waitpid(child, 0)
    return result


def _interrupt_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
