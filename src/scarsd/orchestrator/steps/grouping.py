"""Tests grouped by the function that they are cases of, so that a brief shows a table of forty cases once.

This is for reading only. It has to guess for some runners, so no condition of the gate rests on it.
"""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from scarsd.contracts.text import counted

_CASE = r"""
    \[                      # pytest, Go and JUnit: adds[1-2]
    | \(                    # JUnit 5, NUnit and xUnit: adds(1, 2)
    | /                     # Go's JUnit reports and GoogleTest: adds/0
    | ::case_\d | ::_\d     # Rust's rstest and test-case: adds::case_1
    | \ with\ data\ set     # PHPUnit
"""
_FUNCTION = re.compile(rf"([\w.:$]*?\w)(?:{_CASE}|$)", re.VERBOSE)
_JAVASCRIPT = re.compile(r".*\.[cm]?[jt]sx?")
_VALUE = re.compile(r"""-?\d+(?:\.\d+)?|"[^"]*"|'[^']*'""")
_TRACEBACKS = 3


@dataclass(frozen=True)
class Group:
    function: str | None
    """None where the runner names a test by a sentence."""
    cases: dict[str, str]
    """Each case, and the message with which it failed."""

    def __str__(self) -> str:
        first, *others = self.cases
        if not others:
            return first
        if self.function:
            return f"{self.function} ({len(self.cases):,} cases)"
        return f"{first} (and {counted(len(others), 'more case')})"

    @property
    def examples(self) -> list[str]:
        """The first case to fail at each place in the test."""
        firsts: dict[tuple[str, ...], str] = {}
        for test, message in self.cases.items():
            firsts.setdefault(_failing_lines(test, message), test)
        return list(firsts.values())[:_TRACEBACKS]


def grouped(tests: Collection[str], message_of: Callable[[str], str] = lambda _: "") -> list[Group]:
    # Go and Node also report the test that holds the subtests, and it is not one more case.
    parents = {parent for test in tests for parent in (_function(test), test.rpartition(" > ")[0]) if parent != test}
    groups: dict[object, Group] = {}
    for test in sorted(set(tests) - parents):
        function, message = _function(test), message_of(test)
        key = function or _likeness(test, message)
        groups.setdefault(key, Group(function, {})).cases[test] = message
    return list(groups.values())


def _function(test: str) -> str | None:
    file, separator, name = test.partition("::")
    if not separator:
        return test
    found = _FUNCTION.match(name)
    return f"{file}::{found[1]}" if found and not _JAVASCRIPT.fullmatch(file) else None


def _likeness(test: str, message: str) -> tuple[str, object]:
    """Sentences are cases of one function if they fail on the same lines or, failing that, differ only in values."""
    file, _, name = test.partition("::")
    return file, _failing_lines(test, message) or _VALUE.sub("", name)


def _failing_lines(test: str, message: str) -> tuple[str, ...]:
    """The lines of the test's own file that its traceback goes through."""
    file = posixpath.basename(test.partition("::")[0])
    return tuple(re.findall(rf"\b{re.escape(file)}:(\d+)", message))
