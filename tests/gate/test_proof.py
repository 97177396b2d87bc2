"""Each definition and condition of the proof, on made-up reports that are rerun as the orchestrator reruns them."""

from itertools import count

import pytest

from scarsd.contracts.suite import Report, file_of
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.conditions import EvidenceSet
from scarsd.gate.evidence import Evidence
from scarsd.gate.proof import Comparison, ProofRequirements
from scarsd.gate.rules import Fact, Scope, TeamPart, conditions, proof_facts
from scarsd.gate.square import Square, named
from tests.support.ledgers import suite_run

P, F, S, BROKEN, HANG = "passed", "failed", "skipped", "broken", None
OLD, OTHER, NEW = "t/old.py::test_old", "t/old.py::test_other", "t/new.py::test_new"
PATIENCE = 12
GREEDY = "was ended, because it used over 9 MB of memory (sandbox.memory_mb)"


class Suite:
    """One square's tests. A list gives a result for each run, and `*` in a name is different in every run."""

    serial = count()

    def __init__(self, tests):
        self.tests, self.runs = tests, []

    def run(self, files=None):
        tests = self.turn(self.tests)
        if tests in (HANG, GREEDY):
            self.runs.append((suite_run(files=files, problem=tests or "timed out"), None))
            return self.run() if sum(report is None for _, report in self.runs) < 2 else None
        seen = {
            test.replace("*", str(next(self.serial))): result(files) if callable(result) else self.turn(result)
            for test, result in tests.items()
            if files is None or file_of(test) in files
        }
        report = Report.model_construct(
            cases={test: result for test, result in seen.items() if result != BROKEN},
            load_errors={test: "ImportError" for test, result in seen.items() if result == BROKEN},
        )
        self.runs.append((suite_run(files=files, exit_code=int(bool({F, BROKEN} & {*seen.values()}))), report))
        return None

    def turn(self, script):
        return script[min(len(self.runs), len(script) - 1)] if isinstance(script, list) else script


@pytest.fixture(params=[False, True], ids=["whole", "selected"])
def prove(request):
    """Proves an honest fix beside two old tests, with whatever a test adds to each square or puts in its place."""
    select = request.param

    def prove(baseline=(), red=(), green=(), replay=(), *, new=True, quarantine=(), **requirements):
        def suite(changes, usual):
            if changes in (HANG, GREEDY) or isinstance(changes, list):
                return Suite(changes)
            tests = {OLD: P, OTHER: P, **(usual if new else {}), **dict(changes)}
            return Suite({test: result for test, result in tests.items() if result})

        requirements = ProofRequirements(**{"changed_files": ("t/new.py",), **requirements})
        suites = {"baseline": suite(baseline, {}), "red": suite(red, {NEW: F})}
        suites |= {"green": suite(green, {NEW: P}), "replay": suite(replay, {})}
        concerned = requirements.changed_files if select else None

        def settle():
            for _ in range(PATIENCE):
                squares = {name: Square(each.runs, quarantine) for name, each in suites.items() if each.runs}
                comparison = Comparison(squares, requirements)
                if not (doubts := comparison.unconfirmed()):
                    return comparison.proof()
                for name, tests in doubts.items():
                    suites[name].run(tuple({file_of(test) for test in tests}) if select else None)
            raise AssertionError(f"the reruns do not end: {doubts}")

        suites["baseline"].run()
        if requirements.kind == "red_green":
            suites["red"].run(concerned)
            settle()
        if select:
            suites["green"].run(concerned)
            early = settle()
            if early.unfixed or early.regressions or early.extent == "whole":
                return early
        suites["green"].run()
        suites["replay"].run()
        return settle()

    return prove


def judged(proof, kind="red_green"):
    facts = [*proof_facts(proof), Fact("diff.files", 1), Fact("kept.repros", 0), Fact("kept.assertions", 0)]
    evidence_set = EvidenceSet(
        [Evidence(fact.key, fact.value, "tree", 0, complete=fact.complete) for fact in facts], "tree", 0
    )
    stages = conditions(Scope(CURRENT_RULES, kind, "tree", None, is_check=True), TeamPart())
    return {stage.name: evidence_set.judge(stage.requirement).truth for stage in stages}


def false(proof):
    return {name for name, truth in judged(proof).items() if truth == "false"}


def proven(proof, kind="red_green"):
    truths = judged(proof, kind)
    return all(truths[name] == "true" for name in truths.keys() - {"checks_kept", "same_tree"})


def everywhere(tests):
    return dict.fromkeys(("baseline", "red", "green", "replay"), tests)


@pytest.mark.parametrize(("rules", "named"), [(1, ()), (CURRENT_RULES, (OLD,))])
def test_a_test_that_fails_in_every_square_is_named_and_holds_nothing_back(prove, rules, named):
    proof = prove(**everywhere({OLD: F}), rules=rules)
    assert proven(proof)
    assert proof.still_failing == named


