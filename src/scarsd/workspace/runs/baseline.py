"""Judging whether a run of the suite on the base commit is good enough to compare a change with."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePosixPath

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment
from scarsd.contracts.suite import Report, SuiteRun, is_over_limit
from scarsd.contracts.text import gist, printable
from scarsd.workspace.diff.split import is_test_file
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import RUNNERS, runner_named
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runs.suite import load_report
from scarsd.workspace.sandbox.process import last_lines

_SHELL_CANNOT_RUN = (126, 127)
_FETCH_REMEDY = (
    'The sandbox has no network. Run "go mod download all" or "cargo fetch" first, or make that your tests.setup.'
)
_SOMETHING_MISSING = re.compile(
    r"(?:No module named|cannot import name|Cannot find (?:module|package)|Failed to (?:load|resolve))[^\n(]*"
    r"|^.*(?:No such file|ENOENT|not found).*",
    re.IGNORECASE | re.MULTILINE,
)
_ASSERTION = re.compile(r"assert|\bexpect|NotImplemented|\bwant\b", re.IGNORECASE)
_IMPORTED_BY_STEM = (".py", ".so", ".js", ".mjs", ".ts", ".json")


def require_usable(repo: Repository, run: SuiteRun, environment: Environment) -> None:
    """Refuse a baseline that says nothing about the tests. One with failing tests, or with none yet, is fine."""
    for part, alone in _each_suite(run, environment):
        _require_usable(repo, part, alone)


def require_a_pass(
    repo: Repository, run: SuiteRun, environment: Environment, later: Mapping[str, str] | None = None
) -> None:
    """Refuse a usable baseline whose tests all fail or are skipped, since it could show no regression.

    The code may be at fault and not the set-up. `later`, each test's result on the changed code, settles that.
    Before there is a change, a failed assertion is taken to show it.
    """
    for part, alone in _each_suite(run, environment):
        report = load_report(repo.state.blobs, part.report) if part.report else Report()
        if not report.cases or "passed" in report.cases.values():
            continue
        if later is None:
            is_set_up = any(_ASSERTION.search(gist(message)) for message in report.messages.values())
        else:
            results = {later[test] for test in report.cases if test in later}
            is_set_up = not results or "passed" in results
        if not is_set_up:
            raise SetupError(printable(_nothing_passed(report, alone)))


def _nothing_passed(report: Report, environment: Environment) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in Counter(report.cases.values()).items())
    lines = [f"No test passed on the base commit ({counts}).", f"  $ {environment.tests.typed}"]
    for test, message in islice((report.messages | report.load_errors).items(), 1):
        lines += [f"  {test}", *(f"    {line[:200]}" for line in message.splitlines())]
    remedy = (
        "The tests get none of your shell's variables, and no network. Set those that they need in tests.env, "
        "start a server with sandbox.service, or put the project's own test script in tests.command."
    )
    return "\n".join([*lines, remedy])


def _each_suite(run: SuiteRun, environment: Environment) -> Iterator[tuple[SuiteRun, Environment]]:
    if not run.parts:
        yield run, environment
        return
    for part, tests in zip(run.parts, environment.tests.each, strict=True):
        alone = run.model_copy(update={**part.model_dump(exclude={"folder"}), "parts": ()})
        yield alone, environment.model_copy(update={"tests": tests})


def _require_usable(repo: Repository, run: SuiteRun, environment: Environment) -> None:
    report = None if run.report is None else load_report(repo.state.blobs, run.report)
    disagrees = bool(report and report.cases and report.shows_failure != (run.exit_code != 0))
    output = printable(repo.state.blobs.get(run.output).decode(errors="replace"))
    # The signs of every runner count, since a script may start any.
    troubles = {trouble for runner in RUNNERS for trouble, sign in runner.signs.items() if re.search(sign, output)}
    stopped = bool(report and report.cases and run.exit_code and "stopped early" in troubles)
    if report and "passed" in report.cases.values() and not (disagrees or stopped):
        return
    errors = "\n".join([*report.load_errors.values(), *report.messages.values()]) if report else ""
    missing = _missing_ignored_paths(repo, f"{output}\n{errors}", environment)

    if is_over_limit(run.problem):
        cause, remedy = f"the command {run.problem}", "Raise that limit, or have the runner start fewer tests at once."
        troubles, missing = set(), []
    elif run.exit_code is None:
        cause = f"they did not finish in {environment.tests.timeout_s:g} s"
        remedy = "Raise tests.timeout_s. If they wait for a server, set sandbox.network = true."
    elif report is None and (run.exit_code in _SHELL_CANNOT_RUN or "not installed" in troubles):
        cause = "the test runner was not found"
        remedy = (
            "Install it in the project's environment, or correct tests.command. "
            "If it is installed outside the project and PATH, add its folder to sandbox.read."
        )
    elif report is None:
        cause = f"the command {run.problem}"
        remedy = "Make tests.command pass in a fresh clone, and write JUnit XML to {junit}."
    elif not report.cases and (report.load_errors or _died_before_any_test(repo, run, environment)):
        cause = "no test could be loaded"
        remedy = (
            "Install the project's dependencies. If its own code is not found, "
            'set the path, as in tests.env = { PYTHONPATH = "src" }.'
        )
    elif stopped:
        # The tests after that point would run in no square, so breaking one would go unseen.
        cause = "the run stopped early, so the remaining tests did not run"
        remedy = "Take out the option that stops it, such as -x, --maxfail or --stepwise, or repair the last test."
        missing = []
    elif disagrees:
        # No candidate could meet `no_regression`, and a failure that the report omits would hide any other.
        cause, remedy = _disagreement(run.exit_code)
        missing = []
    elif missing and report.messages:
        cause, remedy = "no test passed", ""
    else:
        return

    if "no dependencies" in troubles and not disagrees:
        remedy = _FETCH_REMEDY
    elif missing and run.exit_code is not None:
        share = json.dumps([*(environment.sandbox.share or ()), *missing], ensure_ascii=False)
        remedy = f"A clean checkout lacks {', '.join(missing)}, which git ignores. Set sandbox.share = {share}."
    lines = [f"The tests cannot be run on the base commit: {cause}.", f"  $ {environment.tests.typed}"]
    raise SetupError(printable("\n".join([*lines, *last_lines(output.strip() or errors), remedy])))


def _disagreement(exit_code: int) -> tuple[str, str]:
    if exit_code == 0:
        return (
            "the report shows a failure, but the command exited with 0",
            "Let the runner's exit status through: take `|| true` out of tests.command, or put `set -o pipefail;` "
            "before a pipe. Tests that fail already are no obstacle.",
        )
    return (
        f"the command exited with {exit_code}, but its report shows no failure",
        "Something besides a test fails, such as a coverage threshold, a linter or an error outside any test. "
        "Repair that first, or leave it out of tests.command, as with --no-cov.",
    )


def _died_before_any_test(repo: Repository, run: SuiteRun, environment: Environment) -> bool:
    if run.exit_code in (0, *runner_named(environment.tests.runner).no_tests_statuses):
        return False
    return any(map(is_test_file(environment.tests), Project.of(repo, run.tree, environment.tests).files))


def _missing_ignored_paths(repo: Repository, output: str, environment: Environment) -> list[str]:
    """Return the git-ignored paths of the user's checkout that the output complains of not finding."""
    complaints = "\n".join(_SOMETHING_MISSING.findall(output))
    if not complaints:
        return []
    listing = repo.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = (PurePosixPath(os.fsdecode(entry)) for entry in listing.split(b"\0") if entry)
    return [
        str(path)
        for path in ignored
        if not any(path.is_relative_to(shared) for shared in environment.sandbox.share or ())
        and _is_mentioned(complaints, path)
    ]


def _is_mentioned(complaints: str, path: PurePosixPath) -> bool:
    spellings = {path.name, path.name.partition(".")[0] if path.suffix in _IMPORTED_BY_STEM else ""} - {""}
    return any(re.search(rf"""(?:^|[./'"]){re.escape(name)}[/'":]""", complaints, re.MULTILINE) for name in spellings)
