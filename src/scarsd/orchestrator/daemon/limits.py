"""Shares the daemon's `--jobs` and `--max-usd` among tickets, on top of any executor."""

import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Role
from scarsd.contracts.suite import SuiteOrder, SuiteRun
from scarsd.contracts.team import StageOrder, StageRun
from scarsd.execution.executor import Capacity, Executor, Handle, OutOfFunds, Unpriced
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.resolve import no_price


class SpendCap:
    """Tracks spending against `serve --max-usd`. It is kept on disk, so a crash does not reset it."""

    def __init__(self, cap: float, file: Path) -> None:
        self.cap = cap
        self._file = file
        self._costs: dict[str, float] = {}
        self.since = 0.0
        """When the cap began to count."""
        if not file.exists():
            file.write_text(
                f"since {time.time()}"
            )  # It also tells a `run` that follows the daemon that there is a cap.
        for line in file.read_bytes().splitlines():
            with suppress(ValueError):  # A line that the crash tore.
                if line.startswith(b"since "):
                    self.since = float(line.removeprefix(b"since "))
                else:
                    self._costs |= json.loads(line)

    @property
    def spent(self) -> float:
        return sum(self._costs.values())

    def charge(self, worker: str, usd: float) -> None:
        self._costs[worker] = usd
        with suppress(OSError), self._file.open("a") as file:  # On a full disk, the cap still holds until a restart.
            file.write(f"\n{json.dumps({worker: usd})}")

    def share(self, reserved: float, claimants: int) -> float | None:
        """What one more worker may spend. None if it had better wait for a running one to return what it leaves."""
        free = self.cap - self.spent - reserved
        # A worker that is cut off halfway has wasted all it spent, so few full shares beat many small ones.
        enough = 2 * max(self._costs.values(), default=0)
        if reserved and (free < enough or free <= self.cap * 1e-6):
            return None
        if free <= 0:
            raise OutOfFunds(f"The daemon has spent ${self.spent:.2f}, and its --max-usd is {self.cap:.2f}.")
        return min(free, max(free / claimants, enough))


@dataclass(frozen=True, order=True)
class _Claim:
    rank: tuple[int, float]
    ticket: str


class LimitedExecutor:
    """An executor that lets in `jobs` workers at a time, the best-ranked ticket's first."""

    def __init__(
        self, inner: Executor, nursery: trio.Nursery, jobs: int, spend_cap: SpendCap | None, tickets: Callable[[], int]
    ) -> None:
        self._inner, self._nursery, self._count_tickets = inner, nursery, tickets
        self._jobs, self._spend_cap = jobs, spend_cap
        self._waiting: set[_Claim] = set()
        self._granted: dict[str, Capacity] = {}
        self._running: dict[str, float] = {}
        self._adopted: set[str] = set()
        self._changed = trio.Event()

    async def ready(self) -> None:
        await self._inner.ready()

    @asynccontextmanager
    async def room(self, ticket: TicketState, workers: int) -> AsyncIterator[Capacity]:
        if self._spend_cap:
            _require_prices(ticket)
        claim = _Claim(ticket.rank, ticket.ticket.id)
        self._waiting.add(claim)
        try:
            await trio.lowlevel.checkpoint()  # Tickets that were taken up together all get in line first.
            while claim != min(self._waiting) or (room := self._free_capacity(workers)) is None:
                await self._changed.wait()
        finally:
            self._waiting.remove(claim)
            self._wake()
        self._granted[claim.ticket] = room
        try:
            async with self._inner.room(ticket, room.workers):
                yield room
        finally:
            self._granted.pop(claim.ticket, None)
            self._wake()

    async def start(self, record: Record) -> None:
        await self._inner.start(record)
        self._count(record)

    def adopt(self, record: Record) -> None:
        """Count a worker that was started before this daemon. It is charged unless it ended before the cap began."""
        self._adopted.add(record.id)
        self._count(record)

    def _count(self, record: Record) -> None:
        """Hold a worker's place and allowance until it ends."""
        if record.id not in self._running:
            self._running[record.id] = record.allowance.usd or 0
            if room := self._granted.get(record.ticket):
                self._granted[record.ticket] = Capacity(room.workers - 1, room.usd)
            self._nursery.start_soon(self._release_at_end, record)

    def attach(self, record: Record) -> Handle:
        return self._inner.attach(record)

    async def run_suite(self, order: SuiteOrder) -> SuiteRun:
        return await self._inner.run_suite(order)

    async def run_stage(self, order: StageOrder) -> StageRun:
        return await self._inner.run_stage(order)

    def _free_capacity(self, wanted: int) -> Capacity | None:
        taken = len(self._running) + sum(room.workers for room in self._granted.values())
        workers = min(wanted, self._jobs)
        if taken + workers > self._jobs:
            return None
        if self._spend_cap is None:
            return Capacity(workers)
        reserved = sum(self._running.values()) + sum((room.usd or 0) * room.workers for room in self._granted.values())
        share = self._spend_cap.share(reserved, max(1, min(self._jobs, self._count_tickets()) - taken))
        return None if share is None else Capacity(workers, share / workers)

    async def _release_at_end(self, record: Record) -> None:
        """Charge a worker and free its place when it ends. The driver cannot, because a critic outlives a stop."""
        cost = record.allowance.usd
        with suppress(SetupError, OSError):  # The driver meets the same fault, and reports it.
            last = (await self._inner.attach(record).wait()).last
            cost = last.usage.usd if last else 0
            # A stopped ticket's critic stays uncollected, and each later daemon finds it again.
            if self._spend_cap and last and record.id in self._adopted and last.at < self._spend_cap.since:
                cost = 0
        if self._spend_cap:
            self._spend_cap.charge(record.id, cost or 0)
        del self._running[record.id]
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()


def _require_prices(ticket: TicketState) -> None:
    for model in (model for role in Role for model in ticket.settings.pool(role)):
        if not model.is_priced:
            because = no_price(model.id, model)
            raise Unpriced(f"The daemon's --max-usd cannot be enforced, because {because}, and run again.")
