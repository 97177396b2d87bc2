"""`scarsd tail`."""

from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer


def tail(
    ticket: Annotated[str | None, typer.Argument(metavar="[TICKET]", help="Leave it out for all at work.")] = None,
    role: Annotated[
        Literal["archaeologist", "tdd", "critic", "triage"] | None, typer.Option(help="Only this role's workers.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Follow each worker as it starts.")] = False,
) -> None:
    """Show what workers said and did."""
    from scarsd.api.tail import tail
    from scarsd.cli.terminal.screen import hang, new_console
    from scarsd.cli.terminal.tail import print_tail

    events = tail(Path.cwd(), ticket, role=role, follow=follow, notify=partial(hang, new_console(stderr=True), ""))
    # With no ticket, Ctrl-C is the normal way to end.
    with suppress(KeyboardInterrupt) if ticket is None else nullcontext(), closing(events):
        print_tail(new_console(), events, labelled=ticket is None)
