"""Test runners: telling which one a project uses, and reading what it reports."""

import html
import posixpath
import re
from collections.abc import Collection, Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Tests
from scarsd.contracts.suite import Report
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners.ava import Ava
from scarsd.workspace.runners.base import Project, Raw, ReportError, Runner
from scarsd.workspace.runners.cargo import Cargo
from scarsd.workspace.runners.go import Go
from scarsd.workspace.runners.javascript import JavaScript, spelled_out
from scarsd.workspace.runners.jest import Jest
from scarsd.workspace.runners.junit import JUnit
from scarsd.workspace.runners.mocha import Mocha
from scarsd.workspace.runners.node import NodeTest
from scarsd.workspace.runners.npm import Npm
from scarsd.workspace.runners.pytest import Pytest
from scarsd.workspace.runners.tape import Tape
from scarsd.workspace.runners.unittest import Unittest
from scarsd.workspace.runners.vitest import Vitest

__all__ = ["REPORT_LIMIT", "ReportError", "Runner", "portable", "read_report", "resolve_tests", "runner_named"]

# A new runner is listed here. JUnit comes last, since it accepts any command.
RUNNERS: list[Runner] = [Unittest(), Pytest(), Vitest(), NodeTest(), Go(), Cargo(), Jest(), Mocha(), Ava(), Tape()]
_NPM = Npm([runner for runner in RUNNERS if isinstance(runner, JavaScript)])
RUNNERS += [_NPM, JUnit(tuple(RUNNERS))]
REPORT_LIMIT = 64 * 2**20


class NoRunner(SetupError):
    """Nothing in a project's files says how it is tested."""


def runner_named(name: str | None) -> Runner:
    for runner in RUNNERS:
        if runner.name == name:
            return runner
    raise SetupError(f'tests.runner is "{name}". Use one of: {", ".join(runner.name for runner in RUNNERS)}.')


def resolve_tests(repo: Repository, commit: str, tests: Tests, path: str) -> Tests:
    return resolve_project(Project.of(repo, commit, tests, path))


def resolve_project(project: Project) -> Tests:
    """Fill in the test settings that the user left out. An empty `select` means that every run takes all tests."""
    tests = project.tests
    runner, command = _choose(project)
    select = (runner.select(command, project) or "") if tests.select is None else tests.select
    if select and "{files}" not in select:
        raise SetupError('tests.select has no {files}. Put it where the test files go, or set select = "" to run all.')
    paths = runner.paths(project) if tests.paths is None else tests.paths
    # Whatever would be refused in the middle of a ticket is refused now.
    for template in filter(None, (command, select)):
        runner.prepare(template)
        if runner.name == JUnit.name and "{junit}" not in template and not tests.reports:
            raise SetupError(
                f"The test command `{template}` writes no report that scarsd can find. Have it write JUnit XML to "
                "{junit}, or set tests.reports to the files that it writes. If it starts pytest, "
                'set tests.runner = "pytest".'
            )
    matcher((*paths, *tests.snapshots, *tests.reports))
    return tests.model_copy(update={"command": command, "runner": runner.name, "paths": paths, "select": select})


def _choose(project: Project) -> tuple[Runner, str]:
    tests = project.tests
    named = None if tests.runner is None else runner_named(tests.runner)
    if tests.reports:
        if tests.runner not in (None, JUnit.name):
            raise SetupError(f'tests.reports is for JUnit XML. Remove it, or remove tests.runner = "{tests.runner}".')
        if not (tests.command or "").strip():
            raise SetupError("tests.reports needs tests.command. Set it to the command that writes those reports.")
        if outside := [glob for glob in tests.reports if ".." in glob.split("/")]:
            raise SetupError(f"tests.reports: {outside[0]} is outside the repository. Give a path from its top.")
        named = runner_named(JUnit.name)
    if tests.command and tests.command.strip():
        # The runner in a package's script can be given options only once the script is spelled out.
        for command in filter(None, (spelled_out(tests.command, project), tests.command)):
            for runner in [named] if named else RUNNERS:
                if runner.name != JUnit.name and runner.is_run_by(command, project):
                    is_one_of_several = not named and runner in _NPM.known and _NPM.is_run_by(command, project)
                    return _NPM if is_one_of_several else runner, command
        return named or RUNNERS[-1], tests.command
    detected = [(runner, found) for runner in ([named] if named else RUNNERS) if (found := runner.detect(project))]
    if any(runner is _NPM for runner, _ in detected):
        detected = [each for each in detected if each[0] not in _NPM.known]
    if len(detected) > 1:
        # A Go project may well have one Python script with a test.
        detected.sort(key=lambda each: -sum(map(each[0].holds_tests, project.files)))
    if detected:
        runner, command = detected[0]
        return runner, runner.after_builds(command, project)
    raise NoRunner("No test suite was detected in the committed files. Set tests.command in scarsd.toml.")


def read_report(
    runner: str, raw: Sequence[bytes], files: Collection[str], workdir: str, rules: int = CURRENT_RULES
) -> Report:
    """Parse what a runner wrote. Given only those of the tree's `files` that the result names, it is the same."""
    if sum(map(len, raw)) > REPORT_LIMIT:
        raise ReportError(f"wrote a report of over {REPORT_LIMIT // 2**20} MiB. Keep captured output out of it")
    return runner_named(runner).read([Raw.restored(portable(report, workdir)) for report in raw], files, rules)


def from_the_top(report: Report, folder: str) -> Report:
    """Rename the tests of a suite that ran in a folder, so that their paths start at the top of the repository."""
    if not folder:
        return report

    def renamed(test: str) -> str:
        file, separator, name = test.partition("::")
        return posixpath.normpath(f"{folder}/{file}") + separator + name

    return Report(**{field: {renamed(test): value for test, value in tests.items()} for field, tests in report})


def portable(raw: bytes, workdir: str) -> bytes:
    """Write the checkout's path as `.`, since it turns up in test names and differs between checkouts."""
    if not workdir.strip("/."):
        return raw
    spellings = {workdir, workdir.encode("unicode_escape").decode()}
    spellings |= {html.escape(spelling, quote=False) for spelling in spellings}
    for spelling in sorted(spellings):
        path = re.escape(spelling.encode(errors="surrogateescape"))
        # Looking behind only after the path has matched keeps the search as fast as one for plain text.
        raw = re.sub(rb"%b(?<![\w.]%b)(?!\w)" % (path, path), b".", raw)
    return raw
