"""Stops a ticket's workers, all but its critics."""

from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.api.journals import read_journal
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.text import storable
from scarsd.orchestrator.stop import stop_ticket
from scarsd.views.outcome import reviews_going_on
from scarsd.views.summary import TicketStatus, status_of


@dataclass(frozen=True)
class StopResult:
    ticket: str
    was_running: bool
    status: TicketStatus
    reviews_going_on: list[str]


def stop(folder: Path, name: str, *, because: str = "", notify: Notify = ignore) -> StopResult:
    with read_journal(folder, name) as (repo, journal):
        was_running = trio.run(stop_ticket, repo, journal, storable(because), notify)
    return StopResult(
        journal.ticket, was_running, status_of(repo, journal.state), reviews_going_on(repo, journal.state)
    )
