"""Runs workers and test suites on this machine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import psutil
import trio

from scarsd.contracts.record import Process, Record
from scarsd.contracts.settings import Role
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.execution.concurrency import in_cancellable_thread, in_thread
from scarsd.execution.executor import Capacity, Executor, Handle, WorkerExit
from scarsd.execution.zygote import Zygote
from scarsd.ledger.state.ticket import TicketState
from scarsd.storage.blobs import write_atomically
from scarsd.storage.dispatches import read_dispatch
from scarsd.storage.locks import is_held, wait_until_free
from scarsd.storage.log import logging_to
from scarsd.storage.state_dir import WorkerDir
from scarsd.storage.transcripts import file_digest, last_line
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.stage import run_stage
from scarsd.workspace.runs.suite import run_suite

_GRACE_S = 5
_BYTES_A_SUITE = 2 * 2**30


def suite_slots() -> int:
    """Return how many suites run at once: one more than there are cores, if each can have 2 GiB, and at least two.

    On two cores, a check's three whole runs take 1.5 times as long as one if they start together, and 2 if one waits.
    """
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    return max(2, min(cores + 1, psutil.virtual_memory().total // _BYTES_A_SUITE))


def worker_exit(files: WorkerDir) -> WorkerExit:
    """Read what a worker that has exited left on this disk, wherever it ran."""
    digest, last = file_digest(files.transcript), last_line(files.transcript)
    if dispatch := read_dispatch(files.dispatch):
        return WorkerExit(digest, last, dispatch.node, dispatch.absence)
    return WorkerExit(digest, last)


@dataclass(frozen=True)
class _Waitable:
    """A critic's handle, which has no way to stop it."""

    files: WorkerDir

    async def wait(self) -> WorkerExit:
        if is_held(self.files.lock):
            limiter = trio.CapacityLimiter(1)
            await trio.to_thread.run_sync(wait_until_free, self.files.lock, abandon_on_cancel=True, limiter=limiter)
        return worker_exit(self.files)


class _Stoppable(_Waitable):
    async def stop(self) -> None:
        # No process file, or no process: it never started or has just ended.
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            noted = Process.model_validate_json(self.files.process.read_bytes())
            process = psutil.Process(noted.pid)
            if not is_held(self.files.lock) or abs(process.create_time() - noted.started) > 2:
                return  # The pid is someone else's by now.
            process.terminate()
            with trio.move_on_after(_GRACE_S):
                await self.wait()
                return
            process.kill()


class LocalExecutor:
    def __init__(self, repo: Repository, zygote: Zygote, suites: int | None = None) -> None:
        self._repo = repo
        self._zygote = zygote
        self._suites = trio.CapacityLimiter(suites or suite_slots())
        self._same_order: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    async def ready(self) -> None:
        await self._zygote.ready()

    @asynccontextmanager
    async def room(self, ticket: TicketState, workers: int) -> AsyncIterator[Capacity]:
        await self.ready()
        yield Capacity(workers)

    async def start(self, record: Record) -> None:
        files = self._repo.state.worker(record.id)
        if dispatch := read_dispatch(files.dispatch):
            if not dispatch.over:
                raise dispatch.elsewhere(files.dispatch)
        elif not (files.transcript.exists() or is_held(files.lock)):
            await in_thread(write_atomically, files.record, record.model_dump_json().encode())
            await self._zygote.fork(self._repo.root, record.id)

    def attach(self, record: Record) -> Handle:
        files = self._repo.state.worker(record.id)
        return _Waitable(files) if record.job.role is Role.CRITIC else _Stoppable(files)

    async def run_suite(self, order: SuiteOrder) -> SuiteRun:
        # Tickets on one base ask for the same baseline. Those that wait for its cached result must not hold a slot.
        same = self._same_order.setdefault(order.model_dump_json(exclude={"commit"}), trio.Lock())
        async with same, self._suites:
            return await in_cancellable_thread(partial(run_suite, self._repo, order))

    async def run_stage(self, order: StageOrder) -> StageRun:
        async with self._suites:
            return await in_cancellable_thread(partial(run_stage, self._repo, order))


@asynccontextmanager
async def local_executor(repo: Repository, zygote: Zygote, suites: int | None = None) -> AsyncIterator[Executor]:
    with logging_to(repo.state.log):
        try:
            yield LocalExecutor(repo, zygote, suites)
        finally:
            zygote.close()
