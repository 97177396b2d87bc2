import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scarsd.contracts import settings
from scarsd.contracts.suite import Report, SuiteOrder, file_of
from scarsd.workspace.runners import read_report, resolve_tests
from scarsd.workspace.runs.suite import load_report, run_suite
from scarsd.workspace.sandbox.shell import Cancelled
from tests.support.programs import need
from tests.support.repos import PATH, Repo, environment

PASSES = "def test_it():\n    pass\n"
FAILS = "def test_it():\n    assert 1 == 2\n"
# Each run names its one test differently, which shows whether it ran again.
UNIQUE = """echo "<testsuite><testcase name='$RANDOM-$RANDOM-$RANDOM'/></testsuite>" > "{junit}" """
AWKWARD = """\
import pathlib, unittest, pytest
from base import Contract

class TestCart(Contract):
    class TestEmpty:
        def test_nested(self): pass

class Legacy(unittest.TestCase):
    def test_old(self): pass

@pytest.mark.parametrize("value", ['a::b.c "d" [e]', pytest.param(0, id=__file__)])
def test_case(value): pass

@pytest.mark.xfail
def test_expected(): assert False

@pytest.fixture
def broken():
    yield
    raise OSError("in teardown")

def test_teardown(broken): pathlib.Path("left.txt").touch()
"""


@pytest.fixture(autouse=True)
def _sandbox():
    need("bwrap")


