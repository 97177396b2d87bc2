"""`scarsd diff`."""

from pathlib import Path
from typing import Annotated

import typer

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def diff(ticket: Annotated[str, typer.Argument(metavar="TICKET", help="The ticket's id or file.")]) -> None:
    """Show a ticket's latest change, delivered or not."""
    from scarsd.api.diff import diff
    from scarsd.contracts.text import spelled_out

    name, patch = diff(Path.cwd(), ticket)
    if patch is None:
        typer.echo(f"{name} has no change to show.", err=True)
        return
    in_header = False
    for line in patch.split("\n")[:-1]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        text = line.removesuffix("\r")
        shown = spelled_out(text) + line[len(text) :]
        typer.secho(shown, bold=in_header or None, fg=None if in_header else _COLOURS.get(line[:1]))
