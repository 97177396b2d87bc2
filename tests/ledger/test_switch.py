import pytest

from scarsd.contracts.results import Job, Repro
from scarsd.ledger.entries import Closed, Failed, HandedOff, Inherited, ReprosAdded, Resumed, Revoked, Stopped
from scarsd.ledger.next_step import AddRepros, Collect, Declare, Deliver, Prove, Reason, RunBaseline, Work
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.switch import ActivePromise, OpenRequest, RetractedPremise, has_work
from tests.support.ledgers import (
    ALLOWANCE,
    BLOCKER,
    ROLES,
    WITNESS,
    History,
    candidate,
    config,
    fixed,
    opened,
    planned,
    red,
)

PLAN, TESTS, FIX, VERDICT, TRIAGE = Job
REVOKED, STOPPED = Revoked(kept=None), Stopped(because="Stopped.")


def rejected(**opening):
    return fixed(**opening).prove().judge("fail")


def qualities(history):
    return [worker.attestation for worker in history.state.history.workers.values()]


def test_an_honest_ticket_goes_from_request_to_delivery():
    history = History()
    assert history.case == OpenRequest(Work(PLAN))
    assert history.assign(PLAN).case == OpenRequest(Collect())
    assert history.offer().case == OpenRequest(Declare(history.state.planning.offer))
    assert history.declare().case == ActivePromise(RunBaseline())
    assert history.measure().case.step == Work(TESTS)
    assert history.hand_in(TESTS, "tests").case.step == Prove(candidate("tests"), "red")
    assert history.prove("red").case.step == Work(FIX)
    assert history.hand_in(FIX, "fix").case.step == Prove(candidate("fix"), "first fault")
    assert history.prove().case.step == Work(VERDICT)
    assert history.judge("pass").case.step == Deliver(candidate("fix"))
    assert qualities(history) == [None] * 4
    assert qualities(history.deliver()) == ["sound"] * 4


def test_a_retraction_comes_before_any_halt():
    assert isinstance(red().retract(FIX, "It is broken").add(STOPPED).case, RetractedPremise)


def test_a_retracted_premise_revokes_the_plan_and_flags_its_author():
    history = red().retract(FIX, "It is broken").add(REVOKED)
    assert history.case == OpenRequest(Work(PLAN))
    assert qualities(history) == ["flagged", None, None]


def test_a_disputed_test_goes_back_to_the_tests_job():
    assert red().retract(FIX, "tests").add(REVOKED).case == ActivePromise(Work(TESTS))


HALTS = {
    "contradicted premise": (lambda: History().offer("contradicted"), Reason.PLAN, "waiting"),
    "unknown premise": (lambda: History().offer("unknown"), Reason.PLAN, "waiting"),
    "no files": (lambda: History().offer(files=()), Reason.PLAN, "waiting"),
    "no red proof": (lambda: History().offer(proof="no_regression"), Reason.PLAN, "waiting"),
    "plans need approval": (lambda: History(approvals={"plan": True}).offer(), Reason.PLAN, "waiting"),
    "decline": (lambda: red().decline(FIX), Reason.DECLINED, "waiting"),
    "defended blocker": (lambda: rejected().sort("defend"), Reason.DISPUTED, "waiting"),
    "unanswered blocker": (lambda: rejected().sort(), Reason.DISPUTED, "waiting"),
    "removed test": (lambda: fixed().prove(removed=["t::a"]).judge("pass"), Reason.WAIVABLE, "waiting"),
    "changed check": (
        lambda: red().hand_in(FIX, "fix", checks_changed=["CI"]).prove().judge("pass"),
        Reason.WAIVABLE,
        "waiting",
    ),
    "rounds": (lambda: fixed(budget={"rounds": 1}).prove(unfixed=[WITNESS]), Reason.ROUNDS, "refused"),
    "a retraction is a round": (
        lambda: planned(budget={"rounds": 1}).retract(TESTS, "x").add(REVOKED),
        Reason.ROUNDS,
        "refused",
    ),
    "another tree was tested": (
        lambda: fixed().prove(tested=["x"]).judge("pass").waive("same_tree"),
        Reason.UNPROVEN,
        "refused",
    ),
    "unproven branch": (
        lambda: History(checked_candidate=candidate("b")).measure().prove(newly_failing=()),
        Reason.UNPROVEN,
        "refused",
    ),
    "stop": (lambda: red().add(STOPPED), Reason.STOPPED, "stalled"),
    "tokens": (lambda: planned(budget={"tokens": 100}), Reason.BUDGET, "stalled"),
    "dollars": (lambda: History(budget={"usd": 1.0}).offer(usd=1.0).declare().measure(), Reason.BUDGET, "stalled"),
    "no price": (lambda: History(budget={"usd": 1.0}).offer(usd=None).declare().measure(), Reason.BUDGET, "stalled"),
    "two failures": (lambda: red().fail(FIX).fail(FIX, "expired"), Reason.FAILURES, "stalled"),
    "a permanent failure": (lambda: red().fail(FIX, permanent=True), Reason.FAILURES, "stalled"),
    "stops that nobody asked for": (
        lambda: red().fail(FIX, "stopped").fail(FIX, "stopped"),
        Reason.FAILURES,
        "stalled",
    ),
    "no critic": (lambda: fixed(roles=ROLES | {"critic": []}).prove(), Reason.FAILURES, "stalled"),
}