def order(repo, files=None, attempt=1, sandbox=None, **written):
    written = settings.Tests(**written, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    tests = resolve_tests(repo.repository, repo.base, written, PATH)
    tree = repo.repository.tree_of(repo.base)
    lent = environment(tests, **sandbox or {})
    return SuiteOrder(commit=repo.base, tree=tree, environment=lent, files=files, attempt=attempt)


def observe(repo, **how):
    ordered, blobs = order(repo, **how), repo.repository.state.blobs
    run = run_suite(repo.repository, ordered)
    assert run.problem is None, blobs.get(run.output).decode()
    report = load_report(blobs, run.report)
    named = {*map(file_of, report.cases), *report.load_errors}
    assert read_report(ordered.environment.tests.runner, list(map(blobs.get, run.raw)), named, "/elsewhere") == report
    return run, report


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_an_awkward_suite_has_the_same_names_in_every_checkout(tmp_path, backend):
    files = {
        "pytest.ini": "[pytest]\nfilterwarnings = error\naddopts = -x --color=yes --junit-prefix=ci"
        " --doctest-modules --doctest-glob=*.rst\n",
        "docs/guide.rst": ">>> 1\n1\n",
        "shop.py": 'def total():\n    """\n    >>> 1\n    2\n    """\n',
        "tests/v1.2/base.py": "class Contract:\n    def test_inherited(self): pass\n",
        "tests/v1.2/test_cart.py": AWKWARD,
    }
    run, report = observe(Repo(tmp_path / "my shop", files), sandbox={"backend": backend})
    cart = "tests/v1.2/test_cart.py"
    assert report.cases == {
        "docs/guide.rst::guide.rst": "passed",
        "shop.py::shop.total": "failed",
        f"{cart}::TestCart::test_inherited": "passed",
        f"{cart}::TestCart::TestEmpty::test_nested": "passed",
        f"{cart}::Legacy::test_old": "passed",
        f'{cart}::test_case[a::b.c "d" [e]]': "passed",
        f"{cart}::test_case[./{cart}]": "passed",
        f"{cart}::test_expected": "skipped",
        f"{cart}::test_teardown": "failed",
    }
    assert "in teardown" in report.messages[f"{cart}::test_teardown"]
    assert "[0m" not in "".join(report.messages.values())
    assert (run.exit_code, run.leftover_files) == (1, ("left.txt",))


@pytest.mark.parametrize("command", ["python -m pytest -x 2>&1 # quick", "make test", "sh run.sh --junitxml={junit}"])
def test_the_run_goes_on_past_failures_and_files_that_do_not_load(tmp_path, command):
    files = {
        "Makefile": "test:\n\t@sh run.sh || exit 1\n",
        "run.sh": 'set -x\npython -m pytest -xq --maxfail 2 \\\n  --exitfirst "$@"\n',
        "pytest.ini": "[pytest]\naddopts = --maxfail=1\n",
        "tests/db/conftest.py": "import absent_driver\n",
        "tests/db/test_rows.py": PASSES,
        "tests/test_a.py": "import absent\n",
        "tests/test_b.py": FAILS,
        "tests/test_c.py": PASSES,
        "tests/test_gpu.py": "import pytest\npytest.importorskip('absent')\n" + PASSES,
    }
    _, report = observe(Repo(tmp_path / "my shop", files), command=command, sandbox={"backend": "none"})
    assert report.cases == {
        "tests/test_b.py::test_it": "failed",
        "tests/test_c.py::test_it": "passed",
        "tests/test_gpu.py": "skipped",
    }
    assert set(report.load_errors) == {"tests/db/test_rows.py", "tests/test_a.py"}
    assert "absent_driver" in report.load_errors["tests/db/test_rows.py"]


@pytest.mark.parametrize("command", ["(cd web && python -m pytest)", "python -m pytest web/tests"])
def test_names_start_at_the_repository_when_the_rootdir_is_a_subfolder(tmp_path, command):
    files = {"web/pytest.ini": ""} | {f"{package}tests/test_a.py": PASSES for package in ("", "api/", "web/")}
    assert observe(Repo(tmp_path, files), command=command)[1].cases == {"web/tests/test_a.py::test_it": "passed"}


def test_a_unittest_suite_over_an_uninstalled_src_folder_is_detected(tmp_path):
    test = "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_it(self): pass\n"
    repo = Repo(tmp_path, {"src/shop/__init__.py": "", "tests.py": test})
    assert observe(repo)[1].cases == {"tests.py::Shop::test_it": "passed"}


def test_tests_after_an_early_exit_are_absent_and_not_passed(tmp_path):
    exits = "import pytest\ndef test_it():\n    pytest.exit('done', 0)\n"
    run, report = observe(Repo(tmp_path, {"test_a.py": PASSES, "test_b.py": exits, "test_c.py": PASSES}))
    assert (run.exit_code, report.cases) == (0, {"test_a.py::test_it": "passed"})


def test_a_selection_runs_only_those_of_its_files_that_exist(tmp_path):
    repo = Repo(tmp_path, {"tests/test_a $b.py": PASSES, "tests/test_c.py": FAILS})
    run, report = observe(repo, files=("tests/test_a $b.py", "tests/test_gone.py"))
    assert report.cases == {"tests/test_a $b.py::test_it": "passed"}
    assert run.files == ("tests/test_a $b.py", "tests/test_gone.py")
    assert observe(repo, files=("tests/test_gone.py",))[1] == Report()


def test_without_a_select_command_the_whole_suite_answers(tmp_path):
    repo = Repo(tmp_path)
    assert observe(repo, command=UNIQUE, files=("README.md",)) == observe(repo, command=UNIQUE)


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("true {junit}", "exited with status 0 and wrote no report"),
        ("echo '<testsuite' > {junit}", "not valid XML"),
        ("ln -s OUTSIDE {junit}", "left a link"),
        ("mkfifo {junit}", "pipe"),
        ("truncate -s 65M {junit}", "over 64 MiB"),
    ],
)
def test_a_run_without_a_usable_report_has_a_problem(tmp_path, command, problem):
    outside = tmp_path / "outside.xml"
    outside.write_text("<testsuite><testcase name='a'/></testsuite>")
    repo = Repo(tmp_path / "shop")
    run = run_suite(repo.repository, order(repo, command=command.replace("OUTSIDE", str(outside))))
    assert problem in run.problem
    assert run.report is None


def test_a_run_that_times_out_has_no_report_and_is_never_cached(tmp_path):
    repo = Repo(tmp_path)
    hangs = order(repo, command=f"{UNIQUE}; sleep 60", timeout_s=0.2)
    first, second = run_suite(repo.repository, hangs), run_suite(repo.repository, hangs)
    assert (first.exit_code, first.problem, first.report) == (None, "timed out after 0.2 s", None)
    assert first.seconds != second.seconds


