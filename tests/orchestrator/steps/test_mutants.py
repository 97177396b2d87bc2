"""Wrong versions of a change, run for real in checks and tickets."""

import pytest

from scarsd.contracts.settings import MutantSettings
from scarsd.contracts.suite import Report
from scarsd.execution.local import LocalExecutor
from scarsd.ledger.entries import Mutated, Resumed
from scarsd.receipts.materials import OnDisk
from scarsd.receipts.rerun import rerun
from scarsd.receipts.verification import violations
from scarsd.workspace.runs.suite import load_report
from tests.support.library import FIXED, NEW_TEST, PASS, fix, reject, triage, writes_tests

THOROUGH = NEW_TEST + "    assert [loans.fee(days) for days in (-1, 2)] == [0, 50]\n"
HONEST = {"library/loans.py": FIXED, "tests/test_late.py": THOROUGH}
# No test needs the second hunk.
LOOSE = FIXED.replace(".title()", ".title()[:40]")
SLOW = "import time\nfrom library import loans, rates\n\n\ndef test_slow():\n    time.sleep(4)\n"
LONG_TITLE = THOROUGH + '\n\ndef test_long_title():\n    assert len(loans.label("a" * 50)) == 40\n'


@pytest.fixture
def project(project):
    project.configure(mutants={"limit": 10})
    return project


def check(project, files, *args):
    if files:
        project.git("switch", "-qc", "theirs")
        project.commit(files)
        project.git("switch", "-q", "main")
    return project.scarsd("check", "theirs", "--json", *args)


def survivors(outcome):
    return [(each["path"], each["line"]) for each in outcome.json["mutants"]["survivors"]]


def test_a_survivor_holds_a_check_only_on_request_and_verify_rechecks_it(project):
    plain = check(project, HONEST | {"library/loans.py": LOOSE}).ends("passed")
    assert survivors(plain) == [("library/loans.py", 6)]
    assert "pinned" not in plain.json["conditions"]
    held = check(project, None, "--pinned").ends("waiting")
    assert "library/loans.py:6" in held.open["pinned"]

    entries = [link.entry for link in project.links(held.json["ticket"])]
    assert violations(entries, OnDisk(project.repository)) == []
    at = max(number for number, entry in enumerate(entries) if isinstance(entry.body, Mutated))
    trials = tuple(trial.model_copy(update={"outcome": "rejected"}) for trial in entries[at].body.trials)
    config = project.state(held.json["ticket"]).run.config
    lax = config.model_copy(update={"settings": config.settings.model_copy(update={"mutants": MutantSettings()})})
    resumed = entries[-1].model_copy(update={"body": Resumed(config=lax), "act": Resumed.act})
    assert "pinned: mutants" in violations([*entries, resumed], OnDisk(project.repository))[0]
    entries[at] = entries[at].model_copy(update={"body": entries[at].body.model_copy(update={"trials": trials})})
    assert "the stored reports give survived" in violations(entries, OnDisk(project.repository))[0]


@pytest.mark.slow
def test_a_rerun_makes_each_mutant_again(project):
    ticket = check(project, HONEST | {"library/loans.py": LOOSE}).json["ticket"]
    again = project.scarsd("verify", ticket, "--rerun")
    assert (again.code, "mutants" in again.err) == (0, True), again


@pytest.mark.slow
def test_a_rerun_finds_a_survivor_that_was_taken_out_of_a_pinned_record(project):
    state = project.state(check(project, HONEST | {"library/loans.py": LOOSE}, "--pinned").json["ticket"])
    kept = tuple(trial for trial in state.change.mutated.trials if trial.outcome == "rejected")
    state.change.mutated = state.change.mutated.model_copy(update={"trials": kept})
    found = rerun(project.repository, state, state.environment, lambda _: None)
    assert "Run again, the tests accept the mutant of library/loans.py:6, which the record leaves out" in found


@pytest.mark.slow
def test_a_mutants_run_ends_at_the_first_failure(project):
    state = project.state(check(project, HONEST).ends("passed").json["ticket"])
    runs = [run for trial in state.change.mutated.trials for run in trial.runs]
    results = [[*load_report(project.repository.state.blobs, run.report).cases.values()] for run in runs]
    assert results
    assert all(each == ["failed"] for each in results)


@pytest.mark.slow
def test_a_test_that_fails_once_by_chance_does_not_make_pinned_true(project, monkeypatch):
    run_suite, blobs = LocalExecutor.run_suite, project.repository.state.blobs

    async def unlucky(executor, order):
        run = await run_suite(executor, order)
        if order.square != "mutant" or order.attempt > 1 or run.exit_code or order.files:
            return run
        cases = load_report(blobs, run.report).cases | {"tests/test_loans.py::test_on_time": "failed"}
        return run.model_copy(update={"report": blobs.put(Report(cases=cases).model_dump_json()), "exit_code": 1})

    monkeypatch.setattr(LocalExecutor, "run_suite", unlucky)
    outcome = check(project, HONEST | {"library/loans.py": LOOSE}, "--pinned").ends("waiting")
    assert survivors(outcome) == [("library/loans.py", 6)]


