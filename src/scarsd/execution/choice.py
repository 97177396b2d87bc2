"""The one place where an executor is chosen. Without a fleet, Temporal's SDK is never imported."""

import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Fleet
from scarsd.contracts.text import printable
from scarsd.execution.executor import Executor
from scarsd.execution.zygote import Zygote
from scarsd.orchestrator.session import TicketRun, local_executor
from scarsd.workspace.git.repository import Repository


def on_stderr(text: str) -> None:
    with suppress(OSError):  # The work goes on though its terminal is gone.
        print(printable(text), file=sys.stderr, flush=True)


@asynccontextmanager
async def open_executor(
    repo: Repository, fleet: Fleet, zygote: Zygote | None = None, tell: Callable[[str], None] = on_stderr
) -> AsyncIterator[Executor]:
    """A fleet that cannot be reached is refused here. `tell` hears why work waits."""
    repo.state.folder.mkdir(exist_ok=True)
    async with local_executor(repo, zygote or Zygote(repo.state.log)) as local:
        if fleet.place is None:
            yield local
            return
        require_sdk()
        from scarsd.execution.fleet.executor import fleet_executor

        async with fleet_executor(repo, fleet, local, tell) as executor:
            yield executor


def fleet_for(ticket_runs: Sequence[TicketRun]) -> Fleet:
    """From the settings that go in the ledger, so that a branch under `check` cannot choose who judges it."""
    fleets = [ticket_run.body.config.settings.fleet for ticket_run in ticket_runs if ticket_run.body]
    # A finished ticket needs no fleet, unless a critic of its own is still out.
    states = (ticket_run.journal.state for ticket_run in ticket_runs if ticket_run.journal.links)
    return next(iter([*fleets, *(state.settings.fleet for state in states if state.history.running)]), Fleet())


def require_sdk() -> None:
    if find_spec("temporalio") is None:
        raise SetupError(
            "The settings have a [fleet], which needs Temporal's SDK. "
            "Install scarsd with its extra, as scarsd[fleet], or remove the section."
        )
