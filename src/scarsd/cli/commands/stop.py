"""`scarsd stop`."""

from pathlib import Path
from typing import Annotated

import typer


def stop(
    ticket: Annotated[str, typer.Argument(metavar="TICKET")],
    because: Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the record.")] = "",
) -> None:
    """Stop a ticket's workers, all but its critics. `run` resumes it."""
    import trio

    from scarsd.api.journals import read_journal
    from scarsd.cli.terminal.outcome import print_reviews_going_on
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.text import storable
    from scarsd.execution.choice import open_executor
    from scarsd.orchestrator.stop import stop_ticket
    from scarsd.views.outcome import reviews_going_on
    from scarsd.views.summary import status_of

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        if trio.run(stop_ticket, repo, journal, storable(because), open_executor):
            print(f"Stopped {journal.ticket}. To go on: scarsd run {journal.ticket}")
        else:
            print(f"{journal.ticket} is {status_of(repo, journal.state)}, so there was nothing to stop.")
        print_reviews_going_on(new_console(), reviews_going_on(repo, journal.state))
