"""A request for a change, from wherever it came."""

import re
from typing import Literal

from scarsd.contracts.base import Blob, Frozen

ProofKind = Literal["red_green", "no_regression"]
USUAL_PRIORITY = 2
USUAL_BRANCH = "scarsd/{ticket}"
_PRIORITY_WORDS = (
    ("urgent", "critical", "blocker", "highest"),
    ("high", "major"),
    ("normal", "medium"),
    ("low", "minor"),
    ("lowest", "trivial"),
)


def priority_named(name: str) -> int | None:
    """Read a priority such as `1`, `P1` or `high`, which are the same. A lower number goes first."""
    name = name.strip().lower()
    if number := re.fullmatch(r"p?(\d{1,6})", name):
        return int(number[1])
    return next((level for level, words in enumerate(_PRIORITY_WORDS) if name in words), None)


class Comment(Frozen):
    author: str
    body: str


class Picture(Frozen):
    """A picture that a ticket shows, by the name that it has there. One that could not be had has no `content`."""

    name: str
    content: Blob | None = None


class Ticket(Frozen):
    """A ticket from a tracker also has its `key` there, its trusted `comments`, and a count of those left out."""

    id: str
    title: str
    body: str
    source: str
    proof: ProofKind | None = None
    priority: int = USUAL_PRIORITY
    key: str | None = None
    comments: tuple[Comment, ...] = ()
    left_out: int = 0
    is_closed: bool = False
    # These two are filled in when the ticket is opened.
    pictures: tuple[Picture, ...] = ()
    branch_pattern: str = USUAL_BRANCH

    @property
    def request(self) -> str:
        return f"# {self.title}\n\n{self.body}".strip()

    @property
    def text(self) -> str:
        """The request and its comments, which is what workers read."""
        return "\n\n".join([self.request, *(f"## Comment by {each.author}\n\n{each.body}" for each in self.comments)])

    @property
    def branch(self) -> str:
        return self.branch_pattern.replace("{ticket}", self.id)
