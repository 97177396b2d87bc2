"""What `run` and `check` share: driving tickets until they halt, and saying where they then stand."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import trio

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, StopRequests, ignore
from scarsd.execution.choice import open_executor
from scarsd.execution.concurrency import beside, no_stop_requests
from scarsd.execution.zygote import Zygote
from scarsd.ledger.outbox import next_outgoing
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.intake.ticket_run import TicketRun, fleet_for
from scarsd.orchestrator.session import Session
from scarsd.views.outcome import TicketReport, describe
from scarsd.workspace.git.repository import Repository

_STALLED = 4


@dataclass(frozen=True)
class Frontend:
    """How a caller follows the work, and stops it. By default it does neither."""

    notify: Notify = ignore
    stop_requests: StopRequests = no_stop_requests
    show_progress: Callable[[Path, Sequence[str]], Awaitable[None]] = lambda *_: trio.sleep_forever()
    """Gets the repository and the tickets' ids. It runs beside the work, and is cancelled when that ends."""


@dataclass(frozen=True)
class RunResult:
    """Where the tickets stand. One that was interrupted before it was recorded has no report and no state."""

    ticket_count: int
    reports: Sequence[TicketReport]
    states: Sequence[TicketState]
    error: str
    """What was wrong with the environment or a service, if anything. It is to be shown after the reports."""

    @property
    def exit_code(self) -> int:
        """The highest of the tickets' codes."""
        # A ticket that is still running is another process's, and following it was interrupted.
        codes = [_STALLED if each.summary.status == "running" else each.summary.exit_code for each in self.reports]
        if any(state.delivery.end and next_outgoing(state) for state in self.states):
            codes.append(_STALLED)
        return max(codes, default=_STALLED)


async def drive_tickets(
    repo: Repository, ticket_runs: Sequence[TicketRun], frontend: Frontend, zygote: Zygote | None = None
) -> RunResult:
    journals = [ticket_run.journal for ticket_run in ticket_runs]
    async with (
        open_executor(repo, fleet_for(ticket_runs), zygote, frontend.notify) as executor,
        beside(lambda: frontend.show_progress(repo.root, [journal.ticket for journal in journals])),
    ):
        await Session(repo, executor, frontend.stop_requests, frontend.notify).run(ticket_runs)
    for journal in journals:
        journal.refresh()
    states = [journal.state for journal in journals if journal.links]
    error = _environment_errors(states)
    if error and len(journals) == 1:
        raise SetupError(error)
    reports = [describe(repo, state) for state in states]
    return RunResult(len(journals), reports, states, error or _service_errors(reports))


def _environment_errors(states: Sequence[TicketState]) -> str:
    """Read them from the ledger, because another process may have met them."""
    stops = [state.run.stop for state in states if not state.delivery.end]
    return "\n".join(dict.fromkeys(stop.because for stop in stops if stop and stop.is_error))


def _service_errors(reports: Sequence[TicketReport]) -> str:
    return "\n".join(
        f"{each.service_error}\n{each.branch} stays delivered, and `scarsd run {each.ticket}` tries again."
        for each in (report.summary for report in reports)
        if each.service_error and each.status == "delivered"
    )
