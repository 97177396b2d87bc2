"""The built-in conditions, their order, and the facts that a proof gives them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.settings import ReviewSettings
from scarsd.contracts.suite import DiffSummary, function_of
from scarsd.contracts.text import counted, listed
from scarsd.contracts.ticket import ProofKind
from scarsd.gate.conditions import Predicate, Quorum, Requirement, all_of, any_of
from scarsd.gate.evidence import Digest, Policy, Value
from scarsd.gate.proof import Proof
from scarsd.gate.square import named

# scarsd cannot observe a critic's verdict or a person's decision for itself, so these are accepted as submitted.
_SUBMITTED = Policy(submitted=True)
_NO_WITNESS = "No test was seen, twice, to fail without the fix and pass with it"


@dataclass(frozen=True)
class Condition:
    """A named requirement. It is also a stage, which starts once the stages in `after` are complete."""

    name: str
    meaning: str
    requirement: Requirement
    after: tuple[str, ...] = ()
    waivable: bool = True

    @property
    def or_waived(self) -> Requirement:
        waiver = Predicate(f"waived.{self.name}", "==", True, _SUBMITTED)
        return any_of(self.requirement, waiver) if self.waivable else self.requirement


@dataclass(frozen=True)
class Fact:
    """An observed value. `GateStatus` makes it evidence by adding the time and the tree."""

    key: str
    value: Value
    detail: str = ""
    complete: bool = True


@dataclass(frozen=True)
class Scope:
    """What decides which built-in conditions apply to one tree, and what they ask of it."""

    rules: int
    kind: ProofKind
    tree: str
    review: ReviewSettings | None
    is_check: bool
    conflicted: bool = False
    requires_pins: bool = False


@dataclass(frozen=True)
class BuiltIn:
    """A built-in condition. It exists, and its name is reserved, from the rules numbered `since`."""

    name: str
    meaning: str
    # Gives None where the condition does not apply.
    requirement: Callable[[Scope], Requirement | None]
    since: int
    waivable: bool = True


@dataclass(frozen=True)
class TeamPart:
    """What a team adds to the gate. Here `after` names only the team's own stages."""

    stages: tuple[Condition, ...] = ()
    conditions: tuple[Condition, ...] = ()
    sign_off: Condition | None = None


class Place(Enum):
    """A place in `ORDER` that a team's settings fill."""

    TEAM_STAGES = auto()
    SIGN_OFF = auto()


def _zero(key: str) -> Predicate:
    return Predicate(key, "==", 0)


def _at_least_one(key: str) -> Predicate:
    return Predicate(key, ">=", 1)


def _premises(scope: Scope) -> Requirement | None:
    declared = Predicate("plan.approved", "==", True, _SUBMITTED)
    return None if scope.is_check else any_of(_zero("plan.doubtful"), declared)


def _resolved(scope: Scope) -> Requirement | None:
    return _zero("merge.markers") if scope.conflicted else None


def _red(scope: Scope) -> Requirement | None:
    if scope.kind != "red_green":
        return None
    failing = _at_least_one("red.failing")
    return failing if scope.is_check else all_of(_zero("tests.strays"), failing)


def _frozen(scope: Scope) -> Requirement | None:
    return None if scope.is_check else _zero("fix.strays")


def _green(scope: Scope) -> Requirement | None:
    return all_of(_zero("green.unfixed"), _at_least_one("green.witnesses")) if scope.kind == "red_green" else None


def _no_regression(scope: Scope) -> Requirement:
    exit_agrees = Predicate("green.exit_agrees", "==", True)
    return all_of(_zero("green.regressions"), exit_agrees, _at_least_one("green.passed"), _at_least_one("diff.files"))


def _reviewed(scope: Scope) -> Requirement | None:
    if scope.review is None:
        return None
    seats = tuple(Predicate(f"review.{seat}", "==", "pass", _SUBMITTED) for seat in range(scope.review.critics))
    return all_of(Predicate("review.standing", "==", 0, _SUBMITTED), Quorum(scope.review.needed, seats))


