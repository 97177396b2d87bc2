"""`scarsd tail`."""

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
    from scarsd.api.journals import read_journal, watch_ledger
    from scarsd.cli.terminal.chorus import Chorus
    from scarsd.cli.terminal.playback import Playback
    from scarsd.cli.terminal.screen import new_console

    if ticket is None:
        with watch_ledger(Path.cwd()) as (repo, ledger):
            Chorus(new_console(), repo, ledger, role).play(follow=follow)
        return
    with read_journal(Path.cwd(), ticket) as (repo, journal):
        Playback(new_console(), repo, journal, role).play(follow=follow)
