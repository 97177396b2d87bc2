"""A run of the test suite: what is asked for, and what was observed."""

import time
from typing import Literal

from pydantic import Field

from scarsd.contracts.base import Blob, Frozen
from scarsd.contracts.settings import Environment
from scarsd.contracts.versions import CURRENT_RULES

Status = Literal["passed", "failed", "skipped"]
# How a run's problem starts if the set-up or a service failed, so that the command itself showed nothing.
OBSTRUCTED = "could not run, because"
# How it starts if the command went over a limit on memory, processes or disk. That says nothing of any test.
OVER_LIMIT = "was ended, because"


class Report(Frozen):
    """Every test of one run, named `path::test[case]`. The same test has the same name in every checkout."""

    cases: dict[str, Status] = {}
    messages: dict[str, str] = Field(default={}, description="Why each failed test failed, cut short.")
    load_errors: dict[str, str] = Field(default={}, description="The error of each file that did not load or build.")

    @property
    def shows_failure(self) -> bool:
        return bool(self.load_errors) or "failed" in self.cases.values()


class SuiteOrder(Frozen):
    commit: str
    tree: str
    environment: Environment
    files: tuple[str, ...] | None = Field(default=None, description="The test files to run, or None for all.")
    attempt: int = Field(default=1, description="Tells a deliberate second run from the cached first.")
    timeout_s: float | None = Field(default=None, description="A shorter deadline than `tests.timeout_s`.")
    results_only: bool = Field(default=False, description="Whether to skip finding what the run leaves out or behind.")
    stops_early: bool = Field(default=False, description="Whether the runner may stop at the first failure.")
    rules: int = Field(default=CURRENT_RULES, description="The rules by which the report is read.")
    failures_since: float = Field(
        default_factory=time.time, description="A cached run that failed is reused only if it ended after this time."
    )
    # These only label the run's progress, so they are in no cache key and are not sent to a fleet.
    ticket: str = Field(default="", exclude=True)
    square: str = Field(default="", exclude=True)


class NotRun(Frozen):
    """Tests or code that a run left out. Every result shows it as "Did not run: {what}, because {why}."."""

    what: str
    why: str


class SuitePart(Frozen):
    """One suite's share of a run of several. The other fields are as in `SuiteRun`."""

    folder: str
    exit_code: int | None
    problem: str | None
    report: Blob | None
    raw: tuple[Blob, ...]
    runners: tuple[str, ...]
    output: Blob
    interpreter: str | None = None


class SuiteRun(Frozen):
    tree: str
    files: tuple[str, ...] | None
    attempt: int
    exit_code: int | None = Field(description="None if it timed out.")
    problem: str | None = Field(description="Why there is no report, as in `timed out after 900 s`.")
    report: Blob | None = Field(description="The digest of the `Report`, as JSON.")
    raw: tuple[Blob, ...] = Field(description="The digests of what the runner wrote.")
    runners: tuple[str, ...] = Field(default=(), description="The runner of each of `raw`. If empty, `tests.runner`.")
    output: Blob = Field(description="The digest of what the command printed, cut to its head and tail.")
    seconds: float
    leftover_files: tuple[str, ...] = Field(
        alias="litter", default=(), description="Files that the run left and git does not ignore."
    )
    node: str | None = Field(default=None, description="The node that ran it, in a fleet.")
    not_run: tuple[NotRun, ...] = Field(default=(), description="What the project tests or builds, and this did not.")
    interpreter: str | None = Field(default=None, description="Its path and version, if the command names it.")
    parts: tuple[SuitePart, ...] = Field(default=(), description="With `tests.suites`, what `report` is merged from.")


class AssertionChange(Frozen):
    """An assertion of an old test, and what a change made of it."""

    path: str
    test: str = Field(description="The test or helper that had it, without the file.")
    line: int = Field(description="In the new file: where the new form is, or else where the test starts.")
    old: str
    new: str | None = Field(description="None if it was lost.")

    @property
    def name(self) -> str:
        return f"{self.path}::{self.test}"


class DiffSummary(Frozen):
    """What a candidate changes, read from git alone."""

    test_files: tuple[str, ...] = Field(description="Files in which tests were added, changed or removed.")
    code_files: tuple[str, ...] = Field(description="Files in which anything else was. A Rust file can be both.")
    separated_files: tuple[str, ...] = Field(
        default=(), description="Changed Rust files whose unit tests are run apart from their code."
    )
    runnable: tuple[str, ...] | None = Field(
        description="The changed files that hold tests, or None if a fixture or data that any test may use changed."
    )
    has_code: bool = Field(description="Whether a change to a code file is anything but a chore.")
    lines_changed: int
    checks_changed: tuple[str, ...] = Field(description="What does the checking and was changed, each in a phrase.")
    shrunk_tests: tuple[str, ...] = Field(description="Old test files that lost more than imports and comments.")
    assertions: tuple[AssertionChange, ...] = Field(default=(), description="Those that were lost or edited.")
    changed_doctests: tuple[str, ...] = Field(description="Code files whose embedded tests changed.")
    new_dependencies: tuple[str, ...] = Field(description="Each as `name (manifest)`.")


def is_over_limit(problem: str | None) -> bool:
    return (problem or "").startswith(OVER_LIMIT)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """The test's name without its case."""
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]