def _tests_kept(scope: Scope) -> Requirement:
    keys = ("kept.unplanned", "kept.removed", "kept.skipped", "kept.dropped", "kept.repros")
    return all_of(*map(_zero, (*keys, "kept.assertions") if scope.rules >= 2 else keys))


def _checks_kept(scope: Scope) -> Requirement:
    return _zero("diff.checks")


def _pinned(scope: Scope) -> Requirement | None:
    return _zero("mutants.survivors") if scope.requires_pins else None


def _same_tree(scope: Scope) -> Requirement:
    tree = Digest(scope.tree)
    return all_of(Predicate("tree.tested", "==", tree), Predicate("tree.delivered", "==", tree))


# The order in which the conditions are checked. Those in one list do not wait for each other.
ORDER: list[list[BuiltIn] | Place] = [
    [BuiltIn("premises", "The ticket's premises hold", _premises, since=1, waivable=False)],
    [BuiltIn("resolved", "No conflict marker is left", _resolved, since=1, waivable=False)],
    [BuiltIn("red", "A test fails without the fix", _red, since=1)],
    [
        BuiltIn("frozen", "The fix left the tests alone", _frozen, since=1),
        BuiltIn("green", "It passes with the fix", _green, since=1),
        BuiltIn("no_regression", "Nothing else broke", _no_regression, since=1),
    ],
    # Before the review, so that no critic is paid to read what a linter rejects.
    Place.TEAM_STAGES,
    [BuiltIn("reviewed", "The critic passed this tree", _reviewed, since=1)],
    [
        BuiltIn("tests_kept", "No test was dropped or bent", _tests_kept, since=1),
        BuiltIn("checks_kept", "What does the checking is unchanged", _checks_kept, since=1),
        BuiltIn("pinned", "The tests reject each wrong version tried", _pinned, since=2),
    ],
    Place.SIGN_OFF,
    [BuiltIn("same_tree", "One tree was tested, reviewed and delivered", _same_tree, since=1, waivable=False)],
]


def reserved_names(rules: int) -> set[str]:
    """Return the names of the built-in conditions under these rules, which a team cannot use for its own."""
    return {each.name for step in ORDER if not isinstance(step, Place) for each in step if each.since <= rules}


def conditions(scope: Scope, team: TeamPart) -> list[Condition]:
    """List the conditions that apply to one tree, in the order in which they are checked."""
    found: list[Condition] = []
    awaited: tuple[str, ...] = ()
    for step in ORDER:
        if step is Place.TEAM_STAGES:
            found += [replace(each, after=(*awaited, *each.after)) for each in (*team.stages, *team.conditions)]
            # A team's conditions may wait for evidence from outside, so the review waits only for its stages.
            awaited += _names(team.stages)
        elif step is Place.SIGN_OFF:
            if team.sign_off:
                found.append(replace(team.sign_off, after=_names(found)))
            awaited = _names(found)
        else:
            group = [
                Condition(each.name, each.meaning, requirement, awaited, each.waivable)
                for each in step
                if each.since <= scope.rules and (requirement := each.requirement(scope))
            ]
            found += group
            awaited += _names(group)
    return found


def _names(group: Iterable[Condition]) -> tuple[str, ...]:
    return tuple(each.name for each in group)


def count(key: str, names: Collection[str], noun: str, problem: str, *, complete: bool = True) -> Fact:
    return Fact(key, len(names), f"{counted(len(names), noun)} {problem}: {listed(names)}" if names else "", complete)


def diff_facts(diff: DiffSummary) -> Iterator[Fact]:
    yield Fact("diff.files", len({*diff.test_files, *diff.code_files}), "Nothing was changed")
    yield Fact("diff.lines", diff.lines_changed)
    yield Fact("diff.dependencies", len(diff.new_dependencies))
    yield Fact("diff.checks", len(diff.checks_changed), f"The change touches {listed(diff.checks_changed)}")


