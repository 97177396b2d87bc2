"""Reads workers' transcripts. A line that does not parse, which a power cut can leave, is skipped."""

import hashlib
import json
import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.transcript import TRANSCRIPT_FORMAT, Line, parse_line


class Follower:
    """Reads each whole line of a growing transcript once. A line that is still being written waits for a later call."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def new_lines(self) -> Iterator[Line]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            while (text := file.readline()).endswith(b"\n"):
                self._offset += len(text)
                yield from lines_of(text[:-1])


def lines_of(content: bytes) -> list[Line]:
    lines = []
    for text in content.split(b"\n"):
        with suppress(ValueError):
            lines.append(parse_line(text))
    return lines


def last_line(path: Path) -> Line | None:
    """Return the last whole line, without reading the rest of the file."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            _require_known_format(path, content.readline())
            end = content.rfind(b"\n", 0)
            while end >= 0:
                start = content.rfind(b"\n", 0, end)
                try:
                    return parse_line(content[start + 1 : end])
                except ValueError:
                    end = start
    except (FileNotFoundError, ValueError):  # An empty file cannot be mapped.
        pass
    return None


def first_line(path: Path) -> Line | None:
    try:
        with path.open("rb") as file:
            return parse_line(file.readline())
    except (FileNotFoundError, ValueError):
        return None


def file_digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def _require_known_format(path: Path, first: bytes) -> None:
    try:
        found = int(json.loads(first)["format"])
    except (ValueError, LookupError, TypeError):
        return
    if found > TRANSCRIPT_FORMAT:
        raise SetupError(f"{path} has format {found}, and this scarsd reads up to {TRANSCRIPT_FORMAT}. Upgrade scarsd.")
