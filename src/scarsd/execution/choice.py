"""The one place where an executor is chosen. Without a fleet, Temporal's SDK is never imported."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Fleet
from scarsd.contracts.text import printable
from scarsd.execution.executor import Executor
from scarsd.execution.local import local_executor
from scarsd.execution.zygote import Zygote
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
    async with local_executor(repo, zygote or Zygote(repo.state.log, repo.root)) as local:
        if fleet.place is None:
            yield local
            return
        require_sdk()
        from scarsd.execution.fleet.executor import fleet_executor

        async with fleet_executor(repo, fleet, local, tell) as executor:
            yield executor


def require_sdk() -> None:
    if find_spec("temporalio") is None:
        raise SetupError(
            "The settings have a [fleet], which needs Temporal's SDK. "
            "Install scarsd with its extra, as scarsd[fleet], or remove the section."
        )