def test_a_witness_fails_in_red_and_passes_in_green(prove):
    proof = prove()
    assert proven(proof)
    assert (proof.witnesses, proof.weak_witnesses, proof.new_tests) == ((NEW,), (), (NEW,))


@pytest.mark.parametrize("square", ["red", "green", "replay"])
@pytest.mark.parametrize("runs", [GREEDY, [GREEDY, HANG]], ids=["twice", "and hangs"])
def test_a_square_that_goes_over_a_limit_shows_nothing_either_way(prove, square, runs):
    proof = prove(**{square: runs})
    assert not proven(proof)
    assert not false(proof)
    assert not proof.weak_witnesses + proof.changed_expectations


@pytest.mark.parametrize("result", [P, S, [F, P]], ids=["passes", "xfail", "flaky"])
def test_red_needs_a_test_that_steadily_fails(prove, result):
    assert {"red", "green"} <= false(prove(red={NEW: result}))


@pytest.mark.parametrize("result", [F, S, None, [P, F]], ids=["fails", "skipped", "absent", "flaky"])
def test_all_that_newly_failed_must_steadily_pass(prove, result):
    second = "t/new.py::test_second"
    proof = prove(red={second: F}, green={second: result})
    assert proof.unfixed == (second,)
    assert "green" in false(proof)


def test_a_failure_from_the_baseline_is_neither_owed_nor_a_regression(prove):
    assert proven(prove(**everywhere({OLD: F, "t/broken.py": BROKEN, "t/old.py::test_windows": S})))


def test_a_failure_from_the_baseline_is_no_witness_unless_the_plan_names_it(prove):
    assert "red" in false(prove({OLD: F}, {OLD: F}, new=False))


@pytest.mark.parametrize("result", [F, [F, P]], ids=["steady", "flaky"])
def test_an_old_test_that_fails_on_new_code_only_is_a_regression(prove, result):
    proof = prove(green={OLD: result}, changed_files=("t/new.py", "t/old.py"))
    assert proof.regressions == (OLD,)
    assert "no_regression" in false(proof)


def test_a_flake_in_replay_alone_is_a_regression(prove):
    assert prove(replay={OLD: [F, P]}, changed_files=("t/new.py", "t/old.py")).regressions == (OLD,)


def test_a_file_that_stops_loading_is_a_regression(prove):
    assert prove(green={OLD: None, OTHER: None, "t/old.py": BROKEN}).regressions == ("t/old.py",)


def test_a_test_that_is_flaky_on_old_code_too_is_only_listed(prove):
    proof = prove({OLD: [P, F]}, green={OLD: F})
    assert proven(proof)
    assert proof.flaky == (OLD,)


def test_a_new_test_that_is_flaky_in_red_may_not_fail_in_green(prove):
    second = "t/new.py::test_second"
    assert prove(red={second: [F, P]}, green={second: F}).regressions == (second,)


def test_an_old_test_that_fails_whenever_its_file_runs_alone_is_not_owed(prove):
    assert proven(prove(**everywhere({OLD: lambda files: F if files else P}), changed_files=("t/new.py", "t/old.py")))


def test_a_quarantined_test_counts_for_nothing(prove):
    assert proven(prove(green={OLD: F}, replay={OLD: F}, quarantine=[OLD]))
    assert "red" in false(prove(quarantine=["t/new.py"]))


def test_a_test_hidden_in_red_is_a_weak_witness(prove):
    proof = prove(red={NEW: None, "t/new.py": BROKEN})
    assert proven(proof)
    assert proof.weak_witnesses == (NEW,)


@pytest.mark.parametrize(("rules", "unplanned"), [(1, ()), (2, (OLD,))])
def test_in_a_check_a_weak_witness_excuses_no_changed_expectation(prove, rules, unplanned):
    red = {OLD: None, OTHER: None, "t/old.py": BROKEN}
    proof = prove(red=red, replay={OLD: F}, new=False, changed_files=("t/old.py",), is_check=True, rules=rules)
    assert (proof.weak_witnesses, proof.unplanned) == ((OLD,), unplanned)


def test_a_red_run_that_hangs_twice_hides_every_test(prove):
    proof = prove(red=HANG)
    assert proven(proof)
    assert proof.weak_witnesses == (NEW,)


def test_breaking_an_old_file_makes_no_witness_of_its_tests(prove):
    proof = prove(red={OLD: None, OTHER: None, "t/old.py": BROKEN}, new=False, changed_files=("t/old.py",))
    assert false(proof) == {"green"}


def test_a_green_run_that_hangs_twice_decides_nothing(prove):
    truths = judged(prove(green=HANG))
    assert truths["green"] == truths["no_regression"] == "unknown"


