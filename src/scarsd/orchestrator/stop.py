"""Stops a ticket from outside the process that drives it."""

from scarsd.contracts.frontend import Notify
from scarsd.execution.choice import open_executor
from scarsd.ledger.entries import Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.switch import has_work
from scarsd.orchestrator.declarations import person
from scarsd.orchestrator.steps.collect import wind_down
from scarsd.orchestrator.steps.context import StepContext
from scarsd.storage.locks import claim
from scarsd.workspace.git.repository import Repository


async def stop_ticket(repo: Repository, journal: Journal, because: str, notify: Notify) -> bool:
    """Record the stop, where the ticket's driver finds it. Return whether there was anything to stop."""
    state = journal.state
    # A ticket that a daemon stopped counts too, because the next daemon would resume it.
    is_active = has_work(state) or (
        state.delivery.end is None and state.run.stop is not None and state.run.stop.awaits_daemon
    )
    if is_active:
        journal.record(Stopped(because=because or "A person stopped it."), actor=person(repo))
    # Workers outlive a driver that was killed, and then there is nobody else to stop them.
    if journal.state.history.running and (lock := claim(repo.state.ticket_lock(journal.ticket))):
        with lock:
            journal.refresh()
            async with open_executor(repo, journal.state.settings.fleet, notify=notify) as executor:
                await wind_down(StepContext.now(repo, executor, journal))
    return is_active
