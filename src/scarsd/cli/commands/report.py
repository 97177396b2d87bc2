"""`scarsd report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    ticket: Annotated[str, typer.Argument(metavar="TICKET", help="The ticket's id or file.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: named for the ticket. - is standard output."),
    ] = None,
) -> None:
    """Write one HTML page for a reviewer: the verdict, the proof, the change and how it came about."""
    from scarsd.api.journals import read_journal
    from scarsd.cli.terminal.output_file import writing
    from scarsd.contracts.text import printable
    from scarsd.views.page.render import render

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        page = render(repo, journal)
    output = output or Path(f"{journal.ticket}.html")
    with writing(output) as file:
        file.write(page.encode())
    if str(output) != "-":
        print(printable(f"Wrote {output}."))
