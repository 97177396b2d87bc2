"""Making text from models, commands and files safe to store and to show."""

import re
from collections.abc import Collection

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# These come with text that is copied from a web page or a chat. They look like a plain space, or like nothing.
ODD_SPACES = "\xa0\u1680\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")
_RAISED = re.compile(r"(?m)^(?:E +)?([\w.]*(?:Error|Exception)(?: \[\w+\])?: .*)")
_TELLING_LINES = (r"(?m)(?<=^E ).*\S", r"(?im)^.*(?:error|expect).*", r"(?m)^\S+:\d+:\d+: .*", ".*")


def storable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot encode."""
    return _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Remove what a terminal would obey rather than show."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", storable(text)))


def spelled_out(text: str) -> str:
    """Write control characters as escapes, because whoever reads a change must see that they are there."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], storable(text).replace("\r\n", "\n"))


def clipped(text: str, limit: int) -> str:
    """Keep the head and the tail of long text, and say how much lay between."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[-half:]}"


def counted(count: int, noun: str) -> str:
    """Put a number before a noun, as in `1 test` or `2 tests`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Collection[str], limit: int = 5) -> str:
    """Join the first few names, and say how many follow."""
    shown = ", ".join(list(names)[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def gist(failure: str) -> str:
    """Return the most telling line of a failure. The first would not do: a traceback begins with the test's source."""
    if raised := _RAISED.findall(failure):
        return str(raised[-1]).strip()
    lines = (re.search(pattern, failure) for pattern in _TELLING_LINES)
    return next(line[0].strip() for line in lines if line)
