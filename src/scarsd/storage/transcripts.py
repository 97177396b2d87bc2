"""Reading the end of a flight recorder, which is all that the orchestrator reads of one."""

import hashlib
import json
import mmap
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.transcript import TRANSCRIPT_FORMAT, Line, parse_line


def last_line(path: Path) -> Line | None:
    """The last whole line. A torn one, which a power cut can leave, is passed over."""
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
