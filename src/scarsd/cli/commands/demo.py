"""`scarsd demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="FOLDER", help="Where to build it. Default: a temporary folder.")
    ] = None,
    tdd: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A real model for every role but the critic.")
    ] = None,
    critic: Annotated[str | None, typer.Option(metavar="MODEL", help="A real model for the critic.")] = None,
) -> None:
    """Run two tickets in a sample repository. Needs no key."""
    from scarsd.cli.terminal.screen import new_console
    from scarsd.cli.terminal.tour import tour

    raise typer.Exit(tour(new_console(), folder, tdd, critic))
