"""The interface between the orchestrator, which decides what runs, and whatever runs it."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from scarsd.contracts.base import SetupError
from scarsd.contracts.dispatch import MissingEnd
from scarsd.contracts.record import Record
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.contracts.transcript import Line
from scarsd.ledger.state.ticket import TicketState


class OutOfFunds(Exception):
    """The daemon has spent all that `serve --max-usd` allows."""


class Unpriced(SetupError):
    """A model of this ticket has no price, so `serve --max-usd` cannot be enforced."""


@dataclass(frozen=True)
class WorkerExit:
    """What a worker left when it exited: its transcript's digest, and the last whole line."""

    transcript: str | None
    last: Line | None
    node: str | None = None
    absence: MissingEnd = field(default_factory=MissingEnd)
    """What to record if the last line is no `end`."""


@dataclass(frozen=True)
class Capacity:
    """How many workers may start now, and the dollars that each may spend if there is a cap beside the ticket's."""

    workers: int
    usd: float | None = None


class Handle(Protocol):
    """A worker can be waited for. Nothing can be sent to one."""

    async def wait(self) -> WorkerExit: ...


@runtime_checkable
class Stoppable(Handle, Protocol):
    """The handle of any worker but a critic, which is never stopped."""

    async def stop(self) -> None: ...


class Executor(Protocol):
    async def ready(self) -> None:
        """Return once a worker can start at once."""

    def room(self, ticket: TicketState, workers: int) -> AbstractAsyncContextManager[Capacity]:
        """Wait for the ticket's turn. Its workers are started inside the block."""

    async def start(self, record: Record) -> None:
        """Start the worker, unless it has been started before."""

    def attach(self, record: Record) -> Handle:
        """Return a handle on the worker, whichever orchestrator started it."""

    async def run_suite(self, order: SuiteOrder) -> SuiteRun: ...

    async def run_stage(self, order: StageOrder) -> StageRun: ...
