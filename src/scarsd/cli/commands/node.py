"""`scarsd node`."""

from pathlib import Path
from typing import Annotated

import typer


def node(
    slots: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Workers and test runs at once. One a core.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="For the record. The host's name.")] = None,
) -> None:
    """Run a fleet's workers and tests on this machine, until stopped."""
    import trio

    from scarsd.api import node as api
    from scarsd.cli.terminal.screen import say

    trio.run(api.node, Path.cwd(), name, slots, say)
    say("Stopped.")
