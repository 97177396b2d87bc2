"""`scarsd init`."""

import os
from pathlib import Path

import typer


def init() -> None:
    """Write a scarsd.toml for this repository, from its test runner and the keys that are set."""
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