def test_a_result_is_reused_until_the_attempt_or_a_shared_folder_differs(tmp_path):
    repo = Repo(tmp_path, {".gitignore": ".venv/\n"})
    repo.write({".venv/lib/python3.11/site-packages/a.py": ""})
    how = {"command": UNIQUE, "sandbox": {"share": [".venv"]}}
    first = observe(repo, **how)
    repo.write({".venv/lib/python3.11/site-packages/__pycache__/a.pyc": ""})
    assert observe(repo, **how) == first
    assert observe(repo, attempt=2, **how)[1] != first[1]
    repo.write({".venv/lib/python3.11/site-packages/b.py": ""})
    assert observe(repo, **how)[1] != first[1]


@pytest.mark.parametrize("backend", ["bubblewrap", "none"])
def test_the_environment_that_the_command_names_is_on_path(tmp_path, backend):
    repo = Repo(tmp_path, {".gitignore": ".venv/\n"})
    for name, script in {"run": 'exec shop "$1"', "shop": UNIQUE.replace("{junit}", "$1")}.items():
        repo.write({f".venv/bin/{name}": f"#!/bin/sh\n{script}\n"})
        (repo.root / ".venv/bin" / name).chmod(0o755)
    _, report = observe(repo, command=".venv/bin/run {junit}", sandbox={"share": [".venv"], "backend": backend})
    assert list(report.cases.values()) == ["passed"]


def test_a_cached_result_whose_report_was_deleted_is_run_again(tmp_path):
    repo = Repo(tmp_path)
    run, report = observe(repo, command=UNIQUE)
    repo.repository.state.blobs.path(run.report).unlink()
    assert observe(repo, command=UNIQUE)[1] != report


def test_callers_of_one_order_share_one_run(tmp_path):
    repo = Repo(tmp_path)
    slow = order(repo, command=f"sleep 0.2; {UNIQUE}")
    with ThreadPoolExecutor() as pool:
        assert len({run.report for run in pool.map(run_suite, [repo.repository] * 3, [slow] * 3)}) == 1


def test_a_run_can_be_cancelled(tmp_path):
    repo, cancel = Repo(tmp_path), threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        run_suite(repo.repository, order(repo, command=f"sleep 60; {UNIQUE}"), cancel)


def test_a_pytest_that_writes_its_own_report_goes_on_too(tmp_path):
    files = {"tests/test_a.py": "import absent\n", "tests/test_b.py": FAILS, "tests/test_c.py": PASSES}
    command = "python -m pytest -x --junitxml=out.xml"
    _, report = observe(Repo(tmp_path / "shop", files), command=command, reports=["out.xml"])
    assert report.cases["tests/test_c.py::test_it"] == "passed"


def test_a_run_is_reused_only_under_the_rules_that_read_it(tmp_path):
    repo = Repo(tmp_path / "repo", {"tests/test_a.py": "import uuid\ndef test_a(): assert not uuid.uuid4()\n"})
    asked = order(repo)
    first, again, older = (
        run_suite(repo.repository, each) for each in (asked, asked, asked.model_copy(update={"rules": 1}))
    )
    assert first.output == again.output != older.output


@pytest.mark.parametrize(
    ("result", "status", "lasts"),
    [("", 0, True), ("", 1, False), ("<failure/>", 0, False), ("<error/>", 1, False), ("<skipped/>", 0, False)],
)
def test_only_a_passing_run_is_reused_after_the_ticket_is_resumed(tmp_path, result, status, lasts):
    repo = Repo(tmp_path)
    asked = order(repo, command=UNIQUE.replace("/>", f">{result}</testcase>") + f"; exit {status}")
    first = run_suite(repo.repository, asked)
    assert run_suite(repo.repository, asked) == first
    resumed = asked.model_copy(update={"failures_since": time.time()})
    second = run_suite(repo.repository, resumed)
    assert (second == first) == lasts
    assert run_suite(repo.repository, resumed) == second


def test_each_raw_report_names_its_runner(tmp_path):
    run, _ = observe(Repo(tmp_path), command=UNIQUE)
    assert (len(run.raw), run.runners) == (1, ("junit",))
