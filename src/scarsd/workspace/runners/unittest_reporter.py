"""Starts `-m MODULE` or a script as Python would, and reports the unittest suites that it runs.

    python REPORT.py -m unittest [ARGUMENTS] [--only-files FILE...]

This runs in the project's interpreter, so it keeps to the standard library of Python 3.7. It listens to the result that
the suite is given, which works under any runner, such as Django's. The report is a JSON list, written beside this file.
"""

from __future__ import annotations

import json
import runpy
import sys
import unittest
from functools import partial
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035


def tests_in(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from tests_in(each) if isinstance(each, unittest.BaseTestSuite) else [each]


def source_of(module: str) -> Path | None:
    """Find a module's file, even if importing it failed."""
    loaded = getattr(sys.modules.get(module), "__file__", None)
    stems = (Path(folder, *module.split(".")) for folder in sys.path)
    guesses = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file())
    return Path(loaded) if loaded else next(guesses, None)


def is_stand_in(test: Any) -> bool:
    """Return whether the loader made this test up, for a module that it could not import or that skipped itself."""
    return type(test).__module__ == "unittest.loader"


def locate(test: Any) -> tuple[str, str]:
    """Return a test's file, and its name as pytest would give it. A stand-in has no name."""
    kind = type(test)
    if is_stand_in(test):
        file, name = source_of(test._testMethodName), ""
    elif hasattr(test, "_dt_test"):
        file, name = test._dt_test.filename, test._dt_test.name
    else:
        file = source_of(kind.__module__)
        name = "::".join(test.id().replace(f"{kind.__module__}.", "", 1).split(".", 1))
    return str(Path(file).absolute() if file else test.id()), name


def keep_only(suite: Any, files: set[Path]) -> None:
    """Drop the tests of other test modules. All were imported, so the rest behave as in the whole suite."""

    def is_wanted(test: Any) -> bool:
        if isinstance(test, unittest.BaseTestSuite):
            keep_only(test, files)
            return True
        file = Path(locate(test)[0])
        return file in files or not file.match("test*.py")

    suite._tests[:] = filter(is_wanted, suite._tests)


class Listener:
    """Writes down what a result is told. Each public method has the name and arguments of the result's own."""

    def __init__(self, suite: Any, result: Any, events: list[dict[str, str]]) -> None:
        self._tests, self._events = list(tests_in(suite)), events
        for name in filter(lambda name: name.startswith("add"), dir(self)):
            if hasattr(result, name):
                setattr(result, name, partial(self._tell_both, getattr(self, name), getattr(result, name)))

    @staticmethod
    def _tell_both(ours: Any, theirs: Any, *arguments: Any) -> Any:
        ours(*arguments)
        return theirs(*arguments)

    def addSuccess(self, test: Any) -> None:
        self._record(test, "passed")

    def addError(self, test: Any, error: Any) -> None:
        formatter = unittest.TestResult()
        formatter.addError(test, error)
        self._record(test, "failed", formatter.errors[0][1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is None:
            self._record(test, "passed")
        else:
            self.addError(test, error)

    def addSkip(self, test: Any, reason: str) -> None:
        parent = getattr(test, "test_case", None)
        if isinstance(parent, unittest.TestCase):
            self._record(parent, "partly skipped")
        else:
            self._record(test, "skipped")

    def addExpectedFailure(self, test: Any, error: Any) -> None:
        self._record(test, "skipped")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(test, "failed", "It was expected to fail, and passed.")

    def _record(self, test: Any, status: str, message: str = "") -> None:
        for each in self._affected_by(test):
            file, name = locate(each)
            self._events.append({"file": file, "name": name, "status": status, "message": message})

    def _affected_by(self, test: Any) -> list[Any]:
        """A fixture is reported as `setUpClass (module.Class)`, and stands for every test that it serves."""
        if isinstance(test, unittest.TestCase):
            return [test]
        owner = test.id().partition("(")[2].rstrip(")")
        kinds = ((each, type(each).__module__, type(each).__qualname__) for each in self._tests)
        return [each for each, module, name in kinds if owner in (module, f"{module}.{name}")] or [test]


def listen(report: Path, files: set[Path]) -> None:
    """Report each outermost suite. One that a test runs by itself is that test's business."""
    plain = unittest.BaseTestSuite.__call__
    events: list[dict[str, str]] = []

    def outermost(suite: Any, result: Any, *arguments: Any, **options: Any) -> Any:
        if report.exists():
            report.unlink()
        if files:
            keep_only(suite, files)
        Listener(suite, result, events)
        result.failfast = False
        unittest.BaseTestSuite.__call__ = plain  # type: ignore[method-assign]
        returned = plain(suite, result, *arguments, **options)
        if not result.shouldStop:
            unittest.BaseTestSuite.__call__ = outermost  # type: ignore[method-assign, assignment]
            report.write_text(json.dumps(events))
        return returned

    unittest.BaseTestSuite.__call__ = outermost  # type: ignore[method-assign, assignment]


def main() -> None:
    words = sys.argv[1:]
    end = words.index("--only-files") if "--only-files" in words else len(words)
    listen(Path(__file__).with_suffix(""), {Path(file).absolute() for file in words[end + 1 :]})
    if words[0] == "-m":
        sys.argv, sys.path[0] = words[1:end], str(Path.cwd())
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = words[:end], str(Path(words[0]).resolve().parent)
        runpy.run_path(str(Path(words[0]).absolute()), run_name="__main__")


if __name__ == "__main__":
    main()
