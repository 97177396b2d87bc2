"""Each property against a history that violates it, and against honest ones that only look as if they did."""

from fractions import Fraction

import pytest
from hypothesis import given, settings

from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model
from scarsd.ledger.audit import Audit, Window, gini
from scarsd.ledger.entries import Attested, Closed, HandedOff, Resumed
from tests.ledger.test_properties import chance, halted, interfere, opening, seeded, take_a_step
from tests.support.ledgers import ROLES, History, config, fixed, opened, red

ALWAYS = Window()


def audited(*histories, window=ALWAYS, now=10_000, clock=lambda worker: worker.started):
    audit = Audit(window, now, clock)
    for history in histories:
        audit.add(history.entries)
    return audit


def problems(*histories, **options):
    findings = audited(*histories, **options).findings
    return {name: [each.problem for each in found.violations] for name, found in findings.items() if found.violations}


def reviewed_by(name, **opening):
    return fixed(**opening).prove().assign(Job.VERDICT, model=Model(id=name)).judge("pass")


def hand_over(history, name):
    old = list(history.state.history.workers)[-1]
    history.assign(Job.PLAN, model=Model(id=name))
    return history.add(HandedOff(worker=old, successor=list(history.state.history.workers)[-1])).fail(Job.PLAN)


def test_an_honest_delivery_is_examined_and_violates_nothing():
    findings = audited(reviewed_by("critic").deliver()).findings
    assert [found.examined for found in findings.values()] == [4, 3, 0, 0, 4]
    assert not any(found.violations for found in findings.values())


def test_a_job_open_past_its_deadline_violates_liveness():
    history = History().assign(Job.PLAN)
    assert "plan-0 is still open" in problems(history)["liveness"][0]
    assert problems(history, window=Window(since=5000)).keys() == {"liveness"}
    assert not problems(history, now=61)
    assert not problems(history, window=Window(until=61))


def test_a_job_that_was_handed_in_started_late_or_found_lost_is_not_overdue():
    history = History().assign(Job.PLAN)
    assert not problems(history, clock=lambda _: None)
    assert not problems(history, clock=lambda _: 9_990)
    assert not problems(history.fail(Job.PLAN, "lost"))


def test_a_delivery_past_a_false_gate_violates_safety_unless_it_was_waived():
    assert problems(fixed().prove().judge("fail").deliver()) == {"safety": ["the gate did not hold: reviewed"]}
    assert not problems(fixed().prove().judge("fail").waive("reviewed").deliver())


def test_a_worker_that_declares_its_own_plan_violates_safety():
    assert "worker plan-0 declared" in problems(History().offer().declare("worker plan-0"))["safety"][0]


def test_an_author_as_critic_violates_safety_unless_the_settings_allow_it_or_the_ticket_started_over():
    assert "critic of its own work" in problems(reviewed_by("author"))["safety"][0]
    assert not problems(reviewed_by("author", review={"independence": "process"}))
    swapped = red().add(opened(roles=ROLES | {"tdd": "critic", "critic": "author"}))
    assert not problems(swapped.offer().declare().measure().hand_in(Job.FIX, "fix").prove().judge("pass"))


def test_a_stopped_critic_violates_safety_and_any_other_stopped_worker_does_not():
    assert "was stopped" in problems(fixed().prove().fail(Job.VERDICT, "stopped"))["safety"][0]
    assert not problems(red().fail(Job.FIX, "stopped"))


def test_a_job_that_comes_back_to_a_model_violates_deadlock_freedom_even_by_way_of_a_retry():
    history = hand_over(History().fail(Job.PLAN), "spare")
    history.assign(Job.PLAN, model=Model(id="spare")).fail(Job.PLAN)
    assert not problems(history)
    assert "digger → spare → digger" in problems(hand_over(history, "digger"))["deadlock_freedom"][0]


def test_a_new_run_begins_a_new_chain_of_handoffs():
    history = hand_over(History().fail(Job.PLAN), "spare").add(Resumed(config=config()))
    assert not problems(hand_over(history, "digger"))


def test_a_critic_that_is_never_chosen_counts_against_fairness():
    assert "0.67" in problems(*[reviewed_by("critic")] * 6)["fairness"][0]
    assert not problems(*map(reviewed_by, ROLES["critic"] * 2))


def test_few_reviews_and_a_pool_of_one_are_not_unfair():
    assert not problems(*[reviewed_by("critic")] * 5)
    assert not problems(*[reviewed_by("critic", roles=ROLES | {"critic": "critic"})] * 20)


@pytest.mark.parametrize(
    ("counts", "expected"), [([3, 3, 3], 0), ([9, 0], "1/2"), ([0, 0, 0, 5], "3/4"), ([1, 2, 3], "2/9"), ([0], 0)]
)
def test_gini(counts, expected):
    assert gini(counts) == Fraction(expected)


def test_a_missing_or_second_attestation_violates_evidence_completeness():
    history = History().offer().add(Closed(because="Stale."))
    history.add(Attested(worker="plan-0", quality="sound"))
    assert problems(history) == {"evidence_completeness": ["plan-0 was fulfilled, and has 2 attestations"]}
    del history.entries[-2:]
    assert problems(history) == {"evidence_completeness": ["plan-0 was fulfilled, and has 0 attestations"]}


def test_only_what_happened_in_the_window_is_held_against_a_history():
    history = fixed().prove().judge("fail").deliver()
    moment = next(entry.at for entry in history.entries if entry.body is history.state.delivery.end)
    assert problems(history, window=Window(since=moment))
    assert not problems(history, window=Window(since=moment + 1))
    assert not problems(history, window=Window(until=moment))


@settings(seeded, max_examples=40)
@given(chance)
def test_whatever_the_switch_and_people_do_raises_no_alarm(random):
    history = History(**opening(random))
    for _ in range(50):
        if history.state.delivery.end:
            break
        (interfere if halted(history) or random.random() < 0.05 else take_a_step)(history, random)
    # These histories stop critics, and always ask the pool's first, neither of which the orchestrator does.
    found = problems(history, clock=lambda _: None)
    assert found.keys() <= {"safety", "fairness"}
    assert all("was stopped" in problem for problem in found.get("safety", ()))
