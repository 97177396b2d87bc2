"""The command line, with a kill laid in wait at one ledger append.

    python doomed.py VICTIM KIND OCCURRENCE before|after DELAY ZYGOTE_IN ZYGOTE_OUT ARGUMENTS...

It borrows the tests' zygote, which holds no state, because importing litellm for each point would triple the time.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil

from scarsd.api import run as running
from scarsd.cli import main
from scarsd.contracts.record import Process
from scarsd.execution.zygote import Zygote
from scarsd.ledger.store import Ledger
from scarsd.storage.locks import is_held
from scarsd.storage.state_dir import WorkerDir


class Borrowed(Zygote):
    def spawn(self):
        self._warm = True
        return self.pipes

    def close(self):
        pass


def living_workers(root):
    folders = [WorkerDir(path.parent) for path in root.glob(".git/scarsd/workers/*/process.json")]
    return [Process.model_validate_json(each.process.read_bytes()).pid for each in folders if is_held(each.lock)]


def strike(victim):
    doomed = living_workers(Path.cwd()) if victim == "everything" else []
    for pid in [*doomed, os.getpid()] if victim == "everything" else ():
        with suppress(psutil.NoSuchProcess):
            doomed += [child.pid for child in psutil.Process(pid).children(recursive=True)]
    for pid in [*doomed, os.getpid()]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def lie_in_wait(victim, kind, occurrence, moment, delay):
    append, seen, marker = Ledger.append, [], Path.home() / "due"

    def at(now, is_due):
        if is_due and now == moment:
            marker.touch()  # A worker is killed by the test, which can catch it in the middle of a call.
            if victim != "worker":
                threading.Timer(delay, strike, [victim]).start() if delay else strike(victim)

    def fated_append(ledger, links, **options):
        if victim != "worker" and marker.exists():
            strike(victim)  # A delayed kill comes before the next append at the latest.
        earlier = seen.count(kind)
        seen.extend({link.entry.body.kind for link in links})
        is_due = earlier < occurrence <= seen.count(kind)
        at("before", is_due)
        append(ledger, links, **options)
        at("after", is_due)

    Ledger.append = fated_append


if __name__ == "__main__":
    victim, kind, occurrence, moment, delay, zygote_in, zygote_out, *sys.argv[1:] = sys.argv[1:]
    Borrowed.pipes = SimpleNamespace(
        stdin=os.fdopen(int(zygote_in), "wb", 0), stdout=os.fdopen(int(zygote_out), "rb", 0)
    )
    running.Zygote = Borrowed
    lie_in_wait(victim, kind, int(occurrence), moment, float(delay))
    main()
