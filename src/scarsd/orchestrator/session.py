"""One `run`: put its tickets in the ledger, then drive each, or follow whoever does."""

import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import BinaryIO

import trio

from scarsd.contracts.frontend import Notify, StopRequests, ignore
from scarsd.execution.concurrency import beside, no_stop_requests
from scarsd.execution.executor import Executor
from scarsd.ledger.entries import Reopened, Resumed, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import is_busy
from scarsd.ledger.switch import has_work
from scarsd.ledger.watch import until
from scarsd.orchestrator.declarations import declare
from scarsd.orchestrator.intake.reopen import reopen
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.orchestrator.pull_requests.publish import drive_and_publish
from scarsd.orchestrator.steps.collect import collect, wind_down
from scarsd.orchestrator.steps.context import StepContext
from scarsd.storage.locks import claim, is_held
from scarsd.workspace.git.repository import Repository

_POLL_S = 0.03
_INTERRUPTED = Stopped(because="The run was interrupted.")


class Session:
    def __init__(
        self,
        repo: Repository,
        executor: Executor,
        stop_requests: StopRequests = no_stop_requests,
        notify: Notify = ignore,
    ) -> None:
        self._repo, self._stop_requests, self._notify = repo, stop_requests, notify
        self._executor = executor
        self.locks: dict[str, BinaryIO] = {}
        """Those of the tickets that this process is to drive."""
        self._own: dict[str, Journal] = {}
        self._was_served = is_held(repo.state.daemon_lock)
        self._interrupted = False
        self._scope = trio.CancelScope()

    async def run(self, ticket_runs: Sequence[TicketRun]) -> None:
        async with self._interruptible():
            taken = await self.admit(ticket_runs)
            for journal in list(self._own.values()):
                await self._see_through(journal)
            for ticket_run in taken:
                await self._follow(ticket_run)

    async def inherit(self, journals: Sequence[Journal], locks: Sequence[BinaryIO]) -> None:
        """Drive tickets that another process admitted, and whose locks it passed on."""
        self._own = {journal.ticket: journal for journal in journals}
        self.locks = dict(zip(self._own, locks, strict=True))
        async with self._interruptible():
            for journal in journals:
                await self._see_through(journal)

    async def admit(self, ticket_runs: Sequence[TicketRun]) -> list[TicketRun]:
        """Record each errand, the most urgent first. Returns those whose tickets another process is driving."""
        taken = []
        for ticket_run in sorted(ticket_runs, key=lambda ticket_run: ticket_run.priority):
            if lock := claim(self._repo.state.ticket_lock(ticket_run.journal.ticket)):
                await self._admit(ticket_run, lock)
            else:
                if ticket_run.exchanges and ticket_run.journal.links and not ticket_run.restarts:
                    ticket_run.journal.record(*ticket_run.exchanges)  # Whoever drives it does the pushing.
                taken.append(ticket_run)
        return taken

    @asynccontextmanager
    async def _interruptible(self) -> AsyncIterator[None]:
        with self._stop_requests() as signals, self._scope:
            try:
                async with beside(lambda: self._stop_on(signals)):
                    yield
            finally:
                for lock in self.locks.values():
                    lock.close()

    async def _stop_on(self, signals: AsyncIterator[int]) -> None:
        """An interrupt is a stop like any other: it goes in the ledger, where the driver finds it."""
        async for number in signals:
            # A terminal that closes takes only the view with it, where the daemon is doing the work.
            leaving = number == signal.SIGHUP and not self.locks
            if self._interrupted or leaving or not self._own:
                self._scope.cancel()
            else:
                for journal in self._own.values():
                    journal.refresh()
                    if has_work(journal.state):
                        journal.record(_INTERRUPTED)
            self._interrupted = True

    async def _admit(self, ticket_run: TicketRun, lock: BinaryIO) -> None:
        journal = ticket_run.journal
        self.locks[journal.ticket] = lock
        journal.refresh()
        if journal.links and (ticket_run.fresh or journal.state.delivery.end):
            await self._settle(journal)
        is_over = journal.links and journal.state.delivery.end and not ticket_run.restarts
        body = None if is_over else ticket_run.body
        if self._interrupted or not (body or ticket_run.exchanges or journal.state.is_publishing):
            self.locks.pop(journal.ticket).close()
            return
        if isinstance(body, Reopened):
            reopen(self._repo, journal, body, *ticket_run.exchanges)
        elif body:
            opening = body if ticket_run.fresh or not journal.links else Resumed(config=body.config)
            journal.record(opening, *ticket_run.exchanges)
        elif ticket_run.exchanges:
            journal.record(*ticket_run.exchanges)
        if ticket_run.waivers:
            declare(self._repo, journal, *ticket_run.waivers)
        self._own[journal.ticket] = journal
        if self._is_the_daemons(journal):
            self.locks.pop(journal.ticket).close()

    async def _settle(self, journal: Journal) -> None:
        """Hear out a critic that was left running, so that neither closing nor starting over dodges its verdict."""
        await wind_down(StepContext.now(self._repo, self._executor, journal))
        await collect(StepContext.now(self._repo, self._executor, journal), journal.state.history.running)

    async def _see_through(self, journal: Journal) -> None:
        """Until the ticket halts. If the daemon that has it dies, this process takes over, unless there is a cap."""
        ticket, path = journal.ticket, self._repo.state.ticket_lock(journal.ticket)
        is_busy_at = cache(lambda head: is_busy(journal.state))

        def has_halted_or_is_taken_over() -> bool:
            has_halted = not is_busy_at(journal.head) or (self._interrupted and journal.state.delivery.end)
            if has_halted and not is_held(path):
                return True
            if self._is_the_daemons(journal):
                return False
            if self._would_pass_cap(journal):
                return True
            if lock := claim(path):
                self.locks[ticket] = lock
            return ticket in self.locks

        if ticket not in self.locks:
            await until(journal, has_halted_or_is_taken_over, _POLL_S)
        journal.refresh()
        if ticket in self.locks:
            await drive_and_publish(self._repo, self._executor, journal, lambda: self._interrupted, self._notify)
            self.locks.pop(ticket).close()
        del self._own[ticket]

    async def _follow(self, ticket_run: TicketRun) -> None:
        """Wait for the other driver. If it leaves the ticket with work to do, or never moved it, do the errand."""
        journal, head = ticket_run.journal, ticket_run.journal.head
        while not self._interrupted:
            if lock := claim(self._repo.state.ticket_lock(journal.ticket)):
                journal.refresh()
                has_halted = journal.head != head and not ticket_run.restarts and not is_busy(journal.state)
                if has_halted or (not self._is_the_daemons(journal) and self._would_pass_cap(journal)):
                    lock.close()
                    return
                await self._admit(ticket_run, lock)
                if journal.ticket in self._own:
                    await self._see_through(journal)
                return
            await trio.sleep(_POLL_S)

    def _would_pass_cap(self, journal: Journal) -> bool:
        """Only a daemon enforces `--max-usd`, so what a dead one had under its cap waits for the next."""
        return self._was_served and self._repo.state.spend_log.exists() and journal.state.is_for_daemon

    def _is_the_daemons(self, journal: Journal) -> bool:
        """A check belongs to its command, whose exit code a CI job is waiting for."""
        return is_held(self._repo.state.daemon_lock) and journal.state.is_for_daemon