@pytest.mark.parametrize("name", HALTS)
def test_each_reason_halts(name):
    build, reason, status = HALTS[name]
    question = build().case.question
    assert (question.reason, question.status) == (reason, status)


def test_the_ticket_itself_may_forgo_the_red_proof():
    history = History(proof="no_regression").offer(proof="no_regression", jobs=[FIX])
    assert isinstance(history.case.step, Declare)
    assert not {"red", "green"} & {*GateStatus(history.declare().state).conditions}


def test_only_a_person_makes_doubtful_premises_hold():
    assert GateStatus(History().offer("unknown").declare("me").state).holds("premises")
    assert GateStatus(History().offer("unknown").declare().state).fails("premises")


REPAIRS = {
    "tests pass already": (lambda: planned().hand_in(TESTS, "t").prove("red", newly_failing=()), TESTS, "red"),
    "tests changed code": (lambda: planned().hand_in(TESTS, "t", forbidden_edits=["app.py"]), TESTS, "red"),
    "fix changed tests": (lambda: red().hand_in(FIX, "f", forbidden_edits=["tests/a.py"]), FIX, "frozen"),
    "still failing": (lambda: fixed().prove("selected", unfixed=[WITNESS]), FIX, "green"),
    "hang": (lambda: fixed().prove(problem="timed out"), FIX, "green"),
    "regression": (lambda: fixed().prove(regressions=["t::a"]), FIX, "no_regression"),
}


@pytest.mark.parametrize("name", REPAIRS)
def test_a_condition_that_does_not_hold_opens_a_repair_and_flags_the_work(name):
    build, job, condition = REPAIRS[name]
    history = build()
    assert history.case.step == Work(job, repair=True)
    assert GateStatus(history.state).open[0] == condition
    assert qualities(history)[-1] == "flagged"


def test_waiving_the_fault_that_cut_a_proof_short_runs_the_rest():
    assert fixed().prove("selected", unfixed=[WITNESS]).waive("green").case.step == Prove(candidate("fix"), "all")


def test_a_waiver_binds_to_its_tree():
    history = rejected().sort("defend").waive("reviewed")
    assert isinstance(history.case.step, Deliver)
    assert history.hand_in(FIX, "other").prove().case.step == Work(VERDICT)


def test_a_persons_no_goes_to_the_job_that_can_act_on_it():
    assert History().offer("unknown").reject().case.step == Work(PLAN)
    assert red().decline(FIX).reject().case.step == Work(FIX)
    assert rejected().sort("defend").reject().case.step == Work(FIX)
    assert fixed().prove(removed=["t::a"]).judge("pass").reject().case.step == Work(TESTS)


def test_triage_chooses_who_repairs_and_may_set_a_note_aside():
    note = BLOCKER.model_copy(update={"severity": "note"})
    assert rejected().sort("acknowledge", "accept", job="tests", findings=[note, BLOCKER]).case.step == Work(TESTS)


def test_an_accepted_repro_is_frozen_before_the_repair():
    finding = BLOCKER.model_copy(update={"repro": Repro(path="tests/test_repro.py", content="assert False")})
    history = rejected().sort("accept", findings=[finding])
    assert history.case.step == AddRepros()
    assert history.add(ReprosAdded(candidate=candidate("frozen"))).case.step == Work(FIX)
    assert history.state.requirements(history.state.change.candidate).repro_tests == ("tests/test_repro.py::test_it",)


@pytest.mark.parametrize("repro", [None, Repro(path="tests/test_repro.py", content="assert False")])
def test_a_waiver_moves_past_an_accepted_blocker_that_no_round_is_left_to_repair(repro):
    history = rejected(budget={"rounds": 1}).sort("accept", findings=[BLOCKER.model_copy(update={"repro": repro})])
    assert history.case.question.reason is Reason.ROUNDS
    assert GateStatus(history.state).open == ["reviewed"]
    assert history.waive("reviewed").case.step == Deliver(candidate("fix"))
    assert not history.state.repairs.repros


