"""A team's stages, conditions and sign-offs, through the fold and the switch."""

import pytest

from scarsd.contracts.results import Job
from scarsd.gate.evidence import Insufficient, Missing, ObservedAbsent, Present
from scarsd.ledger.entries import Resumed
from scarsd.ledger.next_step import Deliver, RunStages, Work
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.orchestrator.statements import takes_sign_offs
from tests.support.ledgers import branch_base, config, fixed

LINT = {"lint": {"run": "lint"}}
PEOPLE = {"people": ["ann", "bob", "cy"], "quorum": 2}


def proven(budget=(), **team):
    return fixed(team=team, budget=dict(budget)).prove()


def asking(holds, **policy):
    return proven(stages={"scan": {"run": "scan"}}, conditions={"c": {"holds": holds, **policy}}, signers="keys")


def verdict(history, name="c"):
    judgement = GateStatus(history.state).judgements[name]
    return judgement.truth, type(judgement.resolution)


def test_a_stage_waits_for_those_before_it_and_the_review_for_all():
    history = proven(stages=LINT | {"build": {"run": "b"}, "pack": {"run": "p", "after": ["build"]}})
    assert GateStatus(history.state).ready_stages == ["lint", "build"]
    assert GateStatus(history.stage("build").state).ready_stages == ["lint", "pack"]
    assert isinstance(history.stage("pack").case.step, RunStages)
    assert history.stage("lint").case.step == Work(Job.VERDICT)


@pytest.mark.parametrize("job", [Job.TESTS, Job.FIX])
def test_triage_picks_who_repairs_a_stage_and_a_new_tree_runs_it_again(job):
    history = proven(stages=LINT).stage("lint", 1)
    assert history.case.step == Work(Job.TRIAGE)
    assert history.sort("accept", job=job).case.step.job is job
    assert isinstance(history.hand_in(job, "other").prove().case.step, RunStages)


def test_the_same_failing_tree_spends_rounds_and_a_waiver_calls_the_repair_off():
    history = proven({"rounds": 2}, stages=LINT).stage("lint", 1).sort("accept").hand_in(Job.FIX, "fix").prove()
    assert history.case.question.status == "refused"
    assert history.waive("lint").case.step == Work(Job.VERDICT)
    history = proven({"rounds": 1}, stages=LINT).stage("lint", 1).sort("accept")
    assert history.waive("lint").case.step == Work(Job.VERDICT)


def test_triage_cannot_overrule_a_stage_and_still_answers_the_critic_of_that_tree():
    history = proven(stages=LINT).stage("lint", 1).sort("defend")
    assert history.case.question.reason == "disputed"
    assert history.waive("lint").judge("fail").case.step == Work(Job.TRIAGE)


def test_a_timeout_is_unknown_and_the_next_run_tries_again():
    history = proven(stages=LINT).stage("lint", None)
    assert verdict(history, "lint") == ("unknown", Insufficient)
    assert history.case.question.status == "stalled"
    assert isinstance(history.add(Resumed(config=config())).case.step, RunStages)


@pytest.mark.parametrize(
    ("exit_code", "values", "expected"),
    [
        (0, {"critical": "0"}, ("true", ObservedAbsent)),
        (0, {"critical": "2"}, ("false", Present)),
        (1, {"critical": "0"}, ("unknown", Insufficient)),
        (0, {"critical": "0.0"}, ("unknown", Insufficient)),
        (0, {"critical": "false"}, ("unknown", Insufficient)),
        (0, {"critical": '"0"'}, ("unknown", Insufficient)),
        (0, {}, ("unknown", Missing)),
    ],
)
def test_none_found_counts_only_as_a_whole_number_from_a_stage_that_succeeded(exit_code, values, expected):
    assert verdict(asking("scan.critical == 0").stage("scan", exit_code, **values)) == expected


def test_a_missing_value_is_not_made_true_by_negation():
    history = asking("NOT(scan.critical > 0)").stage("scan").judge("pass")
    assert history.case.question.reason == "evidence"


def test_a_stages_json_cannot_pose_as_a_waiver():
    team = {"stages": LINT | {"waived": {"run": "w"}}, "conditions": {"c": {"holds": "waived.lint == true"}}}
    history = proven(**team).stage("waived", lint="true").stage("lint", 1)
    assert GateStatus(history.state).progress["lint"] == "open"


