"""Work that a call began, and that may take longer than the call."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from uuid import uuid4

import trio

from scarsd.execution.concurrency import tasks
from scarsd.views.summary import Summary


@dataclass
class Job:
    """A whole check, or the handing over of a ticket."""

    name: str = field(default_factory=lambda: f"pending-{uuid4().hex[:8]}")
    """What `status` knows it by even before the ledger does, as while dependencies are being installed."""
    ticket: str | None = None
    notices: list[str] = field(default_factory=list)
    result: Summary | None = None
    error: Exception | None = None
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    ended: trio.Event = field(default_factory=trio.Event)


class Jobs:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self.by_name: dict[str, Job] = {}

    def start(self, work: Callable[[Job], Awaitable[None]]) -> Job:
        job = Job()
        self.by_name[job.name] = job
        self._nursery.start_soon(self._run, job, work)
        return job

    async def cancel_all(self) -> None:
        """Return once the jobs' tests have ended. Tickets and critics are other processes, and go on."""
        for job in (jobs := list(self.by_name.values())):
            job.scope.cancel()
        for job in jobs:
            await job.ended.wait()

    async def _run(self, job: Job, work: Callable[[Job], Awaitable[None]]) -> None:
        try:
            with job.scope:
                await work(job)
        except Exception as error:  # It is raised in whichever call asks about the job.
            job.error = error
        finally:
            job.ended.set()


@asynccontextmanager
async def open_jobs() -> AsyncIterator[Jobs]:
    async with tasks() as nursery:
        yield Jobs(nursery)
        nursery.cancel_scope.cancel()
