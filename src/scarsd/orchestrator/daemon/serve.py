"""The daemon, which drives every ticket that has work to do. It learns of them only from the ledger."""

import os
import traceback
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, Protocol

import trio

from scarsd.contracts.base import SetupError, explain
from scarsd.contracts.frontend import StopRequests
from scarsd.contracts.settings import Fleet, Role
from scarsd.execution.concurrency import beside, tasks
from scarsd.execution.executor import Executor
from scarsd.execution.local import suite_slots
from scarsd.ledger.entries import Resumed, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.ledger.switch import has_work
from scarsd.ledger.watch import Watcher
from scarsd.orchestrator.daemon.idle import until_news
from scarsd.orchestrator.daemon.limits import LimitedExecutor, SpendCap
from scarsd.orchestrator.driver import drive_or_stop, halt
from scarsd.settings.resolve import require_keys, require_programs
from scarsd.storage.locks import claim, try_lock
from scarsd.storage.log import log
from scarsd.trackers.services import require_token
from scarsd.workspace.git.repository import Repository

_POLL_S = 0.05
_WARM_S = 3
_RETRY_S = 5
_SHUTDOWN = Stopped(because="The daemon was shut down. The next one goes on from here.", cause="daemon")


class DaemonListener(Protocol):
    """Is told what the daemon is doing."""

    def on_started(self, ticket: TicketState) -> None: ...

    def on_halted(self, ticket: TicketState) -> None: ...

    def on_error(self, text: str) -> None: ...


@contextmanager
def sole_daemon(repo: Repository) -> Iterator[None]:
    path = repo.state.daemon_lock
    if (lock := claim(path)) is None:
        pid = path.read_text().strip() or "unknown"
        raise SetupError(f"A daemon is up in this repository already (pid {pid}). Use that one, or end it first.")
    with lock:
        lock.truncate(0)
        os.write(lock.fileno(), str(os.getpid()).encode())
        yield