def test_a_waiver_takes_back_the_same_persons_no():
    history = fixed().prove(removed=["t::a"]).judge("pass").reject()
    assert isinstance(history.waive("tests_kept").case.step, Deliver)


def test_a_witness_that_red_hid_is_frozen_once_green_shows_it():
    history = planned().hand_in(TESTS, "tests").prove("red", newly_failing=["tests/test_new.py"], new_tests=())
    assert history.hand_in(FIX, "fix").prove(newly_failing=["tests/test_new.py"]).state.change.frozen_tests == {WITNESS}


def test_a_rejected_tree_that_comes_back_spends_a_round_without_a_review():
    history = rejected().sort("accept").hand_in(FIX, "fix").prove()
    assert history.case.step == Work(FIX, repair=True)
    assert history.hand_in(FIX, "fix").prove().case.question.reason is Reason.ROUNDS


def test_a_rejection_outlasts_new_pins_and_a_kinder_panel():
    history = rejected().add(opened(body="Reworded.", review={"critics": 3, "quorum": 1}))
    assert history.offer().declare().measure().hand_in(TESTS, "t").hand_in(FIX, "fix").prove().case.step == Work(TRIAGE)


def test_a_rejection_under_another_ticket_counts_once():
    review = rejected().state.history.reviews[0].model_copy(update={"ticket": "T-2"})
    history = fixed().prove().add(Inherited(reviews=[review]), Inherited(reviews=[review]))
    assert history.case.step == Work(TRIAGE)
    assert history.state.rejections("fix") == [review]


def test_a_quorum_absorbs_a_fail_until_it_is_raised():
    history = fixed(review={"critics": 2, "quorum": 1}).prove()
    assert history.case.step == Work(VERDICT, workers=2)
    assert isinstance(history.judge("fail").judge("pass").case.step, Deliver)
    assert history.add(Resumed(config=config(review={"critics": 2}))).state.rejections("fix")


def test_a_critic_that_outlives_a_fresh_start_passed_only_the_old_ticket():
    history = fixed().prove().assign(VERDICT).add(opened(body="Reworded.")).judge("pass")
    assert history.offer().declare().measure().hand_in(TESTS, "t").hand_in(FIX, "fix").prove().case.step == Work(
        VERDICT
    )


def test_work_that_outlives_a_fresh_start_is_paid_for_and_not_used():
    history = red().assign(FIX).add(opened()).hand_in(FIX, "stale")
    assert (history.state.change.candidate, history.state.history.spent.tokens) == (None, 300)


def test_a_resume_forgets_stops_and_failures_but_not_the_spend():
    history = red().fail(FIX).assign(FIX).add(STOPPED, Resumed(config=config())).fail(FIX, "stopped")
    assert history.case.step == Work(FIX)
    assert (history.state.run.failed, history.state.history.spent.tokens) == ([], 400)


def test_only_fulfilled_commitments_are_attested():
    history = History().fail(PLAN).add(HandedOff(worker="plan-0", successor="plan-1")).offer().declare()
    history.fail(TESTS, "expired").decline(TESTS).add(Closed(because="Stale."))
    assert [each.commitment for each in history.state.history.workers.values()] == [
        "delegated",
        "fulfilled",
        "expired",
        "declined",
    ]
    assert qualities(history) == [None, "sound", None, None]


def test_a_check_without_a_critic_leaves_out_what_it_cannot_know():
    history = History(checked_candidate=candidate("branch"), roles={}).measure()
    assert history.case == ActivePromise(Prove(candidate("branch"), "all"))
    assert isinstance(history.prove().case.step, Deliver)
    assert not {"premises", "frozen", "reviewed"} & {*GateStatus(history.state).conditions}


@pytest.mark.parametrize(("is_share", "usd", "failures"), [(True, 1.2, 0), (True, 0.3, 1), (False, 1.2, 1)])
def test_running_out_of_a_share_of_the_daemons_cap_is_no_failure_of_the_model(is_share, usd, failures):
    history = History().assign(PLAN, allowance=ALLOWANCE.model_copy(update={"usd": 1, "is_share": is_share}))
    history.end(PLAN, Failed, outcome="failed", reason="It ended.", usd=usd)
    assert len(history.state.run.failed) == failures


def test_a_stopped_ticket_has_no_work_though_a_retraction_waits():
    history = planned().retract(TESTS, "It is broken")
    assert has_work(history.state)
    assert not has_work(history.add(STOPPED).state)
