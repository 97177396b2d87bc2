"""When the runs of a mutant reject it, and when they make it a survivor."""

import pytest

from scarsd.contracts.suite import Report
from scarsd.gate.mutants import MutantJudge
from tests.support.ledgers import suite_run

NEW, OLD, FAR = "new.py::test", "old.py::test", "far.py::test"


def ran(*passing, failing=(), skipped=(), broken=(), files=None, exit_code=None):
    results = (("passed", passing), ("failed", failing), ("skipped", skipped))
    cases = {test: status for status, tests in results for test in tests}
    report = Report(cases=cases, load_errors=dict.fromkeys(broken, "error"))
    return suite_run(files=files, exit_code=int(bool(failing)) if exit_code is None else exit_code), report


def no_report(problem):
    return suite_run(exit_code=None, problem=problem), None


WHOLE, WITNESSES = ran(NEW, OLD, FAR), ran(NEW, files=["new.py"])


@pytest.mark.parametrize(
    ("runs", "outcome"),
    [
        ([], "untried"),
        ([WITNESSES], "untried"),
        ([WITNESSES, WHOLE], "survived"),
        ([ran(failing=[NEW], files=["new.py"])], "rejected"),
        ([WITNESSES, ran(NEW, OLD, failing=[FAR])], "rejected"),
        ([ran(NEW, OLD, skipped=[FAR])], "rejected"),
        ([ran(NEW, OLD)], "rejected"),
        ([ran(NEW, OLD, FAR, exit_code=1)], "rejected"),
        ([ran(NEW, OLD, FAR, broken=["npm run build"], exit_code=1)], "rejected"),
        ([no_report("timed out after 6 s")], "rejected"),
        ([no_report("could not run, because sandbox.service did not start")], "untried"),
        ([no_report("was ended, because it used over 9 MB of memory (sandbox.memory_mb)")], "rejected"),
    ],
)
def test_a_survivor_has_passed_every_test_that_the_change_passes(runs, outcome):
    assert MutantJudge([WHOLE, WITNESSES]).outcome(runs) == outcome


def test_a_test_that_fails_on_the_change_too_rejects_nothing():
    assert MutantJudge([ran(NEW, failing=[OLD])]).outcome([ran(NEW, failing=[OLD])]) == "survived"


def test_a_second_run_replaces_the_first_unless_it_could_not_start():
    judge, late = MutantJudge([WHOLE]), no_report("timed out after 6 s")
    assert judge.outcome([late, WHOLE]) == "survived"
    assert judge.outcome([late, no_report("could not run, because sandbox.service did not start")]) == "rejected"


def test_a_run_stops_early_only_where_any_failure_would_reject_the_mutant():
    assert MutantJudge([WHOLE], controls=[WITNESSES]).can_stop_early
    assert not MutantJudge([ran(NEW, failing=[OLD])]).can_stop_early
    assert not MutantJudge([WHOLE], controls=[ran(failing=[OLD], files=["old.py"])]).can_stop_early
    assert not MutantJudge([WHOLE], quarantine=[OLD]).can_stop_early


def test_cases_that_get_new_names_in_each_run_are_judged_by_their_function():
    judge = MutantJudge([ran(f"{OLD}[0x1]")])
    assert judge.outcome([ran(f"{OLD}[0x2]")]) == "survived"
    assert judge.outcome([ran(failing=[f"{OLD}[0x2]"])]) == "rejected"


def test_tests_that_pass_without_the_mutated_files_need_not_run():
    judge = MutantJudge([WHOLE], probe=[ran(FAR)])
    assert judge.outcome([WITNESSES]) == "untried"
    assert judge.outcome([WITNESSES, ran(OLD, files=["old.py"])]) == "survived"


def test_a_test_that_fails_whenever_it_runs_alone_leaves_it_to_the_whole_suite():
    alone = ran(NEW, failing=[OLD], files=["new.py", "old.py"])
    judge = MutantJudge([WHOLE], controls=[alone], probe=[ran(FAR)])
    assert judge.outcome([alone]) == "untried"
    assert judge.outcome([alone, ran(NEW, FAR, failing=[OLD])]) == "rejected"
