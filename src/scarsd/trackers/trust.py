"""Which comments workers may read. Anyone can comment on a public project, and workers act on what they read."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from scarsd.contracts.base import digest
from scarsd.contracts.text import printable
from scarsd.trackers.protocols import Remark, TrustedRemarks

# It is visible, since Jira and Linear keep no hidden text. The author cannot mark it: the token may be a person's.
_SIGNATURE = re.compile(r"(?:\A|\n)(Posted by scarsd, ref [0-9a-f]{16})\s*\Z")
_CODE_OR_COMMENT = re.compile(
    r"(?P<code>^[ \t>]*(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t>]*(?P=fence)|\Z)"
    r"|(?<![`\\])(?P<ticks>`++)[^\n]*?(?P=ticks))|<!--.*?(?:-->|(?P<open>\Z))",
    re.DOTALL | re.MULTILINE,
)
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")


@dataclass(frozen=True)
class Person:
    """An account. `id` is what `tracker.hears` names, and never a name that its owner may choose freely."""

    id: str
    name: str = ""
    is_member: bool = False
    is_bot: bool = False


NOBODY = Person("", "a deleted or outside account")


@dataclass(frozen=True)
class RawComment:
    id: str
    by: Person
    body: str
    at: datetime
    is_internal: bool = False
    path: str | None = None
    line: int | None = None

    @property
    def signature(self) -> str | None:
        """The line that ends scarsd's own comments. A reply that quotes one does not have it."""
        return found[1] if (found := _SIGNATURE.search(self.body)) else None


def signature(once: str) -> str:
    return f"Posted by scarsd, ref {digest(once)[:16]}"


def trusted_remarks(
    comments: Iterable[RawComment], hears: Iterable[str], maintains: Callable[[Person], bool]
) -> TrustedRemarks:
    """Keep the comments of those in `hears`. Internal notes are left out, since they could reach a pull request."""
    words = {word.lower() for word in hears}
    names = {word.removeprefix("@") for word in words - {"everyone", "maintainers"}}

    def is_trusted(person: Person) -> bool:
        if "everyone" in words:
            return True
        return bool(person.id) and (person.id.lower() in names or ("maintainers" in words and maintains(person)))

    # By id, since a comment that arrives between two pages pushes another onto both.
    others = {each.id: each for each in comments if each.body.strip() and not each.signature}.values()
    remarks = tuple(
        Remark(
            id=each.id, author=name_of(each.by), body=each.body, at=each.at.timestamp(), path=each.path, line=each.line
        )
        for each in sorted(others, key=lambda each: each.at.timestamp())
        if not each.is_internal and is_trusted(each.by)
    )
    return TrustedRemarks(remarks=remarks, left_out=len(others) - len(remarks))


def name_of(person: Person) -> str:
    return " ".join(without_invisible(person.name or person.id).split())[:80]


def visible(markdown: str | None) -> str:
    """Remove HTML comments and invisible characters, which the person who chose the ticket did not see."""
    return _CODE_OR_COMMENT.sub(_shown, without_invisible(markdown or "")).strip("\n")


def without_invisible(text: str) -> str:
    return _TAG_CHARACTERS.sub("", printable(text))


def _shown(found: re.Match[str]) -> str:
    # A comment that is never closed hides the rest only if it begins its line.
    begins_line = not found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
    return found[0] if found["code"] or (found["open"] is not None and not begins_line) else ""
