"""Writes a ticket's record as one receipt."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from scarsd.contracts.base import SetupError
from scarsd.ledger.entries import DeliveryPrepared, Ending, Entry
from scarsd.ledger.journal import Journal
from scarsd.receipts.container import Writer
from scarsd.receipts.materials import OnDisk, digests_in
from scarsd.workspace.git import signatures as signing
from scarsd.workspace.git.repository import Repository

SIGNATURE_NAMESPACE = "scarsd-receipt"


def write_receipt(file: BinaryIO, repo: Repository, journal: Journal, key: Path | None = None) -> None:
    """Write the receipt. The same record always gives the same bytes, apart from the signature."""
    writer, entries = Writer(file), [link.entry for link in journal.links]
    for link in journal.links:
        writer.add("entry", link.hash, link.text.encode())
    for name, content in _files(repo, entries):
        writer.add("file", name, content)
    # These are git's own objects and not a patch, because each is bound by its id to what the chain names.
    objects = [entry.body.commit for entry in entries if isinstance(entry.body, DeliveryPrepared)]
    if candidate := journal.state.change.candidate:
        objects += repo.git("rev-list", "--objects", "--no-object-names", f"{candidate.commit}^!").decode().split()
    for kind, name, content in _git_objects(repo, list(dict.fromkeys(objects))):
        writer.add(kind, name, content)
    writer.finish((lambda message: signing.sign(message, key, SIGNATURE_NAMESPACE)) if key else None)


def _files(repo: Repository, entries: Sequence[Entry]) -> Iterator[tuple[str, bytes]]:
    materials = OnDisk(repo)
    for name in dict.fromkeys(name for entry in entries for name in digests_in(entry.body)):
        if repo.state.blobs.path(name).exists():
            yield name, materials.blob(name)
    for ending in (entry.body for entry in entries if isinstance(entry.body, Ending)):
        if ending.transcript:
            yield ending.transcript, materials.transcript(ending.worker, ending.transcript)


def _git_objects(repo: Repository, names: Sequence[str]) -> Iterator[tuple[str, str, bytes]]:
    reply = io.BytesIO(repo.git("cat-file", "--batch", input="".join(f"{name}\n" for name in names).encode()))
    for name in names:
        _, kind, *size = reply.readline().decode().split()
        if not size:
            raise SetupError(f"The object {name[:12]} is no longer in this repository. Restore it from a backup.")
        yield kind, name, reply.read(int(size[0]) + 1)[:-1]
