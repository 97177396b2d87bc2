"""Tests that a runner hid, left out, or cannot tell from the code."""

import pytest

from scarsd.contracts.suite import Report
from scarsd.gate.proof import Comparison, ProofRequirements
from scarsd.gate.square import Square, named
from tests.support.ledgers import suite_run

P, F = "passed", "failed"
OLD, NEW = "t/old.js::old", "t/new.js::new"


def square(cases, broken=(), exit_code=None, files=None):
    """Run twice, with the same result."""
    report = Report(cases=cases, load_errors=dict.fromkeys(broken, "error"))
    run = suite_run(files=files, exit_code=int(report.shows_failure) if exit_code is None else exit_code)
    return Square([(run, report)] * 2)


def prove(requirements=(), **squares):
    usual = {"baseline": {OLD: P}, "red": {OLD: P, NEW: F}, "green": {OLD: P, NEW: P}, "replay": {OLD: P}}
    squares = {name: square(cases) for name, cases in usual.items()} | squares
    return Comparison(squares, ProofRequirements(**{"changed_files": ("t/new.js",), **dict(requirements)})).proof()


def test_a_failed_red_run_that_omits_the_new_file_has_hidden_it():
    proof = prove(red=square({OLD: P}, exit_code=1))
    assert (proof.newly_failing, proof.weak_witnesses) == (("t/new.js",), (NEW,))


@pytest.mark.parametrize(
    "red",
    [square({OLD: P, "new": P}, exit_code=1), square({}, exit_code=1, files=("t/new.js",)), square({OLD: P})],
    ids=["the new test ran", "part of the suite", "the run passed"],
)
def test_a_missed_coverage_threshold_is_not_red(red):
    assert prove(red=red).newly_failing == ()


def test_a_file_that_broke_after_its_tests_ran_excuses_none_of_them():
    baseline, failing = square({OLD: P}, ["t/old.js"]), square({OLD: F, NEW: P}, ["t/old.js"])
    assert prove(baseline=baseline, green=failing).regressions == (OLD,)


@pytest.mark.parametrize("requirements", [{"is_check": True}, {"failing_tests": ("lib.py::lib.fee",)}])
@pytest.mark.parametrize(("changed", "witnesses"), [("lib.py", ()), ("other.py", ("lib.py::lib.fee",))])
def test_a_doctest_is_no_witness_of_a_change_to_its_own_file(requirements, changed, witnesses):
    before, after = square({OLD: P, "lib.py::lib.fee": F}), square({OLD: P, "lib.py::lib.fee": P})
    proof = prove(requirements | {"code_files": (changed,)}, baseline=before, red=before, green=after, replay=after)
    assert proof.witnesses == witnesses


@pytest.mark.parametrize(
    ("neighbour", "also_changed", "is_excused"),
    [("p/b.go", (), True), ("q/b.go", (), False), ("p/b.go", ("p/testdata/x",), False), ("p/b.go", ("p/b.go",), False)],
)
def test_only_untouched_tests_that_are_built_with_a_planned_change_need_no_naming(neighbour, also_changed, is_excused):
    both, unbuilt = square({"p/a.go::A": P, f"{neighbour}::B": P}), square({}, ["p/a.go", neighbour])
    requirements = {"changed_tests": ("p/a.go::A",), "changed_files": ("p/a.go", *also_changed)}
    proof = prove(requirements, baseline=both, red=unbuilt, green=both, replay=unbuilt)
    assert proof.unplanned == (() if is_excused else (f"{neighbour}::B",))


@pytest.mark.parametrize(
    ("name", "test", "meant"),
    [
        ("a.js::cart", "a.js::cart > adds", True),
        ("./a.js::cart::adds", "a.js::cart > adds", True),
        ("a.js::cart", "a.js::cart total", False),
        ("a_test.go::TestA/one day", "a_test.go::TestA[one_day]", True),
        ("a_test.go::TestA/one", "a_test.go::TestA[one_day]", False),
    ],
)
def test_a_name_may_be_spelled_as_its_runner_prints_it(name, test, meant):
    assert bool(named([name], [test])) == meant
