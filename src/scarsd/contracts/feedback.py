"""What comes back on a delivered change, from a file or from a pull request."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent
from typing import Literal

from pydantic import Field

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.text import ODD_SPACES, printable

MOST_ITEMS = 50
MOST_CHARACTERS = 60_000

_BULLET = re.compile(rf"([ {ODD_SPACES}]*)(?:[-+*•]|\d{{1,3}}[.)])[\s{ODD_SPACES}]+(?=\S)")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_PLACE = re.compile(r"`?(?![\d.]+:)(?=[^\s:`]*[./])([^\s:`]+):([1-9]\d{0,6})(?::\d+)?`?:?\s+(?=\S)")


class Feedback(Frozen):
    """One comment from a person, or one failed check."""

    text: str = Field(min_length=1)
    author: str = Field(description="Who wrote it, or the name of the check that failed.")
    kind: Literal["comment", "check"] = "comment"
    path: str | None = None
    line: int | None = None
    context: str = Field(default="", description="What it refers to: a log, a hunk, the words before a list.")
    outside_id: str | None = Field(default=None, description="Its id on the service that it came from.")

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.path and self.line else self.path or ""


def split_feedback(text: str, author: str) -> list[Feedback]:
    """Make an item of each entry of a Markdown list. Text without a list is one item."""
    opening, *entries = _sections(printable(text))
    if not entries:
        opening, entries = "", [opening] if opening else []
    items: list[Feedback] = []
    for entry in entries:
        place = _PLACE.match(entry)
        path, line = (place[1].removeprefix("./"), int(place[2])) if place else (None, None)
        body = entry[place.end() :] if place else entry
        items.append(Feedback(text=body, author=author, path=path, line=line, context="" if items else opening))
    return items


def _sections(text: str) -> Iterator[str]:
    """Yield the text before the list, and then each entry. A list inside a code block is not split."""
    first = fence = ""
    rest: list[str] = []
    deepest = 3  # A bullet that is indented by more than this belongs to the text above it.
    for line in text.split("\n"):
        if not fence and (bullet := _BULLET.match(line)) and len(bullet[1]) <= deepest:
            yield _joined(first, rest)
            first, rest, deepest = line[bullet.end() :], [], len(bullet[1]) + 1
            continue
        rest.append(line)
        if (mark := _FENCE.match(line)) and mark[1].startswith(fence):
            fence = "" if fence else mark[1]
    yield _joined(first, rest)


def _joined(first: str, rest: Sequence[str]) -> str:
    return "\n".join([first, dedent("\n".join(rest))]).strip()


def require_triable(feedback: Sequence[Feedback]) -> None:
    """Refuse more feedback than Triage can read whole, rather than cut it."""
    remedy = "Give the most important now, and the rest once that is delivered."
    if len(feedback) > MOST_ITEMS:
        raise SetupError(f"The feedback has {len(feedback):,} items, and Triage takes {MOST_ITEMS} at once. {remedy}")
    if (size := sum(len(each.text) + len(each.context) for each in feedback)) > MOST_CHARACTERS:
        raise SetupError(f"The feedback has {size:,} characters, and the limit is {MOST_CHARACTERS:,}. {remedy}")
