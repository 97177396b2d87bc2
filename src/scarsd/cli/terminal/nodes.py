"""The fleet, in the commands that only look."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from scarsd.cli.terminal.screen import hang
from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Fleet
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.files import fleet_in_files
from scarsd.storage.dispatches import read_dispatch
from scarsd.workspace.git.repository import Repository


def print_nodes(console: Console, repo: Repository, fleet: Fleet | None = None) -> None:
    """A fleet that cannot be reached is news to print. The ledger can be read without it."""
    if (fleet := fleet or fleet_in_files(repo)).place is None:
        return
    from scarsd.execution.fleet.roster import call_roll

    console.print()
    try:
        roster = call_roll(repo, fleet)
    except SetupError as error:
        hang(console, "", str(error), "yellow")
        return
    hang(console, "", roster.headline, "bold" if roster.present else "yellow")
    for row in roster.rows:
        hang(console, "  ", row)


@contextmanager
def relaying(repo: Repository, tickets: Iterable[TicketState]) -> Iterator[Callable[[], bool]]:
    """Mirror the transcripts of workers on nodes, which otherwise stand still when no orchestrator waits for them.

    Gives a way to ask whether any of them is still out.
    """
    away: dict[Fleet, list[Record]] = {}
    for state in tickets:
        for worker in state.history.running if state.settings.fleet.place else ():
            if (dispatch := read_dispatch(repo.state.worker(worker.record.id).dispatch)) and dispatch.sent:
                away.setdefault(state.settings.fleet, []).append(worker.record)
    if not away:
        yield lambda: False
        return
    import trio

    from scarsd.execution.choice import on_stderr, open_executor
    from scarsd.execution.concurrency import beside, tasks

    leaving = threading.Event()

    async def relay(fleet: Fleet) -> None:
        async def leave() -> None:
            await trio.to_thread.run_sync(leaving.wait, abandon_on_cancel=True)
            scope.cancel()

        with trio.CancelScope() as scope:
            async with beside(leave), open_executor(repo, fleet) as executor, tasks() as nursery:
                for record in away[fleet]:
                    nursery.start_soon(executor.attach(record).wait)

    def run(fleet: Fleet) -> None:
        try:
            trio.run(relay, fleet)
        except SetupError as error:
            on_stderr(f"Workers on nodes cannot be followed. {error}")

    threads = [threading.Thread(target=run, args=[fleet], daemon=True) for fleet in away]
    for thread in threads:
        thread.start()
    try:
        yield lambda: any(thread.is_alive() for thread in threads)
    finally:
        leaving.set()
        with suppress(KeyboardInterrupt):
            for thread in threads:
                thread.join()
