"""Runs workers and test suites on whichever nodes listen on the fleet's queue."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Fleet, Role
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.execution.concurrency import beside
from scarsd.execution.executor import Capacity, Executor, Handle
from scarsd.execution.fleet.dispatcher import Dispatcher
from scarsd.execution.fleet.runs import Runs
from scarsd.execution.fleet.server import open_server
from scarsd.execution.fleet.workers import AttemptLocks, NewRemoteWorker, RemoteWorker, StoppableRemoteWorker
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.git.repository import Repository

_LAST_SWEEP_S = 5


class FleetExecutor:
    def __init__(self, dispatcher: Dispatcher, local: Executor) -> None:
        self._dispatcher, self._local, self._locks = dispatcher, local, AttemptLocks()
        self._runs = Runs(dispatcher, self._locks)

    async def ready(self) -> None:
        await trio.lowlevel.checkpoint()

    @asynccontextmanager
    async def room(self, ticket: TicketState, workers: int) -> AsyncIterator[Capacity]:
        """Grant all that is asked, since attempts wait in Temporal's queue."""
        yield Capacity(workers)

    async def start(self, record: Record) -> None:
        if not self._began_here(record):
            await NewRemoteWorker(self._dispatcher, self._locks, record).start()

    def attach(self, record: Record) -> Handle:
        if self._began_here(record):
            return self._local.attach(record)
        handle = RemoteWorker if record.job.role is Role.CRITIC else StoppableRemoteWorker
        return handle(self._dispatcher, self._locks, record)

    async def run_suite(self, order: SuiteOrder) -> SuiteRun:
        return await self._runs.suite(order)

    async def run_stage(self, order: StageOrder) -> StageRun:
        return await self._runs.stage(order)

    def _began_here(self, record: Record) -> bool:
        """Whether it started before a fleet was set up. Running it again on a node would get around a critic."""
        files = self._dispatcher.repo.state.worker(record.id)
        return not files.dispatch.exists() and (files.process.exists() or files.transcript.exists())


@asynccontextmanager
async def fleet_executor(
    repo: Repository, fleet: Fleet, local: Executor, notify: Callable[[str], None]
) -> AsyncIterator[Executor]:
    if (repo.state.fleet / "home").exists():
        raise SetupError(
            "This clone is a node's, and would write over its own workers' files. Run tickets from another clone, "
            f"or end the node and remove {repo.state.fleet}."
        )
    async with open_server(repo, fleet) as server:
        dispatcher = Dispatcher(repo, fleet, server, notify)
        await dispatcher.remote.check_access(dispatcher.origin)
        try:
            async with server.running_workflows(), beside(dispatcher.delete_spent_refs):
                yield FleetExecutor(dispatcher, local)
        finally:
            with trio.move_on_after(_LAST_SWEEP_S, shield=True):
                await dispatcher.sweep()
