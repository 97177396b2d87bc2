"""`scarsd export`."""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    RECEIPT = "receipt"
    IN_TOTO = "in-toto"
    SARIF = "sarif"
    ATIF = "atif"


def export(
    ticket: Annotated[str, typer.Argument(metavar="TICKET", help="The ticket's id or file.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: named for the ticket. - is standard output."),
    ] = None,
    kind: Annotated[
        Format, typer.Option("--format", help="in-toto for the test runs, sarif for findings, atif for transcripts.")
    ] = Format.RECEIPT,
    key: Annotated[
        Path | None, typer.Option("--sign", metavar="KEY", help="Sign the receipt with this SSH key.")
    ] = None,
) -> None:
    """Write a ticket's record as one file that anyone can verify, or in a format that other tools read."""
    from scarsd.api.export import export
    from scarsd.cli.terminal.output_file import save
    from scarsd.contracts.text import printable

    if path := save(export(Path.cwd(), ticket, kind=kind.value, key=key), output):
        check = f" Anyone can check it: scarsd verify {shlex.quote(str(path))}" if kind is Format.RECEIPT else ""
        print(printable(f"Wrote {path}.{check}"))
