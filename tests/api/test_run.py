"""One ticket, through each case of the switch."""

import pytest

from scarsd.demo.scripted import HttpFault, bash, call, say
from tests.support import library
from tests.support.library import FIXED, PASS, SOURCE, fix, plan, reject, retract, triage, writes_tests


def test_an_honest_fix_becomes_one_commit_on_a_branch(project):
    summary = project.run().ends("delivered").json

    assert summary["witnesses"] == [library.WITNESS]
    assert set(summary["conditions"].values()) == {"true"}
    assert project.git("rev-list", "main..scarsd/T-1") == summary["commit"]
    assert project.git("diff", "--name-only", "main", "scarsd/T-1").split() == [
        "library/loans.py",
        "tests/test_late.py",
    ]
    assert "Scarsd-Critic: openai/judge (pass)" in project.git("log", "-1", "scarsd/T-1")
    assert [worker.attestation for worker in project.state().history.workers.values()] == ["sound"] * 4
    requests = len(project.server.requests)
    project.run().ends("delivered")
    assert len(project.server.requests) == requests


def test_a_stale_ticket_ends_in_a_counter_offer_and_no_code(project):
    project.script["plan"] = [plan("contradicted", files=[])]

    assert "premises" in project.run().ends("waiting").open
    assert project.scarsd("close", "T-1", "--because", "Stale").code == 0
    project.run().ends("closed")
    assert not project.briefs("tests")
    assert not project.branches


@pytest.mark.parametrize(
    "citation",
    [
        {"path": "library/loans.py", "quote": "GRACE_DAYS = 1"},
        {"path": "library/loans.py", "quote": " \n"},
        {"path": "library/loans.py", "quote": "days_late", "commit": "f" * 40},
        {"path": "tickets/T-1.md", "quote": "one day late"},
    ],
    ids=["invented", "blank", "no such commit", "the ticket itself"],
)
def test_a_citation_that_does_not_hold_establishes_nothing(project, citation):
    project.script["plan"] = [plan(premises=[{"claim": "Free", "status": "established", "citations": [citation]}])]

    assert "Free (unknown)" in project.run().ends("waiting").open["premises"]


def test_a_rejected_plan_is_made_again_with_the_reason_and_an_approved_one_goes_on(project):
    project.run("--plan-only").ends("waiting")
    assert project.scarsd("reject", "T-1", "--because", "Mind the grace period").code == 0
    project.run("--plan-only").ends("waiting")
    assert "Mind the grace period" in project.briefs("plan")[1]

    assert project.scarsd("approve", "T-1").code == 0
    project.scarsd("approve", "T-1").is_refusal("nothing to approve")
    project.run().ends("delivered")


def test_a_retraction_keeps_the_work_and_flags_the_plan(project):
    project.script["fix"].insert(0, [bash("echo half > library/half.py"), *retract("One day is free", "Two callers")])

    project.run().ends("delivered")

    assert "Two callers" in project.briefs("plan")[1]
    kept = project.git("for-each-ref", "--format=%(refname)", "refs/scarsd/retracted")
    assert project.git("show", f"{kept}:library/half.py") == "half"
    assert next(iter(project.state().history.workers.values())).attestation == "flagged"


def test_a_disputed_test_goes_back_to_its_author(project):
    project.script["tests"].insert(0, writes_tests({"tests/test_late.py": library.NEW_TEST.replace("25", "99")}))
    project.script["fix"].insert(0, retract("tests", "It expects 99"))

    project.run().ends("delivered")

    assert len(project.briefs("plan")) == 1
    assert "It expects 99" in project.briefs("tests")[1]


def test_a_decline_waits_and_the_answer_reaches_the_next_worker(project):
    project.script["fix"].insert(0, [call("decline", reason="Cents or dollars?")])
    assert "Cents or dollars?" in project.run().ends("waiting").json["question"]["text"]
    assert "--waive" not in project.scarsd("approve", "T-1").is_refusal("scarsd status T-1").err
    project.scarsd("approve", "T-1", "--waive", "green", "--because", "Hurry").is_refusal("not what holds")

    assert project.scarsd("reject", "T-1", "--because", "Always cents").code == 0

    project.run().ends("delivered")
    assert "Always cents" in project.briefs("fix")[1]


def test_a_blocker_is_triaged_repaired_and_shown_to_the_next_critic(project):
    project.script.update(verdict=[reject(), [PASS]], fix=[fix(), fix(FIXED + "# Repaired.\n")])

    project.run().ends("delivered")

    assert project.delivered("library/loans.py").endswith("# Repaired.\n")
    for brief in (project.briefs("triage")[0], project.briefs("fix")[1], project.briefs("verdict")[1]):
        assert "Negative days are charged" in brief


def test_triage_cannot_overrule_a_critic_and_a_person_can(project):
    project.script.update(verdict=[reject()], triage=[triage("defend")])
    assert "reviewed" in project.run().ends("waiting").open
    project.scarsd("approve", "T-1").is_refusal("--waive reviewed")
    project.scarsd("approve", "T-1", "--waive", "reviewed").is_refusal("--because")
    project.scarsd("approve", "T-1", "--waive", "same_tree", "--because", "Hurry").is_refusal("cannot be waived")
    project.scarsd("approve", "T-1", "--waive", "green", "--because", "Hurry").is_refusal("not what holds")

    assert project.scarsd("approve", "T-1", "--waive", "reviewed", "--because", "DeliveryPrepared").code == 0

    assert project.run().ends("delivered").json["conditions"]["reviewed"] == "false"
    assert "Scarsd-Waived: reviewed" in project.git("log", "-1", "scarsd/T-1")


def test_spent_rounds_refuse_and_a_flag_that_adds_some_stays_with_the_ticket(project):
    project.configure(budget={"rounds": 1})
    project.script["fix"] = [fix(SOURCE + "# Done.\n"), [say("Done")] * 3, [say("Done")] * 3, fix()]
    assert "green" in project.run().ends("refused").open

    project.run("--rounds", "2").ends("stalled")

    project.run().ends("delivered")


def test_a_model_that_cannot_work_hands_over_without_spending_a_round(project):
    project.configure(roles={"tdd": ["author", "spare"]}, budget={"rounds": 1})
    project.server.faults["author"] += [HttpFault(401, "Bad key")] * 5

    project.run().ends("delivered")

    assert len(project.server.faulted) == 1
    assert [worker.commitment for worker in project.state().history.workers.values()].count("delegated") == 1


def test_a_spent_budget_stays_spent(project):
    project.configure(budget={"tokens": 100})
    project.run().ends("stalled")
    project.run().ends("stalled")
    project.run("--fresh").ends("stalled")

    assert len(project.server.requests) == 1
