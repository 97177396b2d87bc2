"""What scarsd posts. A post is built from parts and never from Markdown, so that no text in it can become markup.

[Heading("Proof"), Paragraph(("Witness: ", Code(test))), TableBlock(("Finding", "Answer"), rows), CodeBlock(log)]
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import assert_never
from urllib.parse import quote

from scarsd.contracts.text import clipped, counted, printable
from scarsd.trackers.inert import JOINER, inert

_SPAN_LENGTH = 2_000
_LISTING_LENGTH = 8_000
_ADDRESS = re.compile(r"(https?://[^\s`|<>()]*[^\s`|<>().,;:!?])")
_MARKUP = re.compile(r"[\\`*\[\]|~${}]|(?<![^\W_])_|_(?![^\W_])|!$")
_REFERENCE = re.compile(r"([#!]|\bG[HL]-)(?=\d)", re.IGNORECASE)
_OPENS_BLOCK = re.compile(r"^(?:(\d+)(?=[.)])|(?=[#+=:-]))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Hyperlink:
    """A link to an address that scarsd or the service made. An address in plain text is shown as code instead."""

    text: str
    url: str


Span = str | Code | Hyperlink
Inline = Span | Sequence[Span]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    line: Inline


@dataclass(frozen=True)
class Bullets:
    rows: Sequence[Inline]


@dataclass(frozen=True)
class TableBlock:
    header: Sequence[str]
    rows: Sequence[Sequence[Inline]]


@dataclass(frozen=True)
class CodeBlock:
    """Lines kept as they are: a quotation, a diff, a log."""

    text: str

    @property
    def shown(self) -> str:
        return inert(clipped(self.text.strip("\n"), _LISTING_LENGTH))


@dataclass(frozen=True)
class TeamMarkdown:
    """Part of the repository's own template, which keeps its markup. It is only for a pull request's body."""

    text: str


PostBlock = Heading | Paragraph | Bullets | TableBlock | CodeBlock | TeamMarkdown
Post = Sequence[PostBlock]


def as_markdown(post: Post) -> str:
    return "\n\n".join(filter(None, map(_block, post)))


def fitted(post: Post, fits: Callable[[Post], bool]) -> Post:
    """Cut a post to as many blocks and rows as fit, and add a line that says how many were left out."""
    if fits(post):
        return post
    total = sum(map(_rows, post))

    def without(count: int) -> Post:
        return [*_first(post, total - count), Paragraph(f"Cut to fit: {counted(count, 'more item')} left out.")]

    return without(bisect_left(range(total), True, key=lambda count: fits(without(count))))


def spans(line: Inline) -> Iterator[Span]:
    """Yield the line's parts, each inert and on one line. Adjacent strings are joined first, as a reader sees them."""
    parts = [line] if isinstance(line, str | Code | Hyperlink) else line
    # Code that shows nothing would keep apart two strings that a reader joins.
    parts = [part for part in parts if not isinstance(part, Code) or printable(part.text).strip()]
    for is_text, run in groupby(parts, key=lambda part: isinstance(part, str)):
        for part in ["".join(map(str, run))] if is_text else run:
            text = part if isinstance(part, str) else part.text
            text = inert(re.sub(r"\s+", " ", clipped(printable(text), _SPAN_LENGTH)))
            if isinstance(part, Hyperlink) and _ADDRESS.match(part.url):
                yield Hyperlink(text, quote(printable(part.url), safe="/:?&=#%+,"))
            elif isinstance(part, Code):
                yield Code(text.strip())
            else:
                pieces = enumerate(_ADDRESS.split(text))
                yield from (Code(piece) if index % 2 else piece for index, piece in pieces if piece)


def fenced(text: str, language: str = "") -> str:
    """Quote text in a code block that nothing inside it can close."""
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def code_span(text: str) -> str:
    ticks, pad = _backticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _block(block: PostBlock) -> str:
    match block:
        case Heading(text):
            return f"### {_line(text)}"
        case Paragraph(line):
            return _line(line)
        case Bullets(rows):
            return "\n".join(f"- {_line(row)}" for row in rows)
        case TableBlock(header, rows):
            top, *rest = (f"| {' | '.join(map(_line, row))} |" for row in (header, *rows))
            return "\n".join([top, "|---" * len(header) + "|", *rest])
        case CodeBlock():
            return fenced(block.shown)
        case TeamMarkdown(text):
            return inert(text)
        case _:
            assert_never(block)


def _line(line: Inline) -> str:
    text = ""
    for span in spans(line):
        if isinstance(span, Hyperlink):
            text += f"[{_escaped(span.text)}]({span.url})"
        elif isinstance(span, Code):
            # Services disagree on whether a bar in code ends a table's cell, and what followed would be markup.
            pieces = (code_span(piece) if piece else "" for piece in span.text.split("|"))
            text += (JOINER if text.endswith("`") else "") + r"\|".join(pieces)
        else:
            text += _escaped(span)
    return _OPENS_BLOCK.sub(r"\1\\", text.strip())


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _REFERENCE.sub(rf"\1{JOINER}", text)).translate(_ENTITIES)


def _rows(block: PostBlock) -> int:
    return max(1, len(block.rows)) if isinstance(block, Bullets | TableBlock) else 1


def _first(post: Post, count: int) -> Iterator[PostBlock]:
    for block in post:
        if count <= 0:
            return
        yield replace(block, rows=block.rows[:count]) if isinstance(block, Bullets | TableBlock) else block  # type: ignore[arg-type]
        count -= _rows(block)