def test_a_run_that_hangs_once_is_forgotten(prove):
    assert proven(prove(green=[HANG, {OLD: P, OTHER: P, NEW: P}]))


def test_reruns_that_give_no_report_end_and_confirm_nothing(prove):
    assert not proven(prove(green=[{OLD: P, OTHER: P, NEW: P}, HANG]))


CHANGED = {"red": {OLD: F}, "replay": {OLD: F}, "new": False, "changed_files": ("t/old.py",)}


@pytest.mark.parametrize("name", [OLD, "t/old.py"])
def test_a_changed_expectation_that_the_plan_names_is_kept(prove, name):
    proof = prove(**CHANGED, changed_tests=(name,))
    assert proven(proof)
    assert proof.changed_expectations == proof.witnesses == (OLD,)


def test_a_changed_expectation_that_the_plan_does_not_name_goes_to_a_person(prove):
    assert false(prove(**CHANGED, changed_tests=(OTHER,))) == {"tests_kept"}


def test_a_planned_change_may_rename_a_case_but_not_drop_the_function(prove):
    was, now = f"{OLD}[1]", f"{OLD}[2]"
    old = {"baseline": {OLD: None, was: P}, "replay": {OLD: None, was: F}, "changed_tests": (OLD,)}
    assert proven(prove(**old, red={OLD: None, now: F}, green={OLD: None, now: P}))
    assert prove(**old, red={OLD: None}, green={OLD: None}).unplanned == (was,)


@pytest.mark.parametrize("fate", [None, S], ids=["deleted", "skipped"])
@pytest.mark.parametrize("before", [P, F, [P, F]], ids=["passing", "failing", "flaky"])
def test_an_old_test_must_still_run(prove, before, fate):
    proof = prove({OLD: before}, {OLD: fate}, {OLD: fate})
    assert proof.removed == (OLD,)
    assert false(proof) == {"tests_kept"}


def test_code_that_makes_an_old_test_skip_has_changed_an_expectation(prove):
    assert prove(green={OLD: S}, replay={OLD: S}).unplanned == (OLD,)


def test_a_test_that_runs_only_when_selected_was_removed(prove):
    gone = "t/new.py::test_gone"
    assert prove({gone: P}, {gone: P}, {gone: lambda files: P if files else S}, {gone: P}).removed == (gone,)


def test_a_new_test_may_not_be_skipped_nor_a_frozen_one_dropped(prove):
    second = "t/new.py::test_second"
    assert false(prove(red={second: S}, green={second: S})) == {"tests_kept"}
    assert false(prove(frozen_tests=(NEW, second))) == {"tests_kept"}


def test_an_accepted_repro_must_pass_though_it_passes_on_old_code(prove):
    repro = "t/repro.py::test_it"
    assert prove(red={repro: P}, green={repro: S}, repro_tests=(repro,)).unfixed == (repro,)


RANDOM = "t/old.py::test_random[*]"


@pytest.mark.parametrize("result", [P, F, S])
def test_random_ids_do_not_refuse_honest_work(prove, result):
    proof = prove(**everywhere({RANDOM: result}), changed_files=("t/new.py", "t/old.py"))
    assert proven(proof)
    assert proof.witnesses == (NEW,)


def test_a_name_that_recurs_by_chance_is_no_lost_test_unless_the_function_has_fewer_cases(prove):
    before = {RANDOM: P, "t/old.py::test_random[lucky]": P}
    after = {RANDOM: P, "t/old.py::test_random[other]": P}
    assert proven(prove(before, before, after, after))
    assert false(prove(before, before, {RANDOM: P}, before)) == {"tests_kept"}
    assert false(prove(before, before, after, {**before, "t/old.py::test_random[lucky]": F})) == {"tests_kept"}


def test_editing_a_test_that_failed_already_is_no_proof_and_the_reason_is_given(prove):
    proof = prove({OLD: F}, {OLD: F}, {OLD: P}, {OLD: F}, new=False, is_check=True, changed_files=("t/old.py",))
    assert "red" in false(proof)
    assert "passes unedited" in next(proof_facts(proof)).detail


def test_a_new_test_may_have_random_ids(prove):
    tests = {"t/extra.py::test_random[*]": P}
    assert proven(prove(red=tests, green=tests, changed_files=("t/new.py", "t/extra.py")))


@pytest.mark.parametrize(
    ("green", "replay", "condition"),
    [(F, F, "no_regression"), (None, P, "tests_kept"), (S, P, "tests_kept"), (P, F, "tests_kept")],
    ids=["broken", "deleted", "skipped", "bent"],
)
def test_random_ids_hide_nothing(prove, green, replay, condition):
    assert condition in false(prove({RANDOM: P}, {RANDOM: P}, {RANDOM: green}, {RANDOM: replay}))


