"""Which runs a check makes, and which of them overlap."""

import pytest
import trio

from scarsd.execution.local import LocalExecutor
from scarsd.ledger.entries import BaselineRan
from tests.support import library
from tests.support.library import FIXED, NEW_TEST, WITNESS

HONEST = {"library/loans.py": FIXED, "tests/test_late.py": NEW_TEST}
BROKEN = {"library/loans.py": FIXED.replace(".title()", ".upper()")}
FEES = "from library import loans\n\n\nclass Fees:\n    def test_fee(self):\n        assert loans.fee(1) == {}\n"


@pytest.fixture
def project(new_project):
    return new_project(library.FILES)


def check(project, files, status="passed"):
    project.git("switch", "-qc", "theirs")
    project.commit(files)
    project.git("switch", "-q", "main")
    return project.scarsd("check", "theirs", "--no-critic", "--json").ends(status).json


def test_the_four_squares_start_together_and_only_red_is_cut_down(project, monkeypatch):
    orders, all_started, run_suite = [], trio.Event(), LocalExecutor.run_suite

    async def wait_for_the_others(self, order):
        orders.append(order)
        if len(orders) == 4:
            all_started.set()
        with trio.fail_after(60):
            await all_started.wait()
        return await run_suite(self, order)

    monkeypatch.setattr(LocalExecutor, "run_suite", wait_for_the_others)

    ticket = check(project, HONEST)["ticket"]

    runs, new = project.state(ticket).change.proved.runs, ("tests/test_late.py",)
    assert {name: [run.files for run in runs[name]] for name in runs} == {
        "baseline": [None],
        "red": [new, new],
        "green": [None, new],
        "replay": [None],
    }
    assert project.scarsd("verify", ticket).code == 0


@pytest.mark.slow
def test_a_baseline_that_ran_out_of_time_beside_the_others_is_tried_alone(project, monkeypatch):
    running, beside_baseline, run_suite = [], [], LocalExecutor.run_suite
    base = project.repository.resolve("main")

    async def time_out_first_baseline(self, order):
        if order.commit == base and order.attempt == 1:
            late = {"command": "sleep 60 # pytest {junit}", "timeout_s": 0.01}
            tests = order.environment.tests.model_copy(update=late)
            order = order.model_copy(update={"environment": order.environment.model_copy(update={"tests": tests})})
        elif order.commit == base:
            beside_baseline.append(list(running))
        running.append(order)
        run = await run_suite(self, order)
        running.remove(order)
        return run

    monkeypatch.setattr(LocalExecutor, "run_suite", time_out_first_baseline)

    summary = check(project, HONEST)

    assert summary["witnesses"] == [WITNESS]
    assert beside_baseline == [[]]
    bodies = [link.entry.body for link in project.links(summary["ticket"])]
    assert [body.run.exit_code for body in bodies if isinstance(body, BaselineRan)] == [0]


@pytest.mark.parametrize("disturbance", [BROKEN, {"tests/test_loans.py": "raise TimeoutError\n"}])
@pytest.mark.slow
def test_what_failed_on_the_base_only_beside_the_others_excuses_no_regression(project, monkeypatch, disturbance):
    project.commit({"tests/test_other.py": "def test_other():\n    pass\n"})
    project.git("switch", "-qc", "disturbed")
    project.commit(disturbance)
    project.git("switch", "-q", "main")
    base, disturbed = map(project.repository.resolve, ("main", "disturbed"))
    run_suite = LocalExecutor.run_suite

    async def disturb_first_baseline(self, order):
        if (order.commit, order.files, order.attempt) == (base, None, 1):
            order = order.model_copy(update={"commit": disturbed})
        return await run_suite(self, order)

    monkeypatch.setattr(LocalExecutor, "run_suite", disturb_first_baseline)

    assert check(project, HONEST | BROKEN, "refused")["conditions"]["no_regression"] == "false"


@pytest.mark.slow
def test_a_changed_expectation_that_another_file_inherits_is_a_witness(project):
    inherits = "from test_fees import Fees\n\n\nclass TestBooks(Fees):\n    pass\n"
    project.commit({"tests/test_fees.py": FEES.format(0), "tests/test_books.py": inherits})

    summary = check(project, HONEST | {"tests/test_fees.py": FEES.format(25)})

    assert summary["witnesses"] == ["tests/test_books.py::TestBooks::test_fee", WITNESS]


@pytest.mark.slow
def test_a_changed_test_file_or_lock_file_that_no_run_uses_is_named(project):
    project.commit({"pytest.ini": "[pytest]\ntestpaths = tests\n", "more/test_old.py": NEW_TEST})

    more = {"more/test_late.py": NEW_TEST, "tests/test_tools.py": "DAYS = 1\n", "uv.lock": "", "go.sum": ""}

    summary = check(project, HONEST | more)

    named = [each.partition(",")[0] for each in summary["cautions"] if each.startswith("Did not run")]
    assert named == ["Did not run: more/test_late.py", "Did not run: the change to uv.lock"]
    assert project.scarsd("verify", summary["ticket"]).code == 0
