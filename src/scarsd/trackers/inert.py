"""Stopping text from triggering a service, which obeys what it finds in comments, titles and commit messages."""

import re
import unicodedata

from scarsd.contracts.text import printable

# Invisible, and no part of any name or command. A backslash would not do: mentions are found after rendering.
JOINER = "\u2060"
_TITLE_LENGTH = 240

_KEYWORD = r"(?<![a-z])(?:clos|fix|resolv|implement|complet|reopen)(?:e|es|ed|s|ing)?[:\s]+(?:issues?\s+)?"
_CLOSES_NUMBER = re.compile(
    rf"({_KEYWORD})((?:[\w./-]{{0,200}}[#!]|G[HL]-)\d+|\[issue:[^\s\]]+\]|https?://[^\s()]*[^\s().,;])", re.IGNORECASE
)
_CLOSES_KEY = re.compile(rf"({_KEYWORD})(?=[a-z][a-z0-9_]*-\d)", re.IGNORECASE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[\w\"'])")
_QUICK_ACTION = re.compile(r"^([ \t]*)(?=/[A-Za-z])", re.MULTILINE)
_SKIP_CI = re.compile(r"\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]", re.IGNORECASE)
_JIRA_KEY = re.compile(r"\b[A-Z][A-Z0-9_]+-\d")
# Not keys, though they have the shape of one.
_STANDARD = r"(?:utf|ucs|sha|aes|crc|iso|rfc|pep|cve|ieee|latin|base|x86|windows)-"
_CLOSES_WHOLE_KEY = re.compile(rf"({_KEYWORD})(?!{_STANDARD})([a-z][a-z0-9_]*-\d+)", re.IGNORECASE)
_CODE_OR_COMMAND = re.compile(r"`[^`\n]+`|(?P<live>(?<![A-Za-z0-9])@\w(?:[\w./-]*\w)?|^/[a-z_]+(?!\S))", re.MULTILINE)
_BLANK = re.compile("[\u034f\u115f\u1160\u180b-\u180f\u2800\u3164\uffa0\ufe00-\ufe0e\U000e0000-\U000e0fff]")
# After a symbol, this one makes it an emoji, which some teams begin each subject with.
_STRAY_SELECTOR = re.compile("(?<![\u2100-\u2bff\U0001f000-\U0001faff])\ufe0f")
_DRAFT = re.compile(r"^(?=[\[(]?(draft|wip)\b)", re.IGNORECASE)


def inert(text: str) -> str:
    """Change text so that it looks the same but mentions nobody, closes nothing, runs no command and skips no CI."""
    text = _CLOSES_NUMBER.sub(r"\1(\2)", printable(text))
    # Not in brackets like the rest, since `Fix UTF-8` has the same shape as `Fix PAY-8`.
    text = _CLOSES_KEY.sub(rf"\1{JOINER}", text)
    text = _MENTION.sub(f"@{JOINER}", text)
    text = _QUICK_ACTION.sub(rf"\1{JOINER}", text)
    if _JIRA_KEY.search(text):
        text = re.sub(r"(?<!\S)#(?=[A-Za-z])", f"#{JOINER}", text)  # Jira's smart commits: `PAY-8 #done`.
    return _SKIP_CI.sub(r"(\1)", text)


def visibly_inert(text: str) -> str:
    """Like `inert`, for a commit message. That is searched and kept for good, so it gets no invisible character."""
    text = _CLOSES_NUMBER.sub(r"\1(\2)", only_visible(text))
    text = _CLOSES_WHOLE_KEY.sub(r"\1(\2)", text)
    text = _CODE_OR_COMMAND.sub(lambda found: f"`{found[0]}`" if found["live"] else found[0], text)
    lines = (
        re.sub(r"(?<!\S)#(?=[A-Za-z])", "# ", line) if _JIRA_KEY.search(line) else line for line in text.split("\n")
    )
    return _SKIP_CI.sub(r"(\1)", "\n".join(lines))


def only_visible(text: str) -> str:
    """Drop the characters that take no room, and make each unusual space a plain one."""
    shown = "".join(each for each in printable(text) if unicodedata.category(each) != "Cf")
    return re.sub(r"[^\S\n\t]", " ", _STRAY_SELECTOR.sub("", _BLANK.sub("", shown)))


def inert_title(text: str, limit: int = _TITLE_LENGTH) -> str:
    """Make one inert line within the limit, which does not turn a pull request into a draft."""
    line = _DRAFT.sub(JOINER, inert(" ".join(printable(text).split())))
    return line if len(line) <= limit else line[: limit - 1] + "…"