@pytest.mark.parametrize(
    ("policy", "submission", "truth"),
    [
        ({}, {}, "unknown"),
        ({}, {"signers": "keys"}, "unknown"),
        ({"evidence": "submitted"}, {}, "true"),
        ({"evidence": "submitted"}, {"tree": "older"}, "unknown"),
        ({"evidence": "submitted", "any_tree": True}, {"tree": "older"}, "true"),
        ({"evidence": "signed"}, {}, "unknown"),
        ({"evidence": "signed"}, {"signers": "other keys"}, "unknown"),
        ({"evidence": "signed"}, {"signers": "keys"}, "true"),
    ],
)
def test_one_value_suffices_under_one_policy_and_not_another(policy, submission, truth):
    history = asking("scan.percent >= 90.0", **policy).stage("scan").submit({"scan.percent": "93.0"}, **submission)
    assert verdict(history) == (truth, Present if truth == "true" else Insufficient)


def test_no_submission_overturns_what_scarsd_saw_or_an_earlier_result_for_the_tree():
    history = asking("scan.ok == true", evidence="submitted").submit({"scan.ok": "true"}).stage("scan", ok="false")
    assert verdict(history)[0] == "false"
    history = asking("ci.ok == true", evidence="submitted").stage("scan").submit({"ci.ok": "false"})
    assert history.submit({"ci.ok": "true"}).case.step == Work(Job.TRIAGE)


def test_a_failure_on_another_tree_asks_for_evidence_and_spends_no_round():
    history = asking("ci.ok == true", evidence="submitted", any_tree=True).stage("scan")
    assert history.submit({"ci.ok": "false"}, tree="older").judge("pass").case.question.reason == "evidence"
    assert isinstance(history.submit({"ci.ok": "true"}, tree="newer").case.step, Deliver)


def test_evidence_about_another_tree_does_not_hide_a_fault_of_this_one():
    history = asking("ALL(ci.ok == true, scan.critical == 0)", evidence="submitted", any_tree=True)
    assert history.submit({"ci.ok": "true"}, tree="older").stage("scan", critical="1").case.step == Work(Job.TRIAGE)


def test_evidence_grows_old_but_not_during_the_delivery_that_it_allowed():
    history = asking("ci.ok == true", evidence="submitted", max_age_s=0.5).stage("scan").judge("pass")
    history.submit({"ci.ok": "true"}).add(Resumed(config=config()))
    assert verdict(history) == ("unknown", Insufficient)
    assert GateStatus(history.submit({"ci.ok": "true"}).deliver().state).complete


def test_a_condition_that_require_names_counts_only_as_it_says_and_the_rest_are_required():
    conditions = {
        "tiny": {"holds": "scarsd.lines_changed < 2", "waivable": False},
        "tested": {"holds": "scarsd.new_tests >= 1"},
        "witnessed": {"holds": "scarsd.witnesses >= 2"},
    }
    gate_status = GateStatus(proven(conditions=conditions, require="ANY(tiny, tested)").state)
    assert {name: gate_status.truth(name) for name in gate_status.team} == {"witnessed": "false", "required": "true"}
    assert gate_status.why("witnessed") == "scarsd.witnesses is 1, and must be >= 2"
    assert not gate_status.conditions["required"].waivable


def test_a_check_that_a_new_base_changes_is_run_again_on_the_same_tree():
    history = proven(stages=LINT | {"scar-a": {"run": "old"}}).stage("lint").stage("scar-a").judge("pass").deliver()
    history.reopen(on=branch_base("fix", base="newer", stages=LINT | {"scar-a": {"run": "new"}})).measure().prove()
    assert GateStatus(history.state).ready_stages == ["scar-a"]


def test_people_are_asked_last_and_each_counts_once():
    history = proven(**PEOPLE)
    assert not takes_sign_offs(history.state)
    assert history.judge("pass").say("ann").say("ann").waive("signed_off").case.question.reason == "sign_off"
    assert isinstance(history.say("bob").case.step, Deliver)


def test_a_persons_latest_answer_counts_and_only_for_its_tree():
    history = proven(**PEOPLE).judge("pass").say("ann").say("bob").say("ann", approves=False)
    assert history.case.step == Work(Job.FIX)
    assert history.hand_in(Job.FIX, "fix").prove().case.question.reason == "sign_off"
    history.say("cy", approves=False).hand_in(Job.FIX, "other").prove().judge("pass")
    assert history.say("ann").case.question.reason == "sign_off"


def test_a_quorum_calls_off_the_repair_of_an_objection_but_not_of_a_rejection():
    history = proven(**PEOPLE).judge("pass").say("ann", approves=False).say("bob")
    assert takes_sign_offs(history.state)
    assert isinstance(history.say("cy").case.step, Deliver)
    assert not takes_sign_offs(proven(**PEOPLE).judge("pass").say("ann", approves=False).reject().state)


def test_with_allowed_signers_an_unsigned_sign_off_does_not_count():
    history = proven(**PEOPLE, signers="keys").judge("pass").say("ann", signers="keys").say("bob")
    assert history.case.question.reason == "sign_off"
    assert isinstance(history.say("bob", signers="keys").case.step, Deliver)
