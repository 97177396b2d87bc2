"""Writing the file that a command was asked for."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from scarsd.contracts.base import SetupError


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file is replaced whole or not at all. `-` is standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        return
    if path.is_dir() or not path.parent.is_dir():
        problem = "is a folder" if path.is_dir() else "is in a folder that does not exist"
        raise SetupError(f"{path} {problem}. Give -o a file's name, or - for standard output.")
    if path.exists() and not path.is_file():  # Renaming over a device or a pipe would remove it.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".scarsd-") as folder:
        with (partial := Path(folder, "partial")).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
