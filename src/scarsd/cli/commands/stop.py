"""`scarsd stop`."""

from pathlib import Path
from typing import Annotated

import typer


def stop(
    ticket: Annotated[str, typer.Argument(metavar="TICKET")],
    because: Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the record.")] = "",
) -> None:
    """Stop a ticket's workers, all but its critics. `run` resumes it."""
    from scarsd.api import stop as api
    from scarsd.cli.terminal.outcome import print_reviews_going_on
    from scarsd.cli.terminal.screen import new_console, print_notice

    result = api.stop(Path.cwd(), ticket, because=because, notify=print_notice)
    if result.was_running:
        print(f"Stopped {result.ticket}. To go on: scarsd run {result.ticket}")
    else:
        print(f"{result.ticket} is {result.status}, so there was nothing to stop.")
    print_reviews_going_on(new_console(), result.reviews_going_on)
