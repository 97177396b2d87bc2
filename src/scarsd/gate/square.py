"""A square is one pairing of old or new tests with old or new code. This reads all of its runs together."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname
from typing import Literal

from scarsd.contracts.base import Frozen
from scarsd.contracts.suite import Report, SuiteRun, file_of, function_of, is_over_limit

SquareName = Literal["baseline", "red", "green", "replay"]
# A file that did not load is listed beside the tests, as "broken", so that the same rules find it new or flaky.
Seen = Literal["passed", "failed", "skipped", "broken"]


def named(names: Collection[str], tests: Iterable[str]) -> set[str]:
    """Select the tests that a plan or the settings name. A name is a file, a class, a function or one case."""
    names = {spelling for name in names for spelling in _spellings(name)}
    # Some reports give only a test's folder, as those converted from Go's do.
    in_folders = {(dirname(file_of(name)) or ".") + name.removeprefix(file_of(name)) for name in names}
    exact = {*names, *(name for name in in_folders if "::" in name)}
    prefixes = (
        *(f"{name}::" for name in {*names, *in_folders}),
        *(name + end for name in exact for end in ("[", " > ")),
    )
    return {test for test in tests if test in exact or test.startswith(prefixes)} if names else set()


def _spellings(name: str) -> set[str]:
    """List a name's spellings: `file::cart::adds` is also `file::cart > adds`, and Go's `TestA/b c` `TestA[b_c]`."""
    file, separator, test = name.removeprefix("./").partition("::")
    function, slash, case = test.partition("/")
    subtest = f"{function}[{case.replace(' ', '_')}]" if slash and file.endswith(".go") else test
    return {name, *(file + separator + each for each in (test, test.replace("::", " > "), subtest))}


class Tally(Frozen):
    passed: int
    failed: int
    skipped: int
    broken: int
    whole: bool
    problem: str | None


@dataclass(frozen=True)
class Observation:
    """One run that gave a report, with each test's result."""

    run: SuiteRun
    report: Report
    seen: Mapping[str, Seen]

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(self.run.files or ())

    @property
    def exit_agrees(self) -> bool:
        return self.report.shows_failure == (self.run.exit_code != 0)

    def covers(self, test: str) -> bool:
        return self.run.files is None or test in self.seen or file_of(test) in self._files


class Square:
    def __init__(self, runs: Iterable[tuple[SuiteRun, Report | None]] = (), quarantine: Collection[str] = ()) -> None:
        pairs = list(runs)
        self.runs = [run for run, _ in pairs]
        observations = [Observation(run, report, _seen(report, quarantine)) for run, report in pairs if report]
        self.observations = sorted(observations, key=lambda each: each.run.files is not None)

    @property
    def whole(self) -> Observation | None:
        """The first run of the whole suite that gave a report."""
        return next((each for each in self.observations if each.run.files is None), None)

    @cached_property
    def exhausted(self) -> bool:
        """Whether two runs gave no report, after which no more are tried."""
        return sum(bool(run.problem) for run in self.runs) >= 2

    @cached_property
    def problem(self) -> str | None:
        """Why nothing can be said: two tries gave no report, and no run of the whole suite gave one."""
        if self.whole or not self.exhausted:
            return None
        return max((run.problem for run in reversed(self.runs) if run.problem), key=is_over_limit)

    @cached_property
    def seen(self) -> dict[str, Seen]:
        """Each test's result, from the widest run that has it."""
        merged: dict[str, Seen] = {}
        for observation in reversed(self.observations):
            merged.update(observation.seen)
        return merged

    def having(self, *results: Seen) -> set[str]:
        return {test for test, result in self.seen.items() if result in results}

    @cached_property
    def passed(self) -> set[str]:
        """The tests that passed in every run that covered them."""
        return self.having("passed") - self.flaky

    @cached_property
    def ever_failed(self) -> set[str]:
        """The tests that failed, and the files that did not load, in any run."""
        return {test for each in self.observations for test, seen in each.seen.items() if seen in ("failed", "broken")}

    @cached_property
    def flaky(self) -> set[str]:
        """Tests whose runs disagree, if only about whether the test exists."""
        if len(self.observations) < 2:
            return set()
        return {
            test
            for each in self.observations
            for test, result in self.seen.items()
            if each.seen.get(test) != result and each.covers(test)
        }

    @cached_property
    def cases_run(self) -> Mapping[str, int]:
        """How many cases of each function the whole suite ran."""
        seen = self.whole.seen if self.whole else {}
        return Counter(function_of(test) for test, result in seen.items() if result in ("passed", "failed"))

    def results(self, test: str) -> set[Seen | None]:
        """Return a test's results in the runs that covered it. None stands for a run that did not find it."""
        return {each.seen.get(test) for each in self.observations if each.covers(test)}

    @property
    def whole_runs(self) -> int:
        return sum(each.run.files is None for each in self.observations)

    def fails_only_alone(self, test: str) -> bool:
        """Whether a test passes whenever the whole suite runs, but not when its file runs alone."""
        whole = {each.seen.get(test) for each in self.observations if each.run.files is None}
        return whole == {"passed"} and test in self.flaky

    def times_run(self, test: str) -> int:
        """Count the runs that would have reported this test."""
        return sum(each.covers(test) for each in self.observations)

    def message(self, test: str) -> str:
        for each in self.observations:
            if text := each.report.messages.get(test) or each.report.load_errors.get(test):
                return text
        return self.seen.get(test, "did not run")

    @property
    def tally(self) -> Tally:
        counts = Counter(self.seen.values())
        return Tally(
            passed=counts["passed"],
            failed=counts["failed"],
            skipped=counts["skipped"],
            broken=counts["broken"],
            whole=self.whole is not None,
            problem=self.problem,
        )


def _seen(report: Report, quarantine: Collection[str]) -> dict[str, Seen]:
    seen: dict[str, Seen] = {**report.cases, **dict.fromkeys(report.load_errors, "broken")}
    for test in named(quarantine, seen):
        del seen[test]
    return seen
