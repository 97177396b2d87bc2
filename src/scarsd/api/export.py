"""A ticket's record as a receipt, or in a format that other tools read."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from scarsd.api.journals import read_journal
from scarsd.contracts.base import SetupError
from scarsd.receipts.export import write_receipt
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.verification import violations
from scarsd.views import atif, intoto, sarif

ExportFormat = Literal["receipt", "in-toto", "sarif", "atif"]
_RENDERERS = {
    "in-toto": ("intoto.jsonl", intoto.render),
    "sarif": ("sarif", sarif.render),
    "atif": ("atif.json", atif.render),
}


@dataclass(frozen=True)
class Document:
    """A file to be saved. It has a function and not bytes, because a receipt can be too large to hold in memory."""

    default_name: str
    write: Callable[[BinaryIO], object]


def export(folder: Path, ticket: str, *, kind: ExportFormat = "receipt", key: Path | None = None) -> Document:
    """Export a record, provided that it verifies. `key` is the SSH key with which to sign a receipt."""
    if key and kind != "receipt":
        raise SetupError(f"--sign is for receipts, and {kind} is exported unsigned. Leave out --sign or --format.")
    with read_journal(folder, ticket) as (repo, journal):
        entries, materials = [link.entry for link in journal.links], OnDisk(repo)
    if found := violations(entries, materials):
        raise SetupError(f"{journal.ticket} does not verify, so it was not exported. {found[0]}")
    if kind == "receipt":
        return Document(f"{journal.ticket}.receipt", lambda file: write_receipt(file, repo, journal, key))
    suffix, render = _RENDERERS[kind]
    return Document(f"{journal.ticket}.{suffix}", lambda file: file.write(render(entries, materials).encode()))
