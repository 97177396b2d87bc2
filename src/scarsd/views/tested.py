"""Says how a change was tested: with which command and interpreter, and what did not run."""

from scarsd.contracts.suite import NotRun
from scarsd.ledger.state.ticket import TicketState


def not_run(state: TicketState) -> list[NotRun]:
    """List what the runs of the new code left out."""
    runs = state.change.proved.runs.get("green", ()) if state.change.proved else ()
    return list(dict.fromkeys(each for run in runs for each in run.not_run))
