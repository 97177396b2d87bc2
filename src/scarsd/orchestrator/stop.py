"""A stop from outside the process that drives the ticket."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from scarsd.contracts.settings import Fleet
from scarsd.execution.executor import Executor
from scarsd.ledger.entries import Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.switch import has_work
from scarsd.orchestrator.declarations import person
from scarsd.orchestrator.steps.collect import wind_down
from scarsd.orchestrator.steps.context import StepContext
from scarsd.storage.locks import claim
from scarsd.workspace.git.repository import Repository

OpenExecutor = Callable[[Repository, Fleet], AbstractAsyncContextManager[Executor]]


async def stop_ticket(repo: Repository, journal: Journal, because: str, open_executor: OpenExecutor) -> bool:
    """Record the stop, where the ticket's driver finds it. Says whether there was anything to stop."""
    state = journal.state
    # Left as it is, a stop by one daemon would be undone by the next.
    going = has_work(state) or (
        state.delivery.end is None and state.run.stop is not None and state.run.stop.awaits_daemon
    )
    if going:
        journal.record(Stopped(because=because or "A person stopped it."), actor=person(repo))
    # Workers outlive a driver that was killed, and then there is nobody else to stop them.
    if journal.state.history.running and (lock := claim(repo.state.ticket_lock(journal.ticket))):
        with lock:
            journal.refresh()
            async with open_executor(repo, journal.state.settings.fleet) as executor:
                await wind_down(StepContext.now(repo, executor, journal))
    return going
