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
    from scarsd.api.report import report
    from scarsd.cli.terminal.output_file import save
    from scarsd.contracts.text import printable

    if path := save(report(Path.cwd(), ticket), output):
        print(printable(f"Wrote {path}."))
