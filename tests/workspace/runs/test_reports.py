"""`tests.reports`, through real runs."""

import shlex

import pytest

from scarsd.contracts import settings
from scarsd.contracts.suite import SuiteOrder
from scarsd.workspace.runners import read_report, resolve_tests
from scarsd.workspace.runs.suite import load_report, run_suite
from tests.support.programs import need
from tests.support.repos import PATH, Repo, environment


def xml(classname, result=""):
    return f'<testsuite><testcase classname="{classname}" name="adds">{result}</testcase></testsuite>'


def writes(reports):
    return "; ".join(f"mkdir -p $(dirname {path}); echo {shlex.quote(text)} > {path}" for path, text in reports.items())


@pytest.fixture
def run(tmp_path):
    need("bwrap")

    def run(files, command, reports):
        project = Repo(tmp_path / "project", {"README.md": "", **files})
        repo, base = project.repository, project.base
        where = environment(resolve_tests(repo, base, settings.Tests(command=command, reports=reports), PATH))
        run = run_suite(repo, SuiteOrder(commit=base, tree=repo.tree_of(base), environment=where))
        if run.report is None:
            return run.problem
        report = load_report(repo.state.blobs, run.report)
        assert read_report("junit", [*map(repo.state.blobs.get, run.raw)], files, "") == report
        return report.cases

    return run


def test_packages_that_reuse_names_are_told_apart(run):
    files = {"api/test/a.test.js": "", "website/test/a.test.js": ""}
    reports = {
        "api/out/files.xml": xml("test/a.test.js"),
        "website/out/files.xml": xml("test/a.test.js", "<failure/>"),
        "api/out/classes.xml": xml("Cart"),
        "website/out/classes.xml": xml("Cart", "<failure/>"),
    }
    assert run(files, writes(reports), "**/out/*.xml") == {
        "api/test/a.test.js::adds": "passed",
        "website/test/a.test.js::adds": "failed",
        "api/out::Cart::adds": "passed",
        "website/out::Cart::adds": "failed",
    }


def test_only_reports_that_this_run_wrote_are_read(run):
    files = {"TEST-Gone.xml": xml("Gone"), "TEST-Cart.xml": xml("Cart", "<failure/>")}
    assert run(files, writes({"TEST-Cart.xml": xml("Cart")}), "TEST-*.xml") == {"Cart::adds": "passed"}


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("exit 3", "status 3 and wrote no report at out/*.xml"),
        ("ln -s /etc out", "wrote no report"),
        ("mkdir out; ln -s /etc/passwd out/a.xml", "a link"),
        ("mkdir out; truncate -s 33M out/a.xml out/b.xml", "over 64 MiB"),
    ],
)
def test_reports_that_cannot_be_used_are_a_problem(run, command, problem):
    assert problem in run({}, command, "out/*.xml")
