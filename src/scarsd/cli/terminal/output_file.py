"""Saves the file that `export` or `report` was asked for."""

import os
import sys
import tempfile
from pathlib import Path

from scarsd.api.export import Document
from scarsd.contracts.base import SetupError


def save(document: Document, output: Path | None) -> Path | None:
    """Replace a file whole or not at all, and return its path. `-` is standard output, which returns None."""
    path = output or Path(document.default_name)
    if str(path) == "-":
        document.write(sys.stdout.buffer)
        return None
    if path.is_dir() or not path.parent.is_dir():
        problem = "is a folder" if path.is_dir() else "is in a folder that does not exist"
        raise SetupError(f"{path} {problem}. Give -o a file's name, or - for standard output.")
    if path.exists() and not path.is_file():  # Renaming over a device or a pipe would remove it.
        with path.open("wb") as file:
            document.write(file)
        return path
    with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".scarsd-") as folder:
        with (partial := Path(folder, "partial")).open("wb") as file:
            document.write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path.resolve())
    return path
