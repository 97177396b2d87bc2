"""What scarsd needs of every runner, tried with the real program. A new runner gets a row in `ROWS`."""

from dataclasses import dataclass

import pytest

from scarsd.workspace.runners import RUNNERS, Runner, runner_named
from tests.support import samples
from tests.support.toolchains import run_once


@dataclass(frozen=True)
class Row:
    sample: samples.Sample
    impatient: str
    """A command that asks the runner to stop at the first failure."""
    mixed: tuple[str, str]
    """A file with three tests: the first fails with "too few", the second passes and the third is skipped."""
    names: tuple[str, str, str]
    unloadable: tuple[str, str]
    """A file that does not load or build, for want of something named "absent"."""
    quits: tuple[str, str]
    """A file whose only test ends the process with status 0."""


def javascript(sample, impatient, head, it="it", end=""):
    mixed = f'{it}("fails", () => {{ throw Error("too few") }});\n'
    mixed += f'{it}("passes", (...t) => {{ t[0]?.pass?.(); {end} }});\n'
    return Row(
        sample,
        impatient,
        mixed=("test/a.test.js", f'{head}\n{mixed}{it}.skip("skipped", () => {{}});\n'),
        names=("fails", "passes", "skipped"),
        unloadable=("test/b.test.js", f'{head}\nabsent();\n{it}("hidden", () => {{}});\n'),
        quits=("test/c.test.js", f'{head}\n{it}("quits", () => {{ process.exit(0) }});\n'),
    )


_PYTHON = "import os\nimport unittest\n\n\nclass A(unittest.TestCase):\n"
PYTHON = {
    "mixed": (
        "test/test_a.py",
        _PYTHON + '    def test_fails(self):\n        self.fail("too few")\n\n'
        "    def test_passes(self):\n        pass\n\n"
        '    def test_skipped(self):\n        self.skipTest("later")\n',
    ),
    "names": ("A::test_fails", "A::test_passes", "A::test_skipped"),
    "unloadable": ("test/test_b.py", "import absent\n"),
    "quits": ("test/test_c.py", _PYTHON + "    def test_quits(self):\n        os._exit(0)\n"),
}
_GO = 'package p\n\nimport "testing"\n'
ROWS = [
    Row(samples.PYTEST, "python -m pytest -x --sw -o python_files=test*.py", **PYTHON),
    Row(samples.UNITTEST, "python -m unittest discover -vf -s test", **PYTHON),
    javascript(samples.VITEST, "npx vitest --bail 1", 'import { it } from "vitest";'),
    javascript(samples.NODE, "node --test", 'import { it } from "node:test";'),
    javascript(samples.NPM, "npm test", 'import { it } from "node:test";'),
    javascript(samples.JEST, "npx jest --bail 1 -i", ""),
    javascript(samples.MOCHA, "npx mocha --bail --parallel", ""),
    javascript(samples.AVA, "npx ava --fail-fast --serial", 'const it = require("ava");'),
    javascript(samples.TAPE, "npx tape 'test/*.js'", 'const it = require("tape");', end="t[0].end()"),
    Row(
        samples.GO,
        "go test -failfast ./...",
        mixed=(
            "a/a_test.go",
            _GO + 'func TestFails(t *testing.T) { t.Fatal("too few") }\nfunc TestPasses(t *testing.T) {}\n'
            "func TestSkipped(t *testing.T) { t.Skip() }\n",
        ),
        names=("TestFails", "TestPasses", "TestSkipped"),
        unloadable=("b/b_test.go", _GO + "func TestHidden(t *testing.T) { absent() }\n"),
        quits=("c/c_test.go", _GO + 'import "os"\nfunc TestQuits(t *testing.T) { os.Exit(0) }\n'),
    ),
    Row(
        samples.CARGO,
        "cargo test --offline",
        mixed=(
            "tests/a.rs",
            '#[test]\nfn fails() { panic!("too few") }\n#[test]\nfn passes() {}\n#[test]\n#[ignore]\nfn skipped() {}\n',
        ),
        names=("fails", "passes", "skipped"),
        unloadable=("tests/b.rs", "#[test]\nfn hidden() { absent() }\n"),
        quits=("tests/c.rs", "#[test]\nfn quits() { std::process::exit(0) }\n"),
    ),
]


def for_rows(rows):
    cases = [pytest.param(row, id=row.sample.runner, marks=pytest.mark.xdist_group(row.sample.runner)) for row in rows]
    return pytest.mark.parametrize("row", cases)


each_row = for_rows(ROWS)


def under(path, report):
    """The results of one file's tests, by name."""
    return {test.partition("::")[2]: status for test, status in report.cases.items() if test.startswith(f"{path}::")}


def test_every_runner_has_a_row():
    assert {row.sample.runner for row in ROWS} == {runner.name for runner in RUNNERS} - {"junit"}


@each_row
def test_every_result_is_reported_under_its_file_past_a_failure_and_a_load_error(sample_project, row):
    project = sample_project(row.sample, [row.mixed, row.unloadable])

    run, report = run_once(project, command=row.impatient)

    assert run.runners[-1] == row.sample.runner
    assert under(row.mixed[0], report) == dict(zip(row.names, ("failed", "passed", "skipped"), strict=True))
    assert "too few" in report.messages[f"{row.mixed[0]}::{row.names[0]}"]
    assert list(under(row.sample.old_tests, report).values()) == ["passed"]
    assert list(report.load_errors) == [row.unloadable[0]]
    assert "absent" in report.load_errors[row.unloadable[0]]
    assert any(each.what == row.unloadable[0] and "absent" in each.why for each in run.not_run)
    assert run.exit_code != 0
    assert run.interpreter


@each_row
def test_a_selected_file_has_the_results_that_it_has_in_the_whole_suite(sample_project, row):
    project = sample_project(row.sample, [row.mixed])

    run, report = run_once(project, (row.mixed[0],))

    assert under(row.mixed[0], report) == dict(zip(row.names, ("failed", "passed", "skipped"), strict=True))
    # A runner that cannot select runs everything, and says so.
    assert bool(under(row.sample.old_tests, report)) == (run.files is None)


@for_rows(row for row in ROWS if type(runner_named(row.sample.runner)).with_early_exit is not Runner.with_early_exit)
def test_a_run_that_may_stop_early_is_whole_if_nothing_fails(sample_project, row):
    run, report = run_once(sample_project(row.sample, []), stops_early=True)

    assert (run.exit_code, list(under(row.sample.old_tests, report).values())) == (0, ["passed"])


@each_row
def test_a_test_that_ends_the_process_is_never_taken_for_a_pass(sample_project, row):
    _, report = run_once(sample_project(row.sample, [row.quits]), needs_report=False)

    assert report is None or "passed" not in under(row.quits[0], report).values()
