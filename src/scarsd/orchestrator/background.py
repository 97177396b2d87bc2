"""The driver that `run --detach` leaves behind when no daemon is up. It ends when its tickets have halted."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

import trio

from scarsd.contracts.frontend import stop_signals
from scarsd.contracts.text import printable
from scarsd.execution.choice import open_executor
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.session import Session
from scarsd.workspace.git.repository import Repository


def leave_to_background(repo: Repository, locks: Mapping[str, BinaryIO]) -> None:
    """Start the background driver. It inherits the locks, so that the tickets never look abandoned."""
    tickets = [f"{lock.fileno()}:{ticket}" for ticket, lock in locks.items()]
    with repo.state.log.open("ab") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *tickets],
            cwd=repo.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno() for lock in locks.values()],
            start_new_session=True,
        )
    for lock in locks.values():
        lock.close()


def _log(notice: str) -> None:
    with suppress(OSError):  # The work goes on though the disk under the log is full.
        print(printable(notice), file=sys.stderr, flush=True)


async def _drive(arguments: list[str]) -> None:
    repo = Repository.discover(Path.cwd())
    passed = dict(argument.split(":", 1) for argument in arguments)
    with closing(Ledger(repo.state.ledger)) as ledger:
        journals = [Journal(ledger, ticket) for ticket in passed.values()]
        async with open_executor(repo, journals[0].state.settings.fleet, notify=_log) as executor:
            session = Session(repo, executor, lambda: trio.open_signal_receiver(*stop_signals()), _log)
            await session.inherit(journals, [os.fdopen(int(number), "ab") for number in passed])


if __name__ == "__main__":
    trio.run(_drive, sys.argv[1:])
