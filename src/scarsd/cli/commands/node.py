"""`scarsd node`."""

from typing import Annotated

import typer


def node(
    slots: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Workers and test runs at once. One a core.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="For the record. The host's name.")] = None,
) -> None:
    """Run a fleet's workers and tests on this machine, until stopped."""
    import socket
    from pathlib import Path

    import trio

    from scarsd.cli.terminal.screen import say
    from scarsd.contracts.base import SetupError
    from scarsd.execution.choice import require_sdk
    from scarsd.execution.local import suite_slots
    from scarsd.settings.files import load
    from scarsd.workspace.git.repository import Repository

    repo = Repository.discover(Path.cwd())
    settings = load(repo).settings
    if settings.fleet.place is None:
        raise SetupError("The settings name no fleet. Give scarsd.toml the orchestrator's [fleet] section.")
    require_sdk()
    from scarsd.execution.fleet.node import be_node

    trio.run(be_node, repo, settings, socket.gethostname() if name is None else name, slots or suite_slots(), say)
    say("Stopped.")
