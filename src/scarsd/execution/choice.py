"""Chooses between running work here and on a fleet. Without a fleet, Temporal's SDK is never imported."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.settings import Fleet
from scarsd.execution.executor import Executor
from scarsd.execution.local import local_executor
from scarsd.execution.zygote import Zygote
from scarsd.workspace.git.repository import Repository


@asynccontextmanager
async def open_executor(
    repo: Repository, fleet: Fleet, zygote: Zygote | None = None, notify: Notify = ignore
) -> AsyncIterator[Executor]:
    """Open the fleet's executor, or the local one. An unreachable fleet is refused. `notify` is told why work waits."""
    repo.state.folder.mkdir(exist_ok=True)
    async with local_executor(repo, zygote or Zygote(repo.state.log, repo.root)) as local:
        if fleet.place is None:
            yield local
            return
        require_sdk()
        from scarsd.execution.fleet.executor import fleet_executor

        async with fleet_executor(repo, fleet, local, notify) as executor:
            yield executor


def require_sdk() -> None:
    if find_spec("temporalio") is None:
        raise SetupError(
            "The settings have a [fleet], which needs Temporal's SDK. "
            "Install scarsd with its extra, as scarsd[fleet], or remove the section."
        )
