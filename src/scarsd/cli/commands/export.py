"""`scarsd export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    RECEIPT = "receipt"
    IN_TOTO = "in-toto"
    SARIF = "sarif"
    ATIF = "atif"


_SUFFIXES = {Format.RECEIPT: "receipt", Format.IN_TOTO: "intoto.jsonl", Format.SARIF: "sarif", Format.ATIF: "atif.json"}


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
    import shlex

    from scarsd.api.journals import read_journal
    from scarsd.cli.terminal.output_file import writing
    from scarsd.contracts.base import SetupError
    from scarsd.contracts.text import printable
    from scarsd.receipts.export import write_receipt
    from scarsd.receipts.materials import OnDisk
    from scarsd.receipts.verification import violations
    from scarsd.views import atif, intoto, sarif

    if key and kind is not Format.RECEIPT:
        raise SetupError(f"--sign is for receipts, and {kind} is exported unsigned. Leave out --sign or --format.")
    with read_journal(Path.cwd(), ticket) as (repo, journal):
        entries, materials = [link.entry for link in journal.links], OnDisk(repo)
    if found := violations(entries, materials):
        raise SetupError(f"{journal.ticket} does not verify, so it was not exported. {found[0]}")
    output = output or Path(f"{journal.ticket}.{_SUFFIXES[kind]}")
    with writing(output) as file:
        if kind is Format.RECEIPT:
            write_receipt(file, repo, journal, key)
        else:
            render = {Format.IN_TOTO: intoto.render, Format.SARIF: sarif.render, Format.ATIF: atif.render}[kind]
            file.write(render(entries, materials).encode())
    if str(output) != "-":
        check = f" Anyone can check it: scarsd verify {shlex.quote(str(output))}" if kind is Format.RECEIPT else ""
        print(printable(f"Wrote {output}.{check}"))