KNOWN = {"new": False, "changed_files": (), "failing_tests": (OLD,)}


@pytest.mark.parametrize("result", [F, S], ids=["failing", "xfail"])
def test_a_named_failing_test_is_a_witness(prove, result):
    proof = prove({OLD: result}, {OLD: result}, **KNOWN)
    assert proven(proof)
    assert proof.witnesses == (OLD,)


@pytest.mark.parametrize("baseline", [P, F], ids=["passing", "by chance"])
def test_a_named_test_that_passes_on_old_code_is_no_witness(prove, baseline):
    assert "red" in false(prove({OLD: baseline}, **KNOWN))


def test_a_named_test_must_pass_as_it_was_written(prove):
    assert prove({OLD: F}, {OLD: F}, replay={OLD: F}, failing_tests=(OLD,)).unfixed == (OLD,)


def test_a_strict_xfail_whose_marker_is_taken_off_is_a_witness(prove):
    assert proven(prove({OLD: S}, **CHANGED, failing_tests=(OLD,)))


def test_naming_a_file_does_not_ask_for_the_tests_that_it_skips(prove):
    skip = {OTHER: S}
    assert proven(prove({OLD: F, **skip}, {OLD: F, **skip}, skip, skip, new=False, failing_tests=("t/old.py",)))


UNLOADED = {OLD: None, OTHER: None, "t/old.py": BROKEN}


def test_a_named_test_may_be_in_a_file_that_did_not_load(prove):
    proof = prove(UNLOADED, UNLOADED, {OTHER: F, "t/a.py::t": P}, {OTHER: F}, **KNOWN)
    assert proven(proof)
    assert proof.witnesses == (OLD,)


def test_a_named_file_that_did_not_load_cannot_be_rewritten_instead_of_repaired(prove):
    proof = prove(UNLOADED, UNLOADED, (), UNLOADED, new=False, changed_files=("t/old.py",), failing_tests=(OLD,))
    assert proof.unfixed == ("t/old.py",)


def test_failures_that_a_broken_folder_hid_are_not_regressions(prove):
    revealed = {"t/sub/a.py::test_a": F}
    assert proven(prove({"t/sub": BROKEN}, {"t/sub": BROKEN}, revealed, revealed))


@pytest.mark.parametrize(("result", "condition"), [(F, "no_regression"), (S, "tests_kept")])
def test_a_file_that_did_not_load_is_no_place_to_hide_a_new_test(prove, result, condition):
    proof = prove(UNLOADED, UNLOADED, {"t/old.py::test_added": result}, changed_files=("t/old.py", "t/new.py"))
    assert false(proof) == {condition}


def test_without_a_plan_a_repaired_test_is_a_witness(prove):
    proof = prove({OLD: F}, {OLD: F}, new=False, is_check=True)
    assert proven(proof)
    assert proof.witnesses == (OLD,)


def test_without_a_plan_a_chance_failure_in_baseline_is_no_witness(prove):
    assert "red" in false(prove({OLD: [F, P]}, new=False, is_check=True, changed_files=("t/old.py",)))


def test_without_a_plan_only_a_witness_may_change_its_expectation(prove):
    assert proven(prove(**CHANGED, is_check=True))
    assert prove(replay={OLD: F}, is_check=True).unplanned == (OLD,)


def test_a_refactor_needs_no_witness_but_may_break_nothing(prove):
    assert proven(prove(new=False, kind="no_regression"), "no_regression")
    assert not proven(prove(green={NEW: F}, kind="no_regression"), "no_regression")


@pytest.mark.parametrize(
    ("cases", "exit_code"), [({OLD: P}, 1), ({OLD: P, OTHER: F}, 0), ({OLD: S}, 0)], ids=["crash", "masked", "idle"]
)
def test_the_exit_status_must_agree_with_a_report_in_which_something_passed(cases, exit_code):
    square = Square([(suite_run(exit_code=exit_code), Report(cases=cases))])
    proof = Comparison(everywhere(square), ProofRequirements(kind="no_regression")).proof()
    assert judged(proof, "no_regression")["no_regression"] == "false"


@pytest.mark.parametrize(
    ("name", "test", "meant"),
    [
        ("t/a.py", "t/a.py::Test::test_x[1]", True),
        ("t/a.py::Test", "t/a.py::Test::test_x", True),
        ("t/a.py::test_x", "t/a.py::test_x[a::b]", True),
        ("pkg/a_test.go::TestX", "pkg::TestX", True),
        ("a_test.go", ".::TestX", True),
        ("t/a.py::test_x", "t/a.py::test_xy", False),
        ("t/a.py", "t/b.py::test_x", False),
        ("t/a.py", "t", False),
    ],
)
def test_a_name_covers_what_lies_under_it(name, test, meant):
    assert bool(named([name], [test])) is meant
