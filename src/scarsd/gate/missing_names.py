"""Tells from a failure's message whether a test failed only because something that it names does not exist yet."""

import re
from collections.abc import Collection
from posixpath import basename

_PYTHON = re.compile(
    r"(ImportError|ModuleNotFoundError|NameError)\b"
    # An attribute that `None` or a built-in value lacks shows a wrong result, not a missing name.
    r"|AttributeError: (module |type object |<.*> |'(?!NoneType)_?[A-Z]\w*' object )"
    r".*(has no|does not have the) attribute"
    r"|TypeError: .* got an unexpected keyword argument"
    r"|(AssertionError: )?assert False\n.*where False = hasattr\("
)
_JAVASCRIPT = re.compile(
    r"is not (a function|a constructor|defined)\b|Cannot find (module|package)|does not provide an export named"
    r"|Failed to (load url|resolve import)"
)
_PYTHON_FRAME = re.compile(r'(?m)^(?:([^\s:]+\.py|<frozen [\w.]+>):\d+: |\s*File "(.*)", line \d+)')
_JAVASCRIPT_FRAME = re.compile(r"(?m)^\s*at (?:.*\()?(.*?)(?:\?.*)?:\d+:\d+\)?$")
# What looks a name up on a test's behalf.
_LOOKUPS = re.compile(r"importlib|\b(mock|monkeypatch|pkgutil)\.py|^node:|node_modules")


def wants_a_name(message: str, file: str, test_files: Collection[str]) -> bool:
    """The same error raised inside the code under test is a bug that the test has found, so the place counts too."""
    if file.endswith(".py"):
        is_missing = bool(_PYTHON.match(_python_error(message)))
        innermost_first = ["".join(groups) for groups in reversed(_PYTHON_FRAME.findall(message))][:1]
    else:
        first_line = message.partition("\n")[0]
        is_missing = bool(_JAVASCRIPT.search(first_line)) and not re.match(r"Assert|.*\bexpect", first_line)
        innermost_first = _JAVASCRIPT_FRAME.findall(message)
    place = next((path for path in innermost_first if not _LOOKUPS.search(path)), None)
    return is_missing and (place is None or basename(place) in map(basename, (file, *test_files)))


def _python_error(message: str) -> str:
    """Return the last exception of a traceback, which is the one that failed the test."""
    if marked := re.findall(r"(?m)(?:^E(?: .*)?\n?)+", message):
        return re.sub(r"(?m)^E +", "", marked[-1])
    return next(reversed(re.findall(r"(?m)^\w+Error\b.*", message)), "")
