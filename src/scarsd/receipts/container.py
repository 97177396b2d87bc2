"""The receipt as a file: a line that names the format, then sections, each a line `KIND NAME SIZE` and its bytes.

Nothing is compressed or escaped, so a pager can read it and its size is what it seems. Each section is named by a
digest: of its own bytes or, for the signature and the closing checksum (`seal`), of every byte before it.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from pydantic import ValidationError

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.text import printable
from scarsd.contracts.versions import RECEIPT_FORMAT
from scarsd.ledger.store import BrokenChain, Link, NewerRecord, read_chain, ticket_of

GIT_KINDS = ("commit", "tree", "blob")

_MIB = 2**20
_FIRST_LINE = re.compile(rb"scarsd receipt ([1-9]\d{0,8})\n")
_HEADING = re.compile(rb"([a-z]+) ([0-9a-f]{40}|[0-9a-f]{64}) (0|[1-9]\d{0,17})\n")
_LARGEST = {
    "entry": 8 * _MIB,
    "file": 128 * _MIB,
    **dict.fromkeys(GIT_KINDS, 128 * _MIB),
    "signature": 2**16,
    "seal": 0,
}
_LARGEST_CHAIN = 32 * _MIB
_LARGEST_RECEIPT = 2048 * _MIB
_MOST_SECTIONS = 200_000


class Altered(SetupError):
    """The receipt is not as it was written."""


@dataclass(frozen=True)
class ReceiptSignature:
    message: bytes
    armoured: str


class _Limits:
    """Limits the size of a receipt. The writer applies them too, so it never makes one that the reader would refuse."""

    def __init__(self, make_error: Callable[[str], SetupError]) -> None:
        self._make_error = make_error
        self._sections = self._chain = self._total = 0

    def count(self, kind: str, size: int) -> None:
        self._sections += 1
        self._chain += size if kind == "entry" else 0
        self._total += size
        limits = (
            (f"bytes in one {kind}", size, _LARGEST[kind]),
            ("bytes of entries", self._chain, _LARGEST_CHAIN),
            ("bytes", self._total, _LARGEST_RECEIPT),
            ("sections", self._sections, _MOST_SECTIONS),
        )
        for what, found, limit in limits:
            if found > limit:
                raise self._make_error(f"more than {limit:,} {what}")


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._running_hash = file, hashlib.sha256()
        remedy = "Check it where it is, with `scarsd verify TICKET`."
        self._limits = _Limits(lambda excess: SetupError(f"The receipt would hold {excess}. {remedy}"))
        self._write(f"scarsd receipt {RECEIPT_FORMAT}\n".encode())

    def add(self, kind: str, name: str, content: bytes) -> None:
        self._limits.count(kind, len(content))
        self._write(f"{kind} {name} {len(content)}\n".encode(), content, b"\n")

    def finish(self, sign: Callable[[bytes], str] | None = None) -> None:
        if sign:
            so_far = self._running_hash.hexdigest()
            self.add("signature", so_far, sign(so_far.encode()).encode())
        self.add("seal", self._running_hash.hexdigest(), b"")

    def _write(self, *parts: bytes) -> None:
        for part in parts:
            self._file.write(part)
            self._running_hash.update(part)


class Receipt:
    """An open receipt whose checksum and chain are valid. Only its entries are kept in memory."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self._extents: dict[tuple[str, str], tuple[int, int]] = {}
        self._entries: list[str] = []
        self.signature: ReceiptSignature | None = None
        self._index()
        self.links = self._chain()

    def blob(self, name: str) -> bytes:
        return self._section("file", name)

    def transcript(self, worker: str, name: str) -> bytes:
        return self._section("file", name)

    def commit(self, name: str) -> bytes:
        return self._section("commit", name)

    def git_objects(self) -> Iterator[tuple[str, bytes]]:
        return ((kind, self._section(kind, name)) for kind, name in self._extents if kind in GIT_KINDS)

    def _index(self) -> None:
        file = self._file
        so_far = hashlib.sha256(self._first_line())
        remedy = "No scarsd writes one so large: ask for it to be exported again."
        limits = _Limits(lambda excess: SetupError(f"{self._name} holds {excess}. {remedy}"))
        kind = ""
        while kind != "seal":
            offset, before = file.tell(), so_far.hexdigest()
            if not (heading := _HEADING.fullmatch(file.readline(128))) or heading[1].decode() not in _LARGEST:
                raise self._altered(f"it is cut short or garbled at byte {offset:,}")
            kind, name, size = heading[1].decode(), heading[2].decode(), int(heading[3])
            limits.count(kind, size)
            if self.signature and kind != "seal":
                raise self._altered("something was added after its signature")
            self._extents[kind, name] = (file.tell(), size)
            so_far.update(heading[0])
            own = _hasher(kind, name, size)
            for start in range(0, size, _MIB):
                so_far.update(chunk := file.read(min(_MIB, size - start)))
                own.update(chunk)
            so_far.update(b"\n")
            if file.read(1) != b"\n" or name != (before if kind in ("signature", "seal") else own.hexdigest()):
                raise self._altered(f"the {kind} at byte {offset:,} does not match its digest")
            if kind == "entry":
                self._entries.append(name)
            elif kind == "signature":
                self.signature = ReceiptSignature(name.encode(), self._read(kind, name).decode(errors="replace"))
        if file.read(1):
            raise self._altered("something was added after its seal")

    def _first_line(self) -> bytes:
        line = self._file.readline(64)
        if not (first := _FIRST_LINE.fullmatch(line)):
            if _FIRST_LINE.fullmatch(line.replace(b"\r", b"")):
                raise SetupError(f"{self._name} has had its line ends converted. Copy it again, as a binary file.")
            raise SetupError(f"{self._name} is not a receipt. `scarsd export TICKET -o FILE` writes one.")
        if (found := int(first[1])) > RECEIPT_FORMAT:
            raise SetupError(
                f"{self._name} has format {found}, and this scarsd reads up to {RECEIPT_FORMAT}. Upgrade scarsd."
            )
        return line

    def _chain(self) -> list[Link]:
        if not self._entries:
            raise self._altered("it has no entries")
        texts = [self._section("entry", name).decode(errors="replace") for name in self._entries]
        try:
            return read_chain(ticket_of(texts[0]), texts, self._entries[-1])
        except (ValidationError, BrokenChain):
            raise self._altered("its seal holds, but its entries do not form a chain") from None
        except NewerRecord as error:
            raise NewerRecord(printable(f"{self._name} cannot be checked. {error}")) from None

    def _section(self, kind: str, name: str) -> bytes:
        if (kind, name) not in self._extents:
            raise SetupError(f"the {kind} {name[:12]} is not in the receipt")
        content = self._read(kind, name)
        # The file may have changed since it was indexed.
        (own := _hasher(kind, name, len(content))).update(content)
        if own.hexdigest() != name:
            raise self._altered("it changed while it was being read")
        return content

    def _read(self, kind: str, name: str) -> bytes:
        offset, size = self._extents[kind, name]
        return os.pread(self._file.fileno(), size, offset)

    def _altered(self, problem: str) -> Altered:
        return Altered(f"{self._name} was altered: {problem}.")


def _hasher(kind: str, name: str, size: int) -> "hashlib._Hash":
    if kind not in GIT_KINDS:
        return hashlib.sha256()
    return hashlib.new("sha256" if len(name) == len(digest("")) else "sha1", f"{kind} {size}\0".encode())
