"""Records one command's tickets in the ledger, then drives each, or waits for the process that does."""

import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import BinaryIO

import trio

from scarsd.contracts.frontend import Notify, StopRequests, ignore
from scarsd.execution.concurrency import beside, no_stop_requests
from scarsd.execution.executor import Executor
from scarsd.ledger.entries import Opened, Reopened, Resumed, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import is_busy
from scarsd.ledger.switch import has_work
from scarsd.ledger.watch import until
from scarsd.orchestrator.bases import keep_base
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
        """The locks of the tickets that this process is to drive."""
        self._admitted: dict[str, Journal] = {}
        self._was_served = is_held(repo.state.daemon_lock)
        self._interrupted = False
        self._scope = trio.CancelScope()

    async def run(self, ticket_runs: Sequence[TicketRun]) -> None:
        async with self._interruptible():
            elsewhere = await self.admit(ticket_runs)
            for journal in list(self._admitted.values()):
                await self._run_until_halted(journal)
            for ticket_run in elsewhere:
                await self._follow(ticket_run)

    async def inherit(self, journals: Sequence[Journal], locks: Sequence[BinaryIO]) -> None:
        """Drive tickets that another process admitted, and whose locks it passed on."""
        self._admitted = {journal.ticket: journal for journal in journals}
        self.locks = dict(zip(self._admitted, locks, strict=True))
        async with self._interruptible():
            for journal in journals:
                await self._run_until_halted(journal)

    async def admit(self, ticket_runs: Sequence[TicketRun]) -> list[TicketRun]:
        """Record each run, the most urgent first. Return those whose tickets another process is driving."""
        elsewhere = []
        for ticket_run in sorted(ticket_runs, key=lambda ticket_run: ticket_run.priority):
            if lock := claim(self._repo.state.ticket_lock(ticket_run.journal.ticket)):
                await self._admit(ticket_run, lock)
            else:
                if ticket_run.exchanges and ticket_run.journal.links and not ticket_run.restarts:
                    # Whoever drives it does the pushing.
                    ticket_run.journal.record(*ticket_run.exchanges, actor=ticket_run.actor)
                elsewhere.append(ticket_run)
        return elsewhere

    @asynccontextmanager
    async def _interruptible(self) -> AsyncIterator[None]:
        with self._stop_requests() as requests, self._scope:
            try:
                async with beside(lambda: self._stop_on(requests)):
                    yield
            finally:
                for lock in self.locks.values():
                    lock.close()

    async def _stop_on(self, requests: AsyncIterator[int]) -> None:
        """Record the first request as a stop, which the driver finds in the ledger. A second one cancels at once."""
        async for number in requests:
            # If the daemon is doing the work, a terminal that closes ends only the view.
            only_view_ends = number == signal.SIGHUP and not self.locks
            if self._interrupted or only_view_ends or not self._admitted:
                self._scope.cancel()
            else:
                for journal in self._admitted.values():
                    journal.refresh()
                    if has_work(journal.state):
                        journal.record(_INTERRUPTED)
            self._interrupted = True

    async def _admit(self, ticket_run: TicketRun, lock: BinaryIO) -> None:
        journal = ticket_run.journal
        self.locks[journal.ticket] = lock
        journal.refresh()
        if journal.links and (ticket_run.fresh or journal.state.delivery.end):
            await self._collect_running_workers(journal)
        is_over = journal.links and journal.state.delivery.end and not ticket_run.restarts
        body = None if is_over else ticket_run.body
        if self._interrupted or not (body or ticket_run.exchanges or journal.state.is_publishing):
            self.locks.pop(journal.ticket).close()
            return
        if isinstance(body, Reopened):
            reopen(self._repo, journal, body, *ticket_run.exchanges, agent=ticket_run.agent)
        elif body:
            opening = body if ticket_run.fresh or not journal.links else Resumed(config=body.config)
            keep_base(self._repo, opening if isinstance(opening, Opened) else journal.state.opened)
            journal.record(opening, *ticket_run.exchanges, actor=ticket_run.actor)
        elif ticket_run.exchanges:
            journal.record(*ticket_run.exchanges, actor=ticket_run.actor)
        if ticket_run.waivers:
            declare(self._repo, journal, *ticket_run.waivers)
        self._admitted[journal.ticket] = journal
        if self._belongs_to_daemon(journal):
            self.locks.pop(journal.ticket).close()

    async def _collect_running_workers(self, journal: Journal) -> None:
        """Wait for a critic that was left running, so that neither closing nor starting over avoids its verdict."""
        await wind_down(StepContext.now(self._repo, self._executor, journal))
        await collect(StepContext.now(self._repo, self._executor, journal), journal.state.history.running)

    async def _run_until_halted(self, journal: Journal) -> None:
        """Drive the ticket, or wait while the daemon does. If the daemon dies, take over, unless it had a cap."""
        ticket, path = journal.ticket, self._repo.state.ticket_lock(journal.ticket)
        is_busy_at = cache(lambda head: is_busy(journal.state))

        def has_halted_or_is_taken_over() -> bool:
            has_halted = not is_busy_at(journal.head) or (self._interrupted and journal.state.delivery.end)
            if has_halted and not is_held(path):
                return True
            if self._belongs_to_daemon(journal):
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
        del self._admitted[ticket]

    async def _follow(self, ticket_run: TicketRun) -> None:
        """Wait for the other driver. If it leaves the ticket with work to do, or never moved it, run it here."""
        journal, head = ticket_run.journal, ticket_run.journal.head
        while not self._interrupted:
            if lock := claim(self._repo.state.ticket_lock(journal.ticket)):
                journal.refresh()
                has_halted = journal.head != head and not ticket_run.restarts and not is_busy(journal.state)
                if has_halted or (not self._belongs_to_daemon(journal) and self._would_pass_cap(journal)):
                    lock.close()
                    return
                await self._admit(ticket_run, lock)
                if journal.ticket in self._admitted:
                    await self._run_until_halted(journal)
                return
            await trio.sleep(_POLL_S)

    def _would_pass_cap(self, journal: Journal) -> bool:
        """Only a daemon enforces `--max-usd`, so the tickets of a dead one that had a cap wait for the next one."""
        return self._was_served and self._repo.state.spend_log.exists() and journal.state.is_for_daemon

    def _belongs_to_daemon(self, journal: Journal) -> bool:
        """A check never does, because a CI job is waiting for the exit code of its command."""
        return is_held(self._repo.state.daemon_lock) and journal.state.is_for_daemon
