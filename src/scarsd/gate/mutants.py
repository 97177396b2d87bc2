"""Reads the runs of a mutant beside those of the change itself, and says whether the tests rejected it."""

import math
from collections.abc import Collection, Sequence
from typing import Literal

from scarsd.contracts.suite import OBSTRUCTED, Report, SuiteRun, function_of
from scarsd.gate.square import Observation, Square

MutantOutcome = Literal["rejected", "survived", "untried"]
Runs = Sequence[tuple[SuiteRun, Report | None]]


def deadline(seconds: float) -> int:
    """Return how long a mutant may run, given how long the same tests took on the change itself."""
    return math.ceil(5 + 4 * seconds)


class MutantJudge:
    """`green` and `controls` are runs of the change itself: the proof's, and those of further selections of files.

    `probe` is a whole run in which the mutants' places were broken. A test that passed there cannot reach a mutant.
    """

    def __init__(self, green: Runs, controls: Runs = (), probe: Runs = (), quarantine: Collection[str] = ()) -> None:
        self._quarantine = quarantine
        self._passing = Square(green, quarantine).passed
        self._passing_alone = self._passing & Square([*green, *controls], quarantine).passed
        self._clean_exits = {run.files for run, _ in (*green, *controls) if run.exit_code == 0}
        self.reaching = self._passing - Square(probe, quarantine).passed
        """The tests that a mutant must pass to be a survivor."""
        self.can_stop_early = not quarantine and not any(each and each.shows_failure for _, each in (*green, *controls))
        """Whether a run may end at its first failure. One that rejects nothing would hide the tests after it."""

    def outcome(self, runs: Runs) -> MutantOutcome:
        """A mutant that has passed only some of the tests that can reach it is still untried.

        A second run of the same tests replaces the first.
        """
        latest = {run.files: (run, report) for run, report in runs if not (run.problem or "").startswith(OBSTRUCTED)}
        runs = list(latest.values())
        square = Square(runs, self._quarantine)
        # Without a report, it did not build, did not end, or went over a limit that the change itself keeps to.
        if any(report is None for _, report in runs) or any(map(self._rejects, square.observations)):
            return "rejected"
        return "survived" if square.whole or (runs and self.reaching <= square.passed) else "untried"

    def _rejects(self, observation: Observation) -> bool:
        run, seen = observation.run, observation.seen
        is_outside_tests = not observation.report.shows_failure or "broken" in seen.values()
        if run.exit_code != 0 and run.files in self._clean_exits and is_outside_tests:
            return True  # Something else objected, such as a build, a type check or an unhandled error.
        expected = self._passing if run.files is None else self._passing_alone
        missed = {test for test in expected if seen.get(test) != "passed" and observation.covers(test)}
        # Some functions give their cases new names in each run, so those are judged by the function.
        renamed = [(function_of(test), result) for test, result in seen.items() if test not in self._passing]
        excused = {name for name, result in renamed if result == "passed"}
        excused -= {name for name, result in renamed if result == "failed"}
        return any(test in seen or function_of(test) not in excused for test in missed)
