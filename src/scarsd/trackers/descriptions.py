"""Tells whether a person has written in a pull request's body, which scarsd must then not replace."""

import re

from scarsd.trackers.trust import signature

EDITED = (
    "> This description was edited, so scarsd no longer updates it, and any proof in it is of an earlier commit. "
    "The proof of each later commit is in a comment."
)
_BOX = re.compile(r"^[ \t>]*(?:[-+*]|\d+[.)])[ \t]+\[[ xX]\][^\r\n]*", re.MULTILINE)
_TICK = re.compile(r"\[[ xX]\]")


def signed(text: str) -> str:
    return f"{text}\n\n{_signature(text)}"


def replacement(old: str, new: str) -> str | None:
    """Return the new body with the old one's ticks, or None if a person would lose anything by it."""
    if not old.strip():
        return signed(new)
    text, _, last = old.strip().rpartition("\n")
    if last != _signature(text):
        return None
    boxes = [box.rstrip() for box in _BOX.findall(text)]
    if list(map(_unticked, boxes)) == list(map(_unticked, _BOX.findall(new))):
        return signed(_BOX.sub(lambda _: boxes.pop(0), new))
    # A rebase has brought another template, which has no place for the ticks.
    return signed(new) if all(box == _unticked(box) for box in boxes) else None


def _signature(text: str) -> str:
    """Ticks do not count, nor white space, since a forge's editor changes the line ends."""
    return signature(" ".join(_BOX.sub(lambda box: _unticked(box[0]), text).split()))


def _unticked(box: str) -> str:
    return _TICK.sub("[ ]", box, count=1).rstrip()
