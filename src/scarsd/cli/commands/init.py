"""`scarsd init`."""

import os
import shutil
from pathlib import Path
from typing import Annotated

import typer

from scarsd.hook.agents import AGENTS, AgentName


def init(
    hook: Annotated[
        AgentName | None, typer.Option(help="Instead, add the stop hook to this agent's settings for the project.")
    ] = None,
) -> None:
    """Write a scarsd.toml for this repository, from its test runner and the keys that are set."""
    if hook:
        _add_hook(hook)
    else:
        _write_settings()


def _add_hook(name: AgentName) -> None:
    from scarsd.hook.install import install

    path, is_changed = install(Path.cwd(), AGENTS[name])
    shown = os.path.relpath(path)
    typer.echo(f"Added the stop hook to {shown}" if is_changed else f"{shown} has the stop hook already")
    if not shutil.which("scarsd"):
        typer.echo("It runs `scarsd hook`, but scarsd is not on PATH. Put it there before you start the agent.")
    typer.echo(f"Next: {AGENTS[name].next_step}")


def _write_settings() -> None:
    from scarsd.api.init import init

    new = init(Path.cwd())
    summary = {
        "tests": new.runner or "no runner detected in the last commit. Set tests.command",
        "keys": new.keys,
        **{role: ", ".join(names) for role, names in new.roles},
    }
    typer.echo(f"Wrote {os.path.relpath(new.path)}")
    for name, value in summary.items():
        typer.echo(f"  {name:<14} {value}")
    typer.echo("Next: `scarsd doctor`, then write tickets/ID.md and `scarsd run ID`.")
