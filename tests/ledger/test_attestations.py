from scarsd.contracts.results import Job, Repro
from tests.support.ledgers import BLOCKER, fixed

SHOWN = BLOCKER.model_copy(update={"repro": Repro(path="tests/test_repro.py", content="def test_it(): assert False")})


def split_panel():
    return fixed(review={"critics": 2}).prove().judge("pass").judge("fail")


def flagged_judges(history):
    judges = (
        worker for worker in history.state.history.workers.values() if worker.record.job in (Job.VERDICT, Job.TRIAGE)
    )
    return [worker.record.model.id for worker in judges if worker.attestation == "flagged"]


def test_other_models_verdicts_overturn_no_pass():
    assert flagged_judges(split_panel().sort("accept").hand_in(Job.FIX, "repaired")) == []


def test_a_failing_repro_overturns_a_pass():
    history = split_panel().sort("accept", findings=[SHOWN]).hand_in(Job.FIX, "repaired")
    assert flagged_judges(history) == ["critic"]


def test_a_person_who_sides_with_a_blocker_overturns_the_pass_and_triage():
    history = split_panel().sort("defend")
    assert flagged_judges(history) == []
    assert flagged_judges(history.reject().hand_in(Job.FIX, "repaired")) == ["critic", "sorter"]


def test_a_waiver_overturns_the_fail_and_a_triage_that_agreed_with_it():
    assert flagged_judges(split_panel().sort("defend").waive("reviewed")) == ["second"]
    assert flagged_judges(split_panel().sort("accept").waive("reviewed")) == ["second", "sorter"]


def test_sorting_feedback_on_a_waived_tree_is_not_overturned_with_it():
    history = split_panel().sort("accept").waive("reviewed").deliver().reopen("Rename it").sort("accept")
    assert flagged_judges(history) == ["second", "sorter"]