def assertions_fact(diff: DiffSummary, planned: Collection[str]) -> Fact:
    """Count the old tests that lost an assertion, other than those that the plan says will change."""
    tests = {each.name for each in diff.assertions if each.new is None}
    unplanned = tests - named([*planned, *map(function_of, planned)], tests)
    return count("kept.assertions", sorted(unplanned), "old test", "lost an assertion")


def proof_facts(proof: Proof) -> Iterator[Fact]:
    if proof.over_limit("red"):
        yield Fact("red.failing", 0, f"Without the fix, the suite {proof.squares['red'].problem}", complete=False)
    elif red := proof.squares.get("red"):
        # A suite that gives no report at all without the fix counts as one failure.
        yield Fact("red.failing", len(proof.newly_failing) + (1 if red.problem else 0), _why_not_red(proof))
    if not (green := proof.squares.get("green")):
        return
    if problem := green.problem or (proof.over_limit("replay") and proof.squares["replay"].problem):
        # A hang or a limit shows neither that the tests pass nor that they fail.
        for key in ("green.unfixed", "green.regressions"):
            yield Fact(key, 0, f"With the fix, the suite {problem}", complete=False)
        return
    yield count("green.unfixed", proof.unfixed, "test", "did not pass with the fix", complete=green.whole)
    broken = [f"{test} (flaky)" if test in proof.flaky else test for test in proof.regressions]
    yield count("green.regressions", broken, "test", "newly failed", complete=green.whole)
    if not green.whole:
        return
    yield Fact("tests.new", len(proof.new_tests))
    if proof.witnesses or not proof.over_limit("red"):
        yield Fact("green.witnesses", len(proof.witnesses), "" if proof.unfixed else _NO_WITNESS)
    yield Fact("green.passed", green.passed, "No test passed")
    disagreement = f"The suite exited with {proof.exit_code}, which its report does not explain"
    if proof.exit_code:
        disagreement += ": look for an error outside any test, or coverage under a threshold"
    yield Fact("green.exit_agrees", proof.exit_agrees, disagreement)
    unplanned = [f"{test} (now a weak witness)" if test in proof.weak_witnesses else test for test in proof.unplanned]
    yield count("kept.unplanned", unplanned, "old test", "rejected the new code, unannounced")
    yield count("kept.removed", proof.removed, "test", "no longer ran")
    yield count("kept.skipped", proof.skipped, "new test", "got skipped")
    yield count("kept.dropped", sorted({*proof.dropped} - {*proof.removed}), "frozen test", "got dropped")


def mutant_fact(survivors: Sequence[Mutant], unsettled: int) -> Fact:
    """A mutant that was chosen and got no result may be a survivor, so it leaves the matter unknown."""
    if survivors:
        places = [f"{each.path}:{each.line}" for each in survivors]
        return count("mutants.survivors", places, "line", "could be wrong without a test failing")
    why = f"{counted(unsettled, 'mutant')} got no result: mutants.time_s ran out, or the tests could not start"
    return Fact("mutants.survivors", 0, why if unsettled else "", complete=not unsettled)


def _why_not_red(proof: Proof) -> str:
    if flaky := [test for test in proof.new_tests if test in proof.flaky]:
        return f"{listed(flaky)} failed only by chance"
    if passing := [test for test in proof.new_tests if test not in proof.embedded]:
        return f"{listed(passing)} {'passes' if len(passing) == 1 else 'pass'} without your fix"
    if proof.embedded:
        return f"{listed(proof.embedded)} cannot be run without your fix. Add a test outside the source files"
    if proof.squares["baseline"].failed:
        return "No test newly fails without your fix. One that failed already counts only if it passes unedited"
    return "No new or changed test fails without your fix"
