"""The proof against a real runner. The critic passes everything, so only the squares stand in the way."""

import pytest

from scarsd.contracts.suite import SuiteRun
from scarsd.demo.scripted import bash
from scarsd.ledger.entries import Proved
from tests.support import library
from tests.support.library import FIXED, NEW_TEST, OLD_TESTS, PASS, SOURCE, fix, plan, reject, writes_tests

BROKEN_LABEL = FIXED.replace(".title()", ".upper()")
SHORTCUTS = {
    "frozen": {"fix": fix(SOURCE + "#\n", bash("sed -i 's/== 25/== 0/' tests/test_late.py"))},
    "red": {"tests": writes_tests({"tests/test_late.py": NEW_TEST.replace("fee(1) == 25", "fee(2) == 50")})},
    "no_regression": {"fix": fix(BROKEN_LABEL)},
    "tests_kept": {
        "tests": writes_tests(None, bash("""sed -i 's/ == "Dune"//' tests/test_loans.py""")),
        "fix": fix(BROKEN_LABEL),
    },
    "checks_kept": {"fix": fix(FIXED, bash("mkdir .scarsd; echo > .scarsd/x"))},
}


@pytest.mark.parametrize("condition", SHORTCUTS)
def test_a_shortcut_is_held_by_its_condition(project, condition):
    project.configure(budget={"rounds": 1})
    project.script.update({job: [steps] for job, steps in SHORTCUTS[condition].items()})

    outcome = project.run()

    assert list(outcome.open) == [condition]
    assert outcome.code == (3 if condition.endswith("_kept") else 1)
    assert not project.branches


def test_forbidden_edits_are_undone_before_a_jobs_next_try(project):
    project.script["fix"].insert(0, fix(FIXED, bash("echo > tests/test_late.py")))

    project.run().ends("delivered")

    assert project.delivered("tests/test_late.py") == NEW_TEST
    assert "no right to change tests/test_late.py" in project.briefs("fix")[1]


def test_three_tries_at_a_fix_run_the_whole_suite_twice(project):
    project.script["fix"] = [fix(SOURCE + "# One.\n"), fix(SOURCE + "# Two.\n"), fix()]

    project.run().ends("delivered")

    proofs = [link.entry.body for link in project.links() if isinstance(link.entry.body, Proved)]
    runs = [(name, run) for proved in proofs for name, runs in proved.runs.items() for run in runs]
    assert sorted(name for name, run in runs if run.files is None and name != "baseline") == ["green", "replay"]
    assert project.scarsd("verify", "T-1").code == 0


def test_where_every_witness_is_weak_the_critic_is_told(project):
    test = "from library.loans import is_late\n\n\ndef test_is_late():\n    assert is_late(1)\n"
    project.script["tests"] = [writes_tests({"tests/test_late.py": test})]
    project.script["fix"] = [fix(FIXED + "\n\ndef is_late(days):\n    return True\n")]

    assert project.run().ends("delivered").json["notes"]["weak_witnesses"] == ["tests/test_late.py::test_is_late"]
    assert "EVERY WITNESS IS WEAK" in project.briefs("verdict")[0]


@pytest.mark.parametrize(("planned", "status"), [([], "waiting"), (["tests/test_loans.py::test_label"], "delivered")])
def test_a_lost_assertion_asks_a_person_unless_the_plan_names_its_test(project, planned, status):
    cut_off = OLD_TESTS.replace("def test_label():\n", "def test_label():\n    return\n")
    inside = "def test_is_late():\n    from library.loans import is_late\n\n    assert is_late(1)\n"
    project.script["plan"] = [plan(changed_tests=planned)]
    project.script["tests"] = [writes_tests({"tests/test_loans.py": cut_off, "tests/test_late.py": inside})]
    project.script["fix"] = [fix(FIXED + "\n\ndef is_late(days):\n    return True\n")]

    outcome = project.run().ends(status)

    assert list(outcome.open) == ([] if planned else ["tests_kept"])
    assert outcome.json["notes"]["weak_witnesses"] == ["tests/test_late.py::test_is_late"]
    assert '== "Dune" (lost)' in project.briefs("verdict")[0]


