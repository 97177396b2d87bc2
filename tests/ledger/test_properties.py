"""Follows the switch as the orchestrator does, through whatever workers, suites and people might do."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from scarsd.contracts.results import Job, Repro
from scarsd.ledger.entries import Attested, CaughtUp, Closed, Delivered, ReprosAdded, Resumed, Revoked, Stopped
from scarsd.ledger.next_step import AddRepros, Collect, Declare, Deliver, Prove, RunBaseline, RunStages, Work
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.switch import AwaitingDeclaration, Case, RetractedPremise
from scarsd.orchestrator.statements import takes_sign_offs
from tests.support.ledgers import BLOCKER, WITNESS, History, branch_base, candidate, config, fixed, opened

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
chance = st.randoms(use_true_random=True)  # Hypothesis chooses the seed.
PATIENCE = 150
WITH_REPRO = BLOCKER.model_copy(update={"repro": Repro(path="tests/test_repro.py", content="assert False")})
FAULTS = ("unfixed", "regressions", "unplanned", "removed", "skipped", "dropped")
TEAM = {
    "stages": {"lint": {"run": "lint"}, "build": {"run": "build"}, "scan": {"run": "scan", "after": ["build"]}},
    "conditions": {
        "clean": {"holds": "scan.critical == 0"},
        "outside": {"holds": "ci.passed == true", "evidence": "submitted", "any_tree": True},
        "small": {"holds": "scarsd.lines_changed < 2"},
    },
    "require": "ANY(outside, small)",
    "people": ["ann", "bob", "cy"],
    "quorum": 2,
}


def opening(random):
    critics = random.randint(1, 3)
    review = {"critics": critics, "quorum": random.randint(1, critics)}
    return {"review": review, "budget": {"rounds": random.randint(1, 4)}, "body": random.choice(["A.", "B."])}


def usually(random, usual, *others):
    return usual if random.random() < 0.8 else random.choice(others)


def end_a_worker(history, random):
    job = history.state.history.running[0].record.job
    mishap = usually(random, None, None, "failed", "stopped", "lost", "decline", "tests", "premise")
    if mishap in ("failed", "stopped", "lost"):
        history.fail(job, mishap)
    elif mishap == "decline":
        history.decline(job)
    elif mishap and job in (Job.TESTS, Job.FIX):
        history.retract(job, mishap)
    elif job is Job.PLAN:
        jobs = usually(random, [Job.TESTS, Job.FIX], [Job.FIX], [Job.TESTS], [])
        proof = usually(random, "red_green", "red_green", "no_regression")
        history.offer(usually(random, "established", "established", "unknown"), proof=proof, jobs=jobs)
    elif job is Job.VERDICT:
        history.judge(random.choice(["pass", "pass", "fail"]))
    elif job is Job.TRIAGE:
        history.sort(*usually(random, ["accept"], ["defend"], []), job=random.choice([None, "tests", "fix"]))
    else:
        faults = [{"forbidden_edits": ["x"]}, {"checks_changed": ["x"]}]
        if history.state.delivery.branch_base and history.state.delivery.branch_base.conflicts:
            faults += [{"unresolved": {"x": owner}} for owner in (Job.TESTS, Job.FIX)]
        history.hand_in(job, random.choice("abc"), **usually(random, {}, *faults))


def prove(history, reach, random):
    found = usually(random, {}, {"newly_failing": ()}, {"problem": "hung"}, *({fault: [WITNESS]} for fault in FAULTS))
    cut_short = reach == "first fault" and found.keys() & {"unfixed", "regressions"}
    history.prove("red" if reach == "red" else "selected" if cut_short else "whole", **found)


def take_a_step(history, random):
    case = history.case
    if isinstance(case, RetractedPremise):
        return history.add(Revoked(kept=None))
    match case.step:
        case Collect():
            end_a_worker(history, random)
        case Work(job, workers):
            assert workers >= 1
            for _ in range(min(workers, len(history.state.available(job.role)))):
                history.assign(job, *([random.choice([BLOCKER, WITH_REPRO])] if job is Job.TRIAGE else []))
        case Declare():
            history.declare()
        case RunBaseline():
            history.measure()
        case AddRepros():
            history.add(ReprosAdded(candidate=candidate(random.choice("de"))))
        case Prove(_, reach):
            prove(history, reach, random)
        case RunStages():
            name = random.choice(GateStatus(history.state).ready_stages)
            found = usually(random, {"critical": "0"}, {"critical": "2"}, {"critical": "0.0"}, {})
            history.stage(name, usually(random, 0, 1, 1, None), **found)
        case Deliver() if history.state.delivery.branch_base and random.random() < 0.1:
            history.add(CaughtUp(branch_base=moved(history, random)))
        case Deliver():
            history.deliver()
    return history


def moved(history, random):
    """A branch that a person added to, or that was merged with a new base."""
    base = random.choice([history.state.opened.base, f"base-{len(history.entries)}"])
    conflicts = random.choice([(), (), [Job.FIX], [Job.TESTS], [Job.TESTS, Job.FIX]])
    return branch_base(
        f"moved-{len(history.entries)}", base=base, conflicts=conflicts, stages=history.state.gate.stages
    )


def reopen(history, random):
    texts = random.choice([["Rename it."], ["Rename it.", "Why?"], []])
    history.reopen(*texts, on=moved(history, random) if not texts or random.random() < 0.3 else None)


def halted(history):
    return history.state.delivery.end is not None or isinstance(history.case, AwaitingDeclaration)


def follow(history, random):
    for _ in range(PATIENCE):
        if halted(history):
            break
        take_a_step(history, random)
    return history


def run(random):
    return follow(History(**opening(random)), random)


def run_again(random):
    """A ticket that is reopened after each of its first few deliveries."""
    history = fixed(budget={"rounds": random.randint(1, 4)}).prove().judge("pass").deliver()
    for _ in range(random.randint(1, 3)):
        if history.state.delivery.end:
            reopen(history, random)
            follow(history, random)
    return history


def interfere(history, random):
    state = history.state
    acts = [
        history.reject,
        lambda: history.add(Stopped(because="Stopped.")),
        lambda: history.add(Resumed(config=config(budget={"rounds": 9}, review=state.settings.review))),
        lambda: history.add(opened(**opening(random))),
    ]
    if state.planning.offer:
        acts += [lambda: history.declare("me")] * 3
    if state.change.candidate:
        acts += [lambda name=name: history.waive(name) for name in GateStatus(state).open]
    random.choice(acts)()


@settings(seeded, max_examples=60)
@given(chance)
def test_the_switch_is_total_whatever_people_do_and_whenever(random):
    history = History(**opening(random))
    for _ in range(60):
        if history.state.delivery.end:
            assert GateStatus(history.state).complete
            reopen(history, random)
        assert isinstance(history.case, Case)
        (interfere if halted(history) or random.random() < 0.05 else take_a_step)(history, random)


@seeded
@given(chance)
def test_every_sequence_of_worker_results_ends_in_a_halt_or_a_finish(random):
    assert halted(run(random))


@seeded
@given(chance)
def test_a_delivery_happens_only_with_a_true_gate(random):
    state = run(random).state
    if state.delivery.end:
        proof, panel = state.change.proved.proof, state.settings.review
        verdicts = Counter(
            review.verdict.verdict for review in state.history.reviews if review.tree == state.delivery.end.tree
        )
        assert {judgement.truth for judgement in GateStatus(state).judgements.values()} == {"true"}
        assert (state.change.proved.tree, proof.extent) == (state.delivery.end.tree, "whole")
        assert proof.newly_failing
        assert not any(getattr(proof, fault) for fault in FAULTS)
        assert state.change.candidate.forbidden_edits == state.change.candidate.diff.checks_changed == ()
        assert verdicts["pass"] >= panel.needed


@seeded
@given(chance)
def test_each_fulfilled_job_of_a_finished_ticket_has_exactly_one_attestation(random):
    history = run(random)
    if not history.state.delivery.end:
        history.add(Closed(because="Enough."))
    attested = [entry.body.worker for entry in history.entries if isinstance(entry.body, Attested)]
    fulfilled = [name for name, worker in history.state.history.workers.items() if worker.commitment == "fulfilled"]
    assert sorted(attested) == sorted(fulfilled)


@settings(seeded, max_examples=80)
@given(chance)
def test_a_reopened_ticket_halts_too_and_each_of_its_deliveries_stands_by_itself(random):
    history = run_again(random)
    assert halted(history)
    for entry in (entry for entry in history.entries if isinstance(entry.body, Delivered)):
        state = fold(history.entries[: entry.seq])
        assert GateStatus(state).complete
        assert not state.change.candidate.unresolved
        assert [review.verdict.verdict for review in state.verdicts] == ["pass"]
        if reopening := state.delivery.reopening:
            assert len(reopening.answers) == len(reopening.feedback)
            assert entry.body.tree != reopening.faulted_tree
            began = max(each.seq for each in history.entries[: entry.seq] if each.body.kind == "reopened")
            if reopening.accepted or state.opened.base != fold(history.entries[:began]).opened.base:
                assert state.history.workers[state.verdicts[0].worker].started > began
    if not history.state.delivery.end:
        history.add(Closed(because="Enough."))
    attested = [entry.body.worker for entry in history.entries if isinstance(entry.body, Attested)]
    fulfilled = [name for name, worker in history.state.history.workers.items() if worker.commitment == "fulfilled"]
    assert sorted(attested) == sorted(fulfilled)


def answer_for_the_team(history, random):
    state = history.state
    if state.planning.offer:
        return history.declare("me")
    if takes_sign_offs(state):
        return history.say(random.choice(TEAM["people"]), approves=usually(random, True, False))
    if history.case.question.reason == "evidence" and random.random() < 0.8:
        return history.submit({"ci.passed": usually(random, "true", "false")}, tree=usually(random, None, "other"))
    gate_status = GateStatus(state)
    held = [name for name in gate_status.open if state.change.candidate and gate_status.conditions[name].waivable]
    waivers = [lambda name=name: history.waive(name) for name in held]
    resume = Resumed(config=config(budget={"rounds": state.settings.budget.rounds + 1}))
    return random.choice([history.reject, lambda: history.add(resume), *waivers])()


@settings(seeded, max_examples=30)
@given(chance)
def test_a_teams_gate_halts_after_every_answer_and_delivers_only_what_meets_it(random):
    history = fixed(team=TEAM, budget={"rounds": random.randint(1, 4)}).prove()
    for _ in range(8):
        assert halted(follow(history, random))
        if history.state.delivery.end:
            break
        answer_for_the_team(history, random)
    if not (end := history.state.delivery.end):
        return
    # Judged from the entries alone, so that a fault in the gate cannot vouch for itself.
    bodies = [entry.body for entry in history.entries]
    waived = {body.condition for body in bodies if body.kind == "waived" and body.tree == end.tree}
    runs = {body.stage: body for body in bodies if body.kind == "staged" and body.run.tree == end.tree}
    words = {
        body.person: body.kind for body in bodies if body.kind in ("signed_off", "objected") and body.tree == end.tree
    }
    assert all(runs[name].run.exit_code == 0 for name in TEAM["stages"].keys() - waived)
    assert "clean" in waived or (runs["scan"].run.exit_code, runs["scan"].values) == (0, {"critical": "0"})
    assert "required" in waived or any(
        body.kind == "submitted" and body.values["ci.passed"] == "true" for body in bodies
    )
    assert Counter(words.values())["signed_off"] >= 2
