"""Reaches the fleet for `status` and `tail`, which both still work when it cannot be reached."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Fleet
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.files import fleet_in_files
from scarsd.storage.dispatches import read_dispatch
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class FleetStatus:
    headline: str
    nodes: tuple[str, ...] = ()
    is_up: bool = False


def fleet_status(folder: Path, fleet: Fleet | None = None) -> FleetStatus | None:
    """Ask the nodes of this fleet, or else of the one in the settings. Return None if there is no fleet."""
    repo = Repository.discover(folder)
    if (fleet := fleet or fleet_in_files(repo)).place is None:
        return None
    from scarsd.execution.fleet.status import query_nodes

    try:
        roster = query_nodes(repo, fleet)
    except SetupError as error:
        return FleetStatus(str(error))
    return FleetStatus(roster.headline, tuple(roster.rows), bool(roster.present))


@contextmanager
def mirror_transcripts(
    repo: Repository, tickets: Iterable[TicketState], notify: Callable[[str], None]
) -> Iterator[Callable[[], bool]]:
    """Mirror the transcripts of workers on nodes, which otherwise stand still when no orchestrator waits for them.

    Yields a function that says whether any of those workers is still running.
    """
    remote: dict[Fleet, list[Record]] = {}
    for state in tickets:
        for worker in state.history.running if state.settings.fleet.place else ():
            if (dispatch := read_dispatch(repo.state.worker(worker.record.id).dispatch)) and dispatch.sent:
                remote.setdefault(state.settings.fleet, []).append(worker.record)
    if not remote:
        yield lambda: False
        return
    import trio

    from scarsd.execution.choice import open_executor
    from scarsd.execution.concurrency import beside, tasks

    stopping = threading.Event()

    async def mirror(fleet: Fleet) -> None:
        async def cancel_when_stopping() -> None:
            await trio.to_thread.run_sync(stopping.wait, abandon_on_cancel=True)
            scope.cancel()

        with trio.CancelScope() as scope:
            async with (
                beside(cancel_when_stopping),
                open_executor(repo, fleet, None, notify) as executor,
                tasks() as nursery,
            ):
                for record in remote[fleet]:
                    nursery.start_soon(executor.attach(record).wait)

    def run(fleet: Fleet) -> None:
        try:
            trio.run(mirror, fleet)
        except SetupError as error:
            notify(f"Workers on nodes cannot be followed. {error}")

    threads = [threading.Thread(target=run, args=[fleet], daemon=True) for fleet in remote]
    for thread in threads:
        thread.start()
    try:
        yield lambda: any(thread.is_alive() for thread in threads)
    finally:
        stopping.set()
        with suppress(KeyboardInterrupt):
            for thread in threads:
                thread.join()