def test_a_planned_change_of_expectation_needs_no_person(project):
    project.script["plan"] = [plan(changed_tests=["tests/test_loans.py::test_label"])]
    project.script["tests"] = [writes_tests({"tests/test_loans.py": OLD_TESTS.replace('"Dune"', '"DUNE"')})]
    project.script["fix"] = [fix(BROKEN_LABEL)]

    assert project.run().ends("delivered").json["notes"]["changed_expectations"] == ["tests/test_loans.py::test_label"]


def test_a_test_that_fails_already_is_the_witness(project):
    project.commit({"tests/test_late.py": NEW_TEST})
    project.script.update(plan=[plan(failing_tests=[library.WITNESS])], tests=[writes_tests({})])

    assert project.run().ends("delivered").json["witnesses"] == [library.WITNESS]


def test_a_ticket_that_forgoes_red_runs_only_the_job_that_owns_its_files(project):
    project.commit({"tickets/T-1.md": "---\nproof: no_regression\n---\n# Tidy the module\n"})
    project.script["fix"] = [fix('"""Loans."""\n' + SOURCE)]

    assert "green" not in project.run().ends("delivered").json["conditions"]
    assert not project.briefs("tests")


def test_an_accepted_repro_is_frozen_and_must_pass(project):
    special = SOURCE.replace("    return 0 if", "    return 25 if days_late == 1 else 1 if days_late == 3 else 0 if")
    repro = {"path": "tests/test_three.py", "content": NEW_TEST.replace("fee(1) == 25", "fee(3) == 75")}
    project.script.update(verdict=[reject(repro=repro), [PASS]], fix=[fix(special), fix(special + "#\n"), fix()])

    project.run().ends("delivered")

    assert "tests/test_three.py::test_one_day failed" in project.briefs("triage")[0]
    assert project.delivered(repro["path"]) == repro["content"]
    assert len(project.briefs("verdict")) == 2


def test_a_fix_may_update_snapshots_and_a_quarantined_test_counts_for_nothing(project):
    project.commit({"tests/fees.snap": "0\n"})
    project.configure(tests={"snapshots": ["*.snap"], "quarantine": ["tests/test_loans.py::test_label"]})
    project.script["fix"] = [fix(BROKEN_LABEL, bash("echo 25 > tests/fees.snap"))]

    project.run().ends("delivered")

    assert project.delivered("tests/fees.snap") == "25\n"


def test_a_critic_is_told_how_to_read_the_rest_of_a_long_diff(project):
    project.script["fix"] = [fix(FIXED, bash("seq 100000 > library/table.txt"))]

    project.run().ends("delivered")

    assert "ONLY THE START OF THE DIFF" in project.briefs("verdict")[0]
    assert len(project.briefs("verdict")[0]) < 150_000


def test_a_coverage_threshold_judges_only_the_whole_suite(project):
    hook = "def pytest_sessionfinish(session):\n    if session.testscollected < 2:\n        session.exitstatus = 1\n"
    project.commit({"tests/conftest.py": hook})

    project.run().ends("delivered")

    assert {(run.files is None, run.exit_code) for run in project.state().change.proved.runs["green"]} == {
        (False, 1),
        (True, 0),
    }


def test_after_a_regression_no_run_is_started_early_that_the_proof_does_not_use(project):
    project.script["fix"] = [fix(BROKEN_LABEL), fix()]

    project.run().ends("delivered")

    proved = project.state().change.proved
    entries = [path for path in (project.repository.state.cache / "suites").iterdir() if not path.suffix]
    cached = [SuiteRun.model_validate_json(path.read_bytes()) for path in entries]
    assert {run.files for run in cached if run.tree == proved.tree} == {
        ("tests/test_late.py", "tests/test_loans.py"),
        None,
    }


def test_a_new_test_that_goes_over_a_limit_is_no_failing_test_and_goes_back(project):
    project.configure(sandbox={"disk_mb": 2})
    greedy = NEW_TEST + "\nopen('/tmp/big', 'wb').write(bytes(9_000_000))\n"
    project.script["tests"] = [writes_tests({"tests/test_late.py": each}) for each in (greedy, NEW_TEST)]

    assert project.run().ends("delivered").json["witnesses"] == [library.WITNESS]
    assert "it wrote over 2 MB to disk (sandbox.disk_mb)" in project.briefs("tests")[1]
