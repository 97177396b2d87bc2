import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scarsd.contracts.suite import SuiteOrder
from scarsd.storage.state_dir import StateDir
from scarsd.workspace.runs.progress import OutputCounter, publishing_progress, runs_under_way
from scarsd.workspace.runs.suite import run_suite
from tests.support.programs import need
from tests.support.repos import Repo, environment
from tests.workspace.runs.test_suite import order

GO = '{{"Time":"2025-01-01T00:00:00Z","Action":"{}","Package":"p"{}}}\n'
THREE_TESTS = {
    "pytest": "collected 9 items\n\ntests/test_a.py \x1b[32m.\x1b[0mF       [ 22%]\ntests/test_b.py s",
    "pytest -q": "..     [ 22%]\nx",
    "pytest -v": "a.py::a PASSED [ 10%]\na.py::b[x y] FAILED [ 20%]\n[gw0] [ 30%] PASSED a.py::test_c\na.py::d ",
    "unittest -v": "test_a (t.A) ... ok\ntest_b (t.A) ... FAIL\ntest_c (t.A) ... skipped 'no'\ntest_d (t.A) ... ",
    "cargo": "running 4 tests\ntest a ... ok\ntest b ... FAILED\ntest c ... ignored\ntest result: FAILED.\n",
    "go": "".join(GO.format(each, ',"Test":"A"') for each in ("run", "pass", "fail", "skip")) + GO.format("pass", ""),
    "node": '{"file":"a","group":false,"status":"passed"}\n' * 3 + '{"file":"a","group":true,"status":"passed"}\n',
    "vitest": " ✓ a.test.js (2 tests) 3ms\n ✓ b.test.js (1 test) 1ms\n Tests  3 passed (3)\n",
    "tap": "ok 1 - a\nnot ok 2 - b\nok 3 - c\n1..3\n",
}


def wait_for_count(state, done):
    deadline = time.monotonic() + 60
    while not (runs := runs_under_way(state)) or runs[0].done != done:
        assert time.monotonic() < deadline, runs
        time.sleep(0.05)
    return runs[0]


@pytest.mark.parametrize("runner", THREE_TESTS)
@pytest.mark.parametrize("piece", [1, 1000])
def test_tests_are_counted_however_the_output_is_cut(runner, piece):
    output, counter = THREE_TESTS[runner].encode(), OutputCounter()
    for start in range(0, len(output), piece):
        counter.add(output[start : start + piece])
    assert counter.done == 3


def test_a_run_says_how_far_it_has_got_until_it_ends(tmp_path):
    need("bwrap")
    tests = "import time\n\ndef test_a(): pass\ndef test_b(): pass\ndef test_slow(): time.sleep(600)\n"
    repo, cancel = Repo(tmp_path / "repo", {"test_a.py": tests}), threading.Event()

    with ThreadPoolExecutor() as pool:
        pool.submit(run_suite, repo.repository, order(repo).model_copy(update={"ticket": "T-1"}), cancel)
        try:
            run = wait_for_count(repo.repository.state, 2)
        finally:
            cancel.set()

    assert (run.ticket, run.total) == ("T-1", 3)
    assert runs_under_way(repo.repository.state) == []


def test_a_report_is_counted_as_it_grows_but_not_through_a_link_or_a_pipe(tmp_path):
    state, report = StateDir(tmp_path / "state"), tmp_path / "report"
    (tmp_path / "elsewhere").write_text(".....")
    report.with_suffix(".link").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(report.with_suffix(".pipe"))

    with publishing_progress(state, SuiteOrder(commit="", tree="", environment=environment()), report):
        report.write_text("ok 1\n")
        wait_for_count(state, 1)
        report.write_text("ok 1\nok 2\n")
        wait_for_count(state, 2)
