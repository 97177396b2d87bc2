"""The four-square rules: what baseline, red, green and replay show when they are compared test by test.

           old code    new code
old tests  baseline    replay
new tests  red         green
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from posixpath import dirname
from typing import Literal

from scarsd.contracts.base import Frozen
from scarsd.contracts.suite import file_of, function_of, is_over_limit
from scarsd.contracts.ticket import ProofKind
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.missing_names import wants_a_name
from scarsd.gate.square import Seen, Square, SquareName, Tally, named

_MESSAGES_KEPT = 20
TestNames = tuple[str, ...]


class ProofRequirements(Frozen):
    """What the ticket, its plan and its diff require of the squares."""

    rules: int = CURRENT_RULES
    kind: ProofKind = "red_green"
    is_check: bool = False
    changed_files: TestNames = ()
    code_files: TestNames = ()
    separated_files: TestNames = ()
    failing_tests: TestNames = ()
    changed_tests: TestNames = ()
    frozen_tests: TestNames = ()
    repro_tests: TestNames = ()


class Proof(Frozen):
    """What a comparison found. `extent` says how far it went: it stops early once a repair is known to be needed."""

    extent: Literal["red", "selected", "whole"]
    squares: dict[SquareName, Tally]
    newly_failing: TestNames = ()
    new_tests: TestNames = ()
    embedded: TestNames = ()
    witnesses: TestNames = ()
    weak_witnesses: TestNames = ()
    unfixed: TestNames = ()
    regressions: TestNames = ()
    flaky: TestNames = ()
    changed_expectations: TestNames = ()
    unplanned: TestNames = ()
    removed: TestNames = ()
    skipped: TestNames = ()
    dropped: TestNames = ()
    still_failing: TestNames = ()
    exit_code: int | None = None
    exit_agrees: bool = True
    messages: dict[str, str] = {}

    def over_limit(self, name: SquareName) -> bool:
        """Whether a square has no result because its runs went over a limit on memory, processes or disk."""
        return name in self.squares and is_over_limit(self.squares[name].problem)


class Comparison:
    """Compares the squares test by test. Each public property is a set of tests that docs/proof.md defines.

    Stored proofs are recomputed here, so a changed definition keeps its old branch under `requirements.rules < N`.
    """

    def __init__(self, squares: Mapping[SquareName, Square], requirements: ProofRequirements) -> None:
        self.requirements = requirements
        self.squares = squares
        self.baseline = squares["baseline"]
        # A square that hangs hides its tests, which says something of them. One that went over a limit says nothing.
        telling = {name: square for name, square in squares.items() if not is_over_limit(square.problem)}
        self.red = telling.get("red", Square())
        self.green = squares.get("green", Square())
        self.replay = telling.get("replay", Square())

    @cached_property
    def _flaky_on_old_code(self) -> set[str]:
        return self.baseline.flaky | self.red.flaky

    @cached_property
    def _broken_in_baseline(self) -> set[str]:
        return self.baseline.having("broken")

    @cached_property
    def _unstable_names(self) -> dict[str, set[Seen]]:
        """The old test functions whose cases get new names in each run, with those cases' results in baseline."""
        functions: dict[str, set[Seen]] = {}
        for test in self.baseline.flaky:
            if None in self.baseline.results(test):
                functions.setdefault(function_of(test), set()).add(self.baseline.seen[test])
        return functions

    def _is_renamed_with_result(self, test: str, result: Seen) -> bool:
        """Whether this is a case from baseline under a new name, and ended the same way there."""
        return test not in self.baseline.seen and result in self._unstable_names.get(function_of(test), ())

    def _renamed_in(self, square: Square, tests: set[str]) -> set[str]:
        """Select the tests that are absent from a square only because their function renames its cases in each run.

        The function must run as many cases as before. They are counted, because a name can recur by chance.
        """
        absent = {test for test in tests - square.seen.keys() if function_of(test) in self._unstable_names}
        before, now = (self.baseline.cases_run, square.cases_run) if absent else ({}, {})
        return {test for test in absent if now.get(function_of(test), 0) >= before.get(function_of(test), 1)}

    def _hidden_in_baseline(self, tests: Iterable[str]) -> set[str]:
        """Select the tests in a file, or under a folder, that did not load in baseline."""
        places = tuple(broken + separator for broken in self._broken_in_baseline for separator in ("::", "/"))
        inside = {test for test in tests if test.startswith(places)} if places else set()
        # A file can also break after some of its tests have run, and those it did not hide.
        return inside - self.baseline.having("passed", "failed") if inside else inside

    def _embedded(self, tests: set[str]) -> set[str]:
        """Select the tests that go with a changed source file into every square, and may have changed with it."""
        code, separated = set(self.requirements.code_files), set(self.requirements.separated_files)
        inside = {test for test in tests if file_of(test) in code}
        return {test for test in inside if file_of(test) not in separated or test.endswith("[doctest]")}

    @cached_property
    def newly_failed(self) -> set[str]:
        """Tests that fail in red, and did not fail in baseline."""
        return self.red.having("failed") - self.baseline.ever_failed - self._flaky_on_old_code

    @cached_property
    def still_failing(self) -> set[str]:
        """Tests that fail in baseline and in green, and so could show no regression."""
        return self.baseline.having("failed") & self.green.having("failed") if self.requirements.rules >= 2 else set()

    @cached_property
    def newly_broken(self) -> set[str]:
        """Files that do not load in red, unless they were broken already and nobody touched them."""
        untouched = self._broken_in_baseline - set(self.requirements.changed_files)
        return (self.red.having("broken") - untouched - self._flaky_on_old_code) | self._left_out_of_red

    @cached_property
    def _left_out_of_red(self) -> set[str]:
        """Changed files that red omits, where it failed and shows no failure: some reporters drop what did not load.

        Only a whole run counts. Part of a suite fails in this way whenever there is a coverage threshold.
        """
        red, baseline = self.red.whole, self.baseline.whole
        if not (red and baseline) or baseline.run.exit_code != 0 or red.exit_agrees or red.run.exit_code == 0:
            return set()
        if red.seen.keys() > baseline.seen.keys():
            return set()
        return set(self.requirements.changed_files) - {file_of(test) for test in red.seen}

    @cached_property
    def already_failing(self) -> set[str]:
        """Old tests that the change is meant to repair: those that the plan names or, in a check, those it repairs."""
        failed = self.baseline.having("failed") | self._hidden_in_baseline(self.replay.having("passed", "failed"))
        failing = (
            failed & self.replay.passed & self.green.passed
            if self.requirements.is_check
            else self._named_by_plan(failed)
        )
        passing_in_red = failing & self.red.passed
        passed_by_luck = passing_in_red - named(self.requirements.changed_files, passing_in_red)
        return failing - passed_by_luck - self._flaky_on_old_code

    def _named_by_plan(self, failed: set[str]) -> set[str]:
        """Return the tests and files that the plan's `failing_tests` asks to have repaired."""
        names = self.requirements.failing_tests
        # An expected failure is reported as skipped. One whose marker was taken off is an ordinary witness.
        skipped = self.baseline.having("skipped") - self.newly_failed
        # A name that has a failure to point to does not also ask for tests that this platform skips.
        without_failure = [name for name in names if not named([name], failed | self.newly_failed)]
        files = self._broken_in_baseline & {file_of(name) for name in names}
        return named(names, failed) | named(without_failure, skipped) | files

    @cached_property
    def hidden_witnesses(self) -> set[str]:
        """Tests that could not run in red and pass in green, other than old tests that pass anyway."""
        if not (self.newly_broken or self.red.problem) or not self.replay.runs:
            return set()
        unseen = self.green.passed - self.red.seen.keys() - self.replay.having("passed") - self.replay.flaky
        return {test for test in unseen - self.baseline.flaky if self.red.problem or self.red.times_run(test)}

    @cached_property
    def likely_witnesses(self) -> set[str]:
        repaired = self.already_failing & self.replay.passed
        likely = (self.newly_failed | repaired | self.hidden_witnesses) & self.green.passed
        return likely - self._embedded(likely)

    @cached_property
    def witnesses(self) -> set[str]:
        """Tests that fail without the fix and pass with it, once second runs of red and of green agree."""
        return {
            test
            for test in self.likely_witnesses
            if self.green.times_run(test) >= 2 and (self.red.times_run(test) >= 2 or self.red.problem)
        }

    @cached_property
    def weak_witnesses(self) -> set[str]:
        """Witnesses that red never took as far as an assertion, so that a stub might satisfy them."""
        weak = self.witnesses & self.hidden_witnesses
        if self.requirements.rules >= 2:
            files = self.requirements.changed_files
            weak |= {test for test in self.witnesses if wants_a_name(self.red.message(test), file_of(test), files)}
        return weak - self.already_failing

    @cached_property
    def unfixed(self) -> set[str]:
        """Tests that must pass in green, and did not. A skipped or absent test has not passed."""
        must_pass = self.newly_failed | self.newly_broken | self.already_failing | set(self.requirements.repro_tests)
        files = self.newly_broken | self._broken_in_baseline
        unfixed = ((must_pass - files) - self.green.passed) | (must_pass & files & self.green.ever_failed)
        if self.replay.runs:
            unfixed |= self.already_failing - files - self.replay.passed
            unfixed |= self.already_failing & self.replay.ever_failed
        return {test for test in unfixed if self.green.times_run(test)}

    @cached_property
    def order_dependent(self) -> set[str]:
        """Old tests that fail in the whole of green, and look flaky only beside a run of their file alone.

        A second whole baseline tells which they are.
        """
        whole = self.green.whole.seen if self.green.whole else {}
        return {
            test for test in self.baseline.flaky if whole.get(test) == "failed" and self.baseline.fails_only_alone(test)
        }

    @cached_property
    def regressions(self) -> set[str]:
        """Tests that fail, do not load or are flaky on the new code, and were none of these on the old code."""
        flaky_in_replay = {
            test for test in self.replay.flaky & self.replay.ever_failed if "passed" in self.replay.results(test)
        }
        failing = (self.green.ever_failed | flaky_in_replay) - self.baseline.ever_failed - self.baseline.flaky
        # Flakiness in red excuses an old test. A new one is not excused for failing every time.
        failing -= {test for test in self.red.flaky if test in self.baseline.seen or test in self.green.flaky}
        if self.baseline.whole_runs >= 2:
            failing |= self.order_dependent
        hidden = self._hidden_in_baseline(failing)
        # In a file that was broken and has been edited, only replay can tell an old failure from a new test's.
        added = named(self.requirements.changed_files, hidden) - self.replay.ever_failed if self.replay.runs else set()
        return {test for test in (failing - hidden) | added if not self._is_renamed_with_result(test, "failed")}

    @cached_property
    def changed_expectations(self) -> set[str]:
        """Old tests that reject the new code: they passed in baseline, and do not pass in replay."""
        if not self.replay.runs:
            return set()
        renamed = self.replay.ever_failed - self.baseline.seen.keys()
        changed = {test for test in renamed if self._unstable_names.get(function_of(test)) == {"passed"}}
        changed |= self.baseline.passed - self.replay.having("passed") - self.replay.flaky
        return changed - self._renamed_in(self.replay, changed)

    @cached_property
    def unplanned(self) -> set[str]:
        """Changed expectations that the plan did not announce, or that have no new form which passes."""
        changed = self.changed_expectations
        if not changed:
            return set()
        if self.requirements.is_check:
            announced, passing = (
                changed,
                self.witnesses - (self.weak_witnesses if self.requirements.rules >= 2 else set()),
            )
        else:
            announced, passing = named(self.requirements.changed_tests, changed), self.green.passed
        functions = {function_of(test) for test in passing}
        planned = {test for test in announced if function_of(test) in functions}
        return changed - planned - self._compiled_with(planned)

    def _compiled_with(self, planned: set[str]) -> set[str]:
        """Untouched tests that replay hid only because they are compiled with a planned change, as in a Go package."""
        broken, changed = self.replay.having("broken"), set(self.requirements.changed_files)
        folders = {dirname(file) for file in broken & changed & {file_of(test) for test in planned}}
        # A changed fixture or sample could be why they pass in green.
        if not folders or not changed <= {file_of(test) for test in self.green.seen}:
            return set()
        neighbours = {file for file in broken - changed if dirname(file) in folders}
        return {test for test in self.green.passed if file_of(test) in neighbours}

    @cached_property
    def _ran_in_green(self) -> set[str]:
        """Tests that ran in the whole of green. One that runs only when it is selected is not part of the suite."""
        seen = self.green.whole.seen if self.green.whole else {}
        return {test for test, result in seen.items() if result in ("passed", "failed")}

    @cached_property
    def removed(self) -> set[str]:
        """Tests that ran on the old code, and not in green. An intermittent one needs only its function to stay."""
        ran = self.baseline.having("passed", "failed") | self.red.having("passed", "failed")
        gone = ran - self._ran_in_green - self.changed_expectations
        gone -= self._renamed_in(self.green, gone)
        intermittent = {
            test
            for square in (self.baseline, self.red)
            for test in gone & square.flaky
            if square.results(test) & {None, "skipped"}
        }
        functions = {function_of(test) for test in self.green.seen} if intermittent else set()
        return gone - {test for test in intermittent if function_of(test) in functions}

    @cached_property
    def new_tests(self) -> set[str]:
        found = (self.green if self.green.seen else self.red).having("passed", "failed", "skipped")
        unknown = found - self.baseline.seen.keys()
        hidden = self._hidden_in_baseline(unknown)
        added = named(self.requirements.changed_files, hidden) - self.replay.seen.keys() if self.replay.runs else set()
        return {test for test in (unknown - hidden) | added if function_of(test) not in self._unstable_names}

    @cached_property
    def skipped(self) -> set[str]:
        """Tests that green skips, and that are new or are renamed cases of a function that skipped none before."""
        skipped = self.green.having("skipped")
        renamed = {test for test in skipped - self.baseline.seen.keys() if function_of(test) in self._unstable_names}
        return (skipped & self.new_tests) | {
            test for test in renamed if not self._is_renamed_with_result(test, "skipped")
        }

    def unconfirmed(self) -> dict[SquareName, set[str]]:
        """Return, for each square, the tests that a finding would rest on and that have not yet been run twice."""
        regressions = self.regressions - self.unfixed
        # An old test can fail in red by chance, or because it fails whenever its file is run alone.
        in_baseline = (
            self.newly_failed | (self.already_failing & self.red.passed) | self._with_vanished_cases(regressions)
        )
        in_red = self.newly_failed | self.newly_broken | self.already_failing | self.hidden_witnesses
        in_green, in_replay = set(regressions), set()
        if self.green.whole:
            in_baseline |= self.unplanned | self.removed | self._with_vanished_cases(self.skipped)
            in_red |= self.removed & self.red.seen.keys()
            if not self.unfixed:
                in_green |= self.likely_witnesses
            in_replay = (self.unplanned - self.regressions) | (self.hidden_witnesses & self.replay.ever_failed)
        suspects: dict[SquareName, set[str]] = {
            "baseline": {test for test in in_baseline if test in self.baseline.seen},
            "red": in_red,
            "green": in_green,
            "replay": in_replay,
        }
        run_once = {
            name: {test for test in suspects[name] if square.times_run(test) < 2}
            for name, square in self.squares.items()
            if square.runs and not square.exhausted
        }
        return {name: tests for name, tests in run_once.items() if tests}

    def _with_vanished_cases(self, tests: set[str]) -> set[str]:
        """Add to these tests, for each case that baseline does not know, the vanished old cases of its function."""
        functions = {function_of(test) for test in tests if test not in self.baseline.seen}
        gone = self.baseline.seen.keys() - self.green.seen.keys() if functions else set()
        return tests | {test for test in gone if function_of(test) in functions}

    def proof(self) -> Proof:
        failing = self.newly_failed | self.newly_broken | self.already_failing
        found = Proof(
            extent="red",
            squares={name: square.tally for name, square in self.squares.items()},
            newly_failing=_sorted(failing),
            new_tests=_sorted(self.new_tests),
            embedded=_sorted(self._embedded(self.new_tests | self.already_failing)),
            flaky=_sorted(test for square in self.squares.values() for test in square.flaky),
            messages=_messages(self.red, failing),
        )
        if not self.green.runs:
            return found
        found = found.model_copy(
            update={
                "extent": "whole" if self.green.problem else "selected",
                "unfixed": _sorted(self.unfixed),
                "regressions": _sorted(self.regressions),
                "messages": _messages(self.green, self.unfixed | self.regressions),
            }
        )
        if not (whole := self.green.whole):
            return found
        return found.model_copy(
            update={
                "extent": "whole",
                "still_failing": _sorted(self.still_failing),
                "witnesses": _sorted(self.witnesses),
                "weak_witnesses": _sorted(self.weak_witnesses),
                "changed_expectations": _sorted(self.changed_expectations),
                "unplanned": _sorted(self.unplanned),
                "removed": _sorted(self.removed),
                "skipped": _sorted(self.skipped),
                "dropped": _sorted(set(self.requirements.frozen_tests) - self._ran_in_green),
                "exit_code": whole.run.exit_code,
                "exit_agrees": whole.exit_agrees,
            }
        )


def _sorted(tests: Iterable[str]) -> TestNames:
    return tuple(sorted(set(tests)))


def _messages(square: Square, tests: set[str]) -> dict[str, str]:
    return {test: square.message(test) for test in sorted(tests)[:_MESSAGES_KEPT]}
