"""Reads and changes a text file so that every byte outside the change survives."""

import ast
import codecs
import difflib
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from scarsd.contracts.decoding import ASSUMED, decode
from scarsd.worker.errors import BadCall, ToolError

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # Not `splitlines`, which also breaks at form feeds and the like.
_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": ast.parse,
    ".json": json.loads,
    ".toml": lambda content: tomllib.loads(content.decode()),
}


@dataclass(frozen=True)
class TextFile:
    content: bytes
    text: str  # With its line endings as they are in the file.
    encoding: str

    @classmethod
    def decode(cls, content: bytes) -> Self:
        text, encoding = decode(content)
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content
        if "\0" in text or (is_wide and encoding != "utf-16"):
            raise ToolError("This is a binary file. Use bash for it.")
        return cls(content, text, encoding)

    def _replaced(self, start: int, end: int, new: str) -> bytes:
        """Return the file's bytes, with `new` in place of `text[start:end]`."""
        mark = next((mark for mark in _MARKS if self.content.startswith(mark)), b"")
        codec = _MARKS.get(mark, "utf-8")
        # This has a character for each of those in `text`, but gives back the very bytes that it came from.
        old = self.content.removeprefix(mark).decode(codec, "surrogateescape")
        before, after = (part.encode(codec, "surrogateescape") for part in (old[:start], old[end:]))
        try:
            return mark + before + new.encode(ASSUMED if self.encoding == ASSUMED else codec) + after
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(f"This file is not UTF-8 and cannot hold {character!r}. Write it as an escape.") from None

    @property
    def lines(self) -> list[str]:
        return [line.rstrip("\r\n") for line in _LINE.findall(self.text)]

    def rewritten(self, text: str) -> bytes:
        """Return new text in this file's encoding and line endings."""
        return self._replaced(0, len(self.text), _with_endings(text, self.text) if "\r\n" in self.text else text)

    def edited(self, old: str, new: str) -> bytes:
        """Replace the one place where `old` is: exactly if it can be found so, else whatever its lines' margins."""
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
        if not old:
            raise BadCall("old: it is empty. Quote the text to replace, or use write for a whole file.")
        if old == new:
            raise BadCall("new: it is the same as old, so this edit changes nothing.")
        exact = r"\r?\n".join(map(re.escape, old.split("\n")))
        found = self._only_match(exact)
        if found is None and old.strip():
            found = self._only_match(_loose_pattern(old))
            if found:
                new = _reindent(new, old, found[0])
        if found is None:
            raise ToolError(f"old: this text is not in the file.{self._nearest(old)}")
        new = _with_endings(new, found[0] if "\n" in found[0] else self.text)
        if new == found[0]:
            raise BadCall("new: the file reads like this already, so this edit changes nothing.")
        return self._replaced(found.start(), found.end(), new)

    def _only_match(self, pattern: str) -> re.Match[str] | None:
        matches = list(re.finditer(pattern, self.text, re.MULTILINE))
        if len(matches) > 1:
            lines = ", ".join(str(self.text.count("\n", 0, match.start()) + 1) for match in matches[:10])
            raise ToolError(f"old: this text is in {len(matches)} places (lines {lines}). Quote more around it.")
        return matches[0] if matches else None

    def _nearest(self, old: str) -> str:
        lines, wanted = self.lines, old.split("\n")
        stripped = [line.strip()[:200] for line in lines]
        anchor = max(wanted, key=lambda line: len(line.strip()))
        close = difflib.get_close_matches(anchor.strip()[:200], stripped, n=1, cutoff=0.5)
        if not close:
            return ""
        top = stripped.index(close[0]) - wanted.index(anchor)
        start = max(top - 2, 0)
        return " The nearest lines are:\n" + numbered(lines[start : top + min(len(wanted), 30) + 2], start + 1)


def numbered(lines: list[str], first: int) -> str:
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first))


def syntax_error(path: str, content: bytes) -> str | None:
    """Return why the file does not parse, for the languages that Python can check without running anything."""
    parse = _PARSERS.get(PurePosixPath(path).suffix)
    try:
        if parse:
            parse(content)
    except SyntaxError as error:
        return f"{error.msg} (line {error.lineno})"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def _loose_pattern(old: str) -> str:
    lines = (rf"[ \t]*{re.escape(line.strip())}[ \t]*" if line.strip() else r"[ \t]*" for line in _trimmed(old))
    return "^" + r"\r?\n".join(lines) + r"(?=\r?$)"


def _trimmed(text: str) -> list[str]:
    return text.strip("\n").split("\n")


def _reindent(new: str, old: str, found: str) -> str:
    """Give `new` the file's indentation wherever the model got that of `old` wrong."""
    margins: dict[str, str] = {}
    for quoted, actual in zip(_trimmed(old), found.split("\n"), strict=True):
        if quoted.strip() and margins.setdefault(_margin(quoted), _margin(actual)) != _margin(actual):
            raise ToolError(f"old: its indentation is not that of the file, which has:\n{found}")

    def fit(line: str) -> str:
        margin = max((margin for margin in margins if line.startswith(margin)), key=len, default=None)
        return line if margin is None or not line.strip() else margins[margin] + line.removeprefix(margin)

    return "\n".join(map(fit, _trimmed(new)))


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _with_endings(text: str, like: str) -> str:
    mostly_crlf = like.count("\r\n") * 2 > like.count("\n")
    return re.sub(r"\r?\n", "\r\n", text) if mostly_crlf else text