class Daemon:
    def __init__(
        self, repo: Repository, ledger: Ledger, listener: DaemonListener, jobs: int, cap: SpendCap | None, fleet: Fleet
    ) -> None:
        self._repo, self._ledger, self._listener = repo, ledger, listener
        self._jobs, self._spend_cap, self._fleet = jobs, cap, fleet
        self._watcher = Watcher(ledger, listener.on_error)
        self._queue: dict[str, tuple[int, float]] = {}
        self._driving: dict[str, Journal] = {}
        self._retry_at: dict[str, float] = {}
        self._closing = False

    async def serve(self, executor: Executor, stop_requests: StopRequests) -> None:
        """Serve until asked to stop. A second request does not wait for workers to stop."""
        with stop_requests() as signals:
            async with tasks() as background:
                limited = LimitedExecutor(executor, background, self._jobs, self._spend_cap, lambda: len(self._driving))
                background.start_soon(self._keep_warm, executor)
                async with beside(lambda: self._close_on(signals, background.cancel_scope)), tasks() as drivers:
                    self._resume_after_restart(limited)
                    while not self._closing:
                        self._start_drivers(drivers, limited)
                        await self._pause()
                    self._stop_all()
                background.cancel_scope.cancel()

    async def _pause(self) -> None:
        if self._queue or self._driving:
            await trio.sleep(_POLL_S)
        else:
            await until_news(self._ledger.path, self._watcher.mark, _POLL_S, unless=lambda: self._closing)

    async def _close_on(self, signals: AsyncIterator[int], everything: trio.CancelScope) -> None:
        async for _ in signals:
            if self._closing:
                everything.cancel()
            self._closing = True

    async def _keep_warm(self, executor: Executor) -> None:
        """Replace the process that forks workers if it dies, before a ticket has to wait for it."""
        while True:
            try:
                await executor.ready()
            except (SetupError, OSError) as error:
                self._listener.on_error(explain(error))
                await trio.sleep(_RETRY_S)
            await trio.sleep(_WARM_S)

    def _resume_after_restart(self, limited: LimitedExecutor) -> None:
        for ticket in self._ledger.tickets(live=True):
            with suppress(UnusableRecord):  # It is reported when the ticket is looked at for work.
                journal = Journal(self._ledger, ticket)
                # Before any ticket is given room, or what these workers hold would be given out again.
                for worker in journal.state.history.running:
                    limited.adopt(worker.record)
                if journal.state.run.stop and journal.state.run.stop.awaits_daemon:
                    journal.record(Resumed(config=journal.state.run.config))

    def _start_drivers(self, drivers: trio.Nursery, executor: Executor) -> None:
        self._update_queue()
        self._retry_at = {ticket: until for ticket, until in self._retry_at.items() if until > trio.current_time()}
        for ticket in sorted(self._queue.keys() - self._retry_at.keys(), key=self._queue.__getitem__):
            # Enough to keep every worker's and test run's slot busy. Tickets that are less urgent do not count.
            ahead = sum(each.state.ticket.priority <= self._queue[ticket][0] for each in self._driving.values())
            if ahead >= self._jobs + suite_slots():
                return
            try:
                lock = try_lock(self._repo.state.ticket_lock(ticket))
            except OSError as error:
                self._retry_later(ticket, error)
                continue
            if lock:
                if journal := self._reload(ticket):
                    del self._queue[ticket]
                    self._driving[ticket] = journal
                    drivers.start_soon(self._drive, executor, journal, lock)
                else:
                    lock.close()

    def _update_queue(self) -> None:
        for journal in self._watcher.poll():
            if journal.ticket not in self._driving:
                self._requeue(journal)

    def _reload(self, ticket: str) -> Journal | None:
        """Read a ticket afresh, and return its journal if it has work to do and so is in the queue."""
        self._queue.pop(ticket, None)
        try:
            journal = Journal(self._ledger, ticket)
        except UnusableRecord as error:
            self._listener.on_error(str(error))
            return None
        self._requeue(journal)
        return journal if ticket in self._queue else None

    def _requeue(self, journal: Journal) -> None:
        if has_work(journal.state):
            self._queue[journal.ticket] = journal.state.rank
        else:
            self._queue.pop(journal.ticket, None)

    async def _drive(self, executor: Executor, journal: Journal, lock: BinaryIO) -> None:
        ticket = journal.ticket
        self._listener.on_started(journal.state)
        try:
            with lock:
                await self._drive_if_equipped(executor, journal)
            self._listener.on_halted(journal.state)
        except (SetupError, OSError) as error:
            # Not even the stop could be recorded, as on a full disk. The ticket still has its work to do.
            self._retry_later(ticket, error)
        del self._driving[ticket]
        self._reload(ticket)  # A person may have appended something while its driver was ending.

    def _retry_later(self, ticket: str, error: SetupError | OSError) -> None:
        self._listener.on_error(f"{ticket}: {explain(error)}")
        self._retry_at[ticket] = trio.current_time() + _RETRY_S

    async def _drive_if_equipped(self, executor: Executor, journal: Journal) -> None:
        if (place := journal.state.settings.fleet.place) != self._fleet.place:
            because = (
                f"It is to run on {place or 'this machine'}, and the daemon runs work on "
                f"{self._fleet.place or 'this machine'}. Restart the daemon after changing [fleet], and run again."
            )
            return await halt(self._repo, executor, journal, Stopped(because=because, cause="error"))
        try:
            roles = () if place else tuple(Role)
            require_keys(journal.state.settings, roles, os.environ)
            require_programs(journal.state.settings, roles)
            if pull_request := journal.state.services.current:
                require_token(pull_request.asked.forge)
        except SetupError as error:
            remedy = "Keys, tokens and programs come from the daemon's environment, so restart it with this one."
            because = f"{error}\n{remedy}"
            return await halt(self._repo, executor, journal, Stopped(because=because, cause="unequipped"))
        try:
            await drive_or_stop(self._repo, executor, journal)
        except (SetupError, OSError):
            raise
        except Exception as error:
            # A fault of scarsd's own must not stop the other tickets.
            log("crashed", ticket=journal.ticket, traceback=traceback.format_exc())
            because = f"scarsd crashed with {error!r}. The traceback is in {self._repo.state.log}."
            await halt(self._repo, executor, journal, Stopped(because=because, cause="error"))

    def _stop_all(self) -> None:
        """Stop the queued tickets too, or a `run` that follows one would take the daemon for crashed, and go on."""
        self._update_queue()
        for ticket in list(self._queue):
            if lock := claim(self._repo.state.ticket_lock(ticket)):
                with lock:
                    if journal := self._reload(ticket):
                        journal.record(_SHUTDOWN)
        for journal in self._driving.values():
            journal.refresh()
            if has_work(journal.state):
                journal.record(_SHUTDOWN)
