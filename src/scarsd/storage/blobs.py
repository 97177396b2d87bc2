"""Stores large content, such as reports and briefs, in files that are named by their digest."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError, digest


class BlobError(SetupError):
    """A file that the ledger names is missing or altered."""


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a power cut leaves it whole or as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    except OSError:
        Path(temporary).unlink(missing_ok=True)
        raise


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name[2:]

    def put(self, content: bytes | str) -> str:
        data = content.encode() if isinstance(content, str) else content
        name = digest(data)
        if not self.path(name).exists():
            write_atomically(self.path(name), data)
        return name

    def get(self, name: str) -> bytes:
        path = self.path(name)
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            raise BlobError(f"{path} is missing. Restore it from a backup, or start over with --fresh.") from None
        if digest(content) != name:
            raise BlobError(f"{path} was altered. Restore it, or remove it and start over with --fresh.")
        return content
