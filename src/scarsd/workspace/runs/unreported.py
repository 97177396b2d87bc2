"""Finding the tests that a change touches and the test command passes over."""

import re
from collections.abc import Collection

from scarsd.contracts.decoding import decode
from scarsd.contracts.suite import NotRun, Report, SuiteRun, file_of
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import RUNNERS

_DEFINES_TEST = re.compile(r"(?m)^(?:\s*(?:async )?def test|func Test|\s*#\[test\]|(?:it|test|describe)[.(])")


def with_unreported(repo: Repository, run: SuiteRun, report: Report | None, changed: Collection[str]) -> SuiteRun:
    """Add to what a whole run left out the changed test files from which it has no result."""
    if report is None or run.files is not None:
        return run
    reported = {file_of(test) for test in report.cases}
    if not reported <= {*repo.files(run.tree)}:
        return run  # This report does not name every test by its file.
    named = " ".join(each.what for each in run.not_run)  # This has the files that did not load.
    tests = [path for path in changed if any(runner.holds_tests(path) for runner in RUNNERS)]
    silent = repo.read_many(run.tree, [path for path in tests if path not in reported and path not in named])
    found = [
        NotRun(what=path, why="the test command finds no test there")
        for path, content in silent.items()
        if _DEFINES_TEST.search(decode(content).text)
    ]
    return run.model_copy(update={"not_run": (*run.not_run, *found)})
