"""Turns a team's stages, conditions and sign-offs from its settings into conditions of the gate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from scarsd.contracts.settings import TeamCondition
from scarsd.contracts.team import TeamGate
from scarsd.gate.conditions import Predicate, Quorum, Requirement, leaves
from scarsd.gate.evidence import Integrity, Policy
from scarsd.gate.expressions import TEAM, parse, spell
from scarsd.gate.rules import Condition, TeamPart
from scarsd.gate.values import read_literals

REQUIRED = "required"
SIGNED_OFF = "signed_off"
SCARSD = "scarsd"
# The values that a team's condition can compare as `scarsd.NAME`, each with the key of the built-in fact.
OWN_FACTS = {
    "files_changed": "diff.files",
    "lines_changed": "diff.lines",
    "new_dependencies": "diff.dependencies",
    "new_tests": "tests.new",
    "tests_passed": "green.passed",
    "witnesses": "green.witnesses",
}


def team_part(gate: TeamGate) -> TeamPart:
    """Build the team's conditions, which `rules.conditions` places among the built-in ones."""
    stages = tuple(
        Condition(name, f"`{stage.run}` succeeds", Predicate(stage_key(name), "==", True), stage.after)
        for name, stage in gate.stages.items()
    )
    own = tuple(replace(each, after=tuple(_sources(each.requirement, gate))) for each in team_conditions(gate))
    return TeamPart(stages, own, _sign_off(gate) if gate.people else None)


def team_conditions(gate: TeamGate) -> list[Condition]:
    """List what `[conditions]` requires. One that `gate.require` names counts only as that expression says."""
    written = {name: requirement_of(name, each) for name, each in gate.conditions.items()}
    grouped: set[str] = set()

    def named(name: str) -> Requirement:
        grouped.add(name)
        return written[name]

    required = parse(gate.require, Policy(), named) if gate.require else None
    found = [
        Condition(name, spell(requirement), requirement, waivable=gate.conditions[name].waivable)
        for name, requirement in written.items()
        if name not in grouped
    ]
    if required:
        waivable = all(gate.conditions[name].waivable for name in grouped)
        found.append(Condition(REQUIRED, spell(required), required, waivable=waivable))
    return found


def requirement_of(name: str, condition: TeamCondition) -> Requirement:
    """Parse a team's condition with its evidence policy. Raises ValueError if it is malformed."""

    def named(other: str) -> Requirement:
        raise ValueError(f"{other} is compared with nothing. Conditions are combined by name in gate.require")

    least_integrity: Mapping[str, Integrity] = {"submitted": Integrity.ASSERTED, "signed": Integrity.SIGNED}
    policy = Policy(
        submitted=condition.evidence != "acquired",
        any_subject=condition.any_tree,
        max_age_s=condition.max_age_s,
        integrity=least_integrity.get(condition.evidence, Integrity.HASHED),
    )
    return replace(parse(condition.holds, policy, named), name=name)


def comparisons(gate: TeamGate) -> Iterator[Predicate]:
    return (leaf for condition in team_conditions(gate) for leaf in leaves(condition.requirement))


def source_and_path(predicate: Predicate) -> tuple[str, str]:
    """Split a key such as `coverage.totals.percent` into `coverage` and `totals.percent`."""
    source, _, path = predicate.key.removeprefix(TEAM).partition(".")
    return source, path


def values_read(gate: TeamGate, stage: str, report: bytes | None) -> dict[str, str] | None:
    """Read the values that the conditions compare from one stage's JSON, if it wrote any."""
    paths = sorted({path for source, path in map(source_and_path, comparisons(gate)) if source == stage})
    return None if report is None else read_literals(report, paths)


def stage_key(name: str) -> str:
    return f"stage.{name}"


def sign_off_key(person: str) -> str:
    return f"sign_off.{person}"


def _sources(requirement: Requirement, gate: TeamGate) -> list[str]:
    return sorted({source_and_path(leaf)[0] for leaf in leaves(requirement)} & gate.stages.keys())


def _sign_off(gate: TeamGate) -> Condition:
    policy = Policy(submitted=True, integrity=Integrity.SIGNED if gate.signers else Integrity.ASSERTED)
    approvals = tuple(Predicate(sign_off_key(person), "==", True, policy) for person in gate.people)
    # A waiver takes one person, which would make every quorum a quorum of one.
    return Condition(SIGNED_OFF, "Enough people approved this tree", Quorum(gate.quorum, approvals), waivable=False)
