"""Reading text as people and their editors save it."""

import codecs
import json
import re
import warnings
from pathlib import Path
from typing import BinaryIO, NamedTuple

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import printable

LIMIT = 256 * 1024
ASSUMED = "Windows-1252"

_DOCUMENTS = (b"%PDF-", b"{\\rtf", b"PK\x03\x04")
# Escape is absent, since people paste coloured logs.
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# Western text has an accent here and there. Whole words of them are another code page,
# and the two letters at the start are the mark of a damaged UTF-16 file.
_ACCENTS = re.compile("[\xc0-\xff]{3,}|\\A(?:ÿþ|þÿ)")
_LINE_END = re.compile("\r+\n|\r")


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(content: bytes) -> Decoded:
    """Read any bytes as text, without the byte order mark. Each byte that is not Unicode is read as Windows-1252."""
    # This looks only at the mark and the first zero bytes. Statistical detectors take short Western text for UTF-16.
    encoding = json.detect_encoding(content)
    try:
        return Decoded(content.decode(encoding), encoding)
    except UnicodeDecodeError:
        return Decoded(content.decode("utf-8-sig", errors=ASSUMED), ASSUMED)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode(ASSUMED, "replace"), error.end


codecs.register_error(ASSUMED, _as_windows_1252)


def written_text(content: bytes, name: str) -> str:
    """Decode what a person wrote, with `\\n` line ends. A `UnicodeWarning` tells them if the encoding was assumed."""
    text, encoding = decode(content)
    if encoding == ASSUMED:
        notice = f"{name} is not UTF-8, so it was read as {ASSUMED}. If that is not its encoding, save it as UTF-8."
        warnings.warn(printable(notice), UnicodeWarning, stacklevel=1)
    # Old Windows tools end a file with Ctrl-Z.
    return _LINE_END.sub("\n", text.removesuffix("\x1a").lstrip("\ufeff"))


def plain_text(content: bytes, name: str) -> str:
    """Like `written_text`, but refuse what is too large or is not text. `name` is what an error calls it."""
    if len(content) > LIMIT:
        raise SetupError(f"{name} is larger than the limit of {LIMIT // 1024} KiB. Shorten it.")
    text, encoding = decode(content)
    unreadable = _CONTROL.findall(text.removesuffix("\x1a"))
    if encoding == ASSUMED:
        unreadable += _ACCENTS.findall(text)
    if content.startswith(_DOCUMENTS) or sum(map(len, unreadable)) * 20 > len(text):
        raise SetupError(f"{name} is not plain text in UTF-8, UTF-16 or Latin-1. Save it as plain UTF-8 text.")
    if "\0" in text:
        line = len(_LINE_END.sub("\n", text.partition("\0")[0]).split("\n"))
        raise SetupError(f"{name} is not plain text: line {line} has a NUL byte. Save it as plain UTF-8 text.")
    return written_text(content, name)


def read_file(path: Path, name: str) -> str:
    """Read a file as `plain_text`."""
    try:
        with path.open("rb") as stream:
            return read_stream(stream, name)
    except OSError as error:
        raise SetupError(
            f"{name} cannot be read: {error.strerror}. It must be a text file that you may read."
        ) from None


def read_stream(stream: BinaryIO, name: str) -> str:
    """Read a stream as `plain_text`, and no further than the limit."""
    return plain_text(stream.read(LIMIT + 1), name)
