"""`scarsd doctor`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

_MARKS = {"ok": typer.colors.GREEN, "warn": typer.colors.YELLOW, "fail": typer.colors.RED, "skip": typer.colors.YELLOW}


def doctor(
    models: Annotated[bool, typer.Option("--models", help="Also call each model, and check its tool calls.")] = False,
) -> None:
    """Check git, the settings, the keys, the sandbox and the test suite. Calls no model unless asked."""
    from scarsd.api.doctor import doctor
    from scarsd.contracts.text import printable

    failed = False
    for finding in doctor(Path.cwd(), models=models, notify=lambda text: typer.echo(printable(text), err=True)):
        mark = typer.style(f"{finding.result:<4}", fg=_MARKS[finding.result], bold=True)
        first, *rest = printable(finding.text).split("\n")
        typer.echo(f"{mark}  {finding.subject:<8}  {first}")
        for line in rest:
            typer.echo(textwrap.indent(line, " " * 16))
        failed |= finding.result == "fail"
    if failed:
        raise typer.Exit(2)
