"""What one command is about to do with one ticket."""

from collections.abc import Sequence
from dataclasses import dataclass

from scarsd.contracts.settings import Fleet
from scarsd.ledger.entries import ORCHESTRATOR, Opened, Reopened, Resumed, Waived
from scarsd.ledger.entries.services import Exchange
from scarsd.ledger.journal import Journal


@dataclass(frozen=True)
class TicketRun:
    """A ticket's journal, and the entries to append to it once the ticket's lock is held."""

    journal: Journal
    body: Opened | Reopened | Resumed | None
    """None if the ticket needs no work."""
    fresh: bool = False
    waivers: Sequence[Waived] = ()
    exchanges: Sequence[Exchange] = ()
    """Requests to the forge, such as for a pull request."""
    agent: str | None = None
    """The coding agent that asked for this, as the ledger names it, if no person did."""

    @property
    def actor(self) -> str:
        return self.agent or ORCHESTRATOR

    @property
    def priority(self) -> int:
        return (self.body if isinstance(self.body, Opened) else self.journal.state).ticket.priority

    @property
    def restarts(self) -> bool:
        """Whether it starts work even on a ticket that has ended."""
        return self.fresh or isinstance(self.body, Reopened)


def fleet_for(ticket_runs: Sequence[TicketRun]) -> Fleet:
    """Take the fleet from the settings that go in the ledger, so that a checked branch cannot choose who judges it."""
    for ticket_run in ticket_runs:
        if ticket_run.body:
            return ticket_run.body.config.settings.fleet
    # A finished ticket needs no fleet, unless one of its critics is still running.
    for ticket_run in ticket_runs:
        if ticket_run.journal.links and ticket_run.journal.state.history.running:
            return ticket_run.journal.state.settings.fleet
    return Fleet()
