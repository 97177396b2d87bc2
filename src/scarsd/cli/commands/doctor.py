"""`scarsd doctor`."""

import textwrap
from itertools import chain
from typing import Annotated

import typer

_MARKS = {"ok": typer.colors.GREEN, "warn": typer.colors.YELLOW, "fail": typer.colors.RED, "skip": typer.colors.YELLOW}


def doctor(
    models: Annotated[bool, typer.Option("--models", help="Also call each model, and check its tool calls.")] = False,
) -> None:
    """Check git, the settings, the keys, the sandbox and the test suite. Calls no model unless asked."""
    from scarsd.api.doctor import check_up
    from scarsd.api.model_check import examine_models
    from scarsd.contracts.text import printable

    failed = False
    for finding in chain(check_up(), examine_models() if models else ()):
        mark = typer.style(f"{finding.result:<4}", fg=_MARKS[finding.result], bold=True)
        first, *rest = printable(finding.text).split("\n")
        typer.echo(f"{mark}  {finding.subject:<8}  {first}")
        for line in rest:
            typer.echo(textwrap.indent(line, " " * 16))
        failed |= finding.result == "fail"
    if failed:
        raise typer.Exit(2)
