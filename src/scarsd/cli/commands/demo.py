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
    from scarsd.cli.terminal.tour import tour_real, tour_scripted
    from scarsd.contracts.base import SetupError
    from scarsd.demo.playground import empty_folder

    if tdd is None and critic is None:
        raise typer.Exit(tour_scripted(new_console(), empty_folder(folder)))
    if not tdd or not critic:
        raise SetupError("Real models take both --tdd and --critic. Give both, or neither for the scripted demo.")
    raise typer.Exit(tour_real(new_console(), empty_folder(folder), tdd, critic))