@pytest.mark.slow
def test_mutants_that_would_hide_each_other_are_no_survivors_and_a_slow_suite_runs_whole_only_once(project):
    rates = "def rate():\n    return 2\n\n\ndef unit():\n    return 1\n\n\ndef price():\n    return rate() * 50\n"
    project.configure(mutants={"time_s": 600})
    project.commit(
        {
            "library/rates.py": rates,
            "tests/test_rates.py": "from library import rates\n\n\ndef test_it():\n    assert rates.price() == 100\n",
            "tests/test_slow.py": SLOW,
        }
    )
    changed = {"library/rates.py": rates.replace("return 2", "return 4").replace("50", "25"), "library/loans.py": LOOSE}
    outcome = check(project, HONEST | changed).ends("passed")
    assert survivors(outcome) == [("library/loans.py", 6)]
    mutated = project.state(outcome.json["ticket"]).change.mutated
    assert mutated.probe
    assert all(run.files for trial in mutated.trials for run in trial.runs)
    assert project.scarsd("verify", outcome.json["ticket"]).code == 0


@pytest.mark.slow
def test_mutants_that_the_time_did_not_cover_are_counted_and_leave_pinned_unknown(project):
    project.configure(mutants={"time_s": 0.001})
    capped = FIXED + "\n\ndef capped(fee):\n    if fee > 500:\n        return 500\n    return fee\n"
    test = THOROUGH + "    assert [loans.capped(fee) for fee in (1, 900)] == [1, 500]\n"
    test += "    assert loans.capped(500.0).hex()\n"
    outcome = check(project, {"library/loans.py": capped, "tests/test_late.py": test}, "--pinned").ends("waiting")
    assert outcome.json["conditions"]["pinned"] == "unknown"
    assert outcome.json["mutants"]["untried"] > 0


@pytest.mark.slow
def test_undoing_part_of_a_refactor_is_no_mutant(project):
    tidied = project.repository.read("main", "library/loans.py").decode()
    tidied = tidied.replace("25 * days_late", "days_late * 25").replace("strip().title()", "title().strip()")
    outcome = check(project, {"library/loans.py": tidied}, "--proof", "no_regression").ends("passed")
    assert not any("put back" in each["change"] for each in outcome.json["mutants"]["survivors"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second_try", "status"), [(LONG_TITLE, "delivered"), (THOROUGH, "waiting")], ids=["caught", "left"]
)
def test_the_tests_job_gets_survivors_once_before_the_critic_and_then_a_person_does(project, second_try, status):
    project.configure(mutants={"require": True})
    project.script.update(fix=[fix(LOOSE)], tests=[writes_tests(), writes_tests({"tests/test_late.py": second_try})])
    outcome = project.run().ends(status)
    assert [each["job"] for each in outcome.json["workers"]] == ["plan", "tests", "fix", "tests", "verdict"]
    assert "library/loans.py:6: your tests still pass" in project.briefs("tests")[1]
    assert ("library/loans.py:6: your tests" in project.briefs("verdict")[0]) == (status == "waiting")
    if status == "waiting":
        assert list(outcome.open) == ["pinned"]
        project.scarsd("reject", "T-1", "--because", "Test it")
        assert project.state().repairs.owed == {"tests"}


@pytest.mark.slow
def test_a_critics_mutant_is_run_for_triage_and_tried_again_on_the_repair(project):
    mutant = {"path": "library/loans.py", "old": "25 * days_late", "new": "25"}
    stronger = writes_tests({"tests/test_late.py": THOROUGH})
    project.script.update(
        verdict=[reject(mutant=mutant), [PASS]], triage=[triage(job="tests")], tests=[writes_tests(), stronger]
    )
    project.run().ends("delivered")
    assert "scarsd ran its mutant, and the tests still pass" in project.briefs("triage")[0]
    assert "must come to reject the critic's mutant" in project.briefs("tests")[1]
    first = project.state().change.mutated.trials[0]
    assert (first.mutant.replacement, first.outcome) == ("25", "rejected")
    assert project.scarsd("verify", "T-1").code == 0


@pytest.mark.slow
def test_a_team_keeps_stages_called_pinned_and_mutants_until_it_asks_for_the_condition(project):
    project.configure(stages={"pinned": {"run": "true"}, "mutants": {"run": "true"}})
    outcome = check(project, HONEST | {"library/loans.py": LOOSE}).ends("passed")
    assert (outcome.json["conditions"]["pinned"], len(survivors(outcome))) == ("true", 1)
    check(project, None, "--pinned").is_refusal("stages.pinned", "Rename it")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"limit": 0}, "mutants.limit is 0"),
        ({"limit": 0, "require": True}, "Raise limit"),
        ({"ignore": "#"}, "no file"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, settings, words):
    project.configure(mutants=settings)
    check(project, HONEST, "--pinned").is_refusal(words)
