"""Requirements, and how a body of evidence decides them."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, assert_never

from scarsd.gate.evidence import (
    Evidence,
    Insufficient,
    Missing,
    ObservedAbsent,
    Policy,
    Present,
    Resolution,
    Value,
    in_domain,
    kind_of,
    spelled,
)
from scarsd.gate.truth import Truth, at_least

Comparator = Literal["==", "!=", "<", "<=", ">", ">="]
_COMPARE: dict[Comparator, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Predicate:
    """Compares the value under one key with a constant of the same domain."""

    key: str
    comparator: Comparator
    expected: Value
    policy: Policy = field(default_factory=Policy)
    name: str = ""

    def __post_init__(self) -> None:
        if not in_domain(self.expected):
            raise ValueError(f"{self.expected!r} is not an integer, a decimal, a boolean, an enum or a digest")
        if self.comparator not in ("==", "!=") and type(self.expected) not in (int, Decimal):
            raise ValueError(f"{self.comparator} needs an integer or a decimal, not {spelled(self.expected)}")

    def accepts(self, value: Value) -> bool:
        return _COMPARE[self.comparator](value, self.expected)

    def is_settled_by(self, bound: Value) -> bool:
        """Whether every value from this lower bound upwards gives the same answer."""
        if isinstance(bound, bool | str) or isinstance(self.expected, str):
            return False
        return bound > self.expected or (bound == self.expected and self.comparator in ("<", ">="))


@dataclass(frozen=True)
class Quorum:
    needed: int
    members: tuple["Requirement", ...]
    name: str = ""

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("a group needs at least one member")
        if not 1 <= self.needed <= len(self.members):
            raise ValueError(f"a quorum must be between 1 and {len(self.members)}, not {self.needed}")


@dataclass(frozen=True)
class Not:
    member: "Requirement"
    name: str = ""

    @property
    def members(self) -> tuple["Requirement"]:
        return (self.member,)


Requirement = Predicate | Quorum | Not


def leaves(requirement: Requirement) -> Iterator[Predicate]:
    if isinstance(requirement, Predicate):
        yield requirement
        return
    for member in requirement.members:
        yield from leaves(member)


def all_of(*members: Requirement) -> Quorum:
    return Quorum(len(members), members)


def any_of(*members: Requirement) -> Quorum:
    return Quorum(1, members)


@dataclass(frozen=True)
class Judgement:
    """Whether a requirement is true, with the judgements of its members or the evidence that decided it."""

    requirement: Requirement
    truth: Truth
    members: tuple["Judgement", ...] = ()
    resolution: Resolution | None = None

    def obstacles(self) -> Iterator["Judgement"]:
        """Yield the leaves that keep this from being true: the false ones if it is false, else the unknown ones."""
        if self.truth is Truth.TRUE:
            return
        if not isinstance(self.requirement, Quorum):
            yield self
            return
        for member in self.members:
            if member.truth is self.truth:
                yield from member.obstacles()


@dataclass(frozen=True)
class EvidenceSet:
    """All the evidence, oldest first, with the tree (`subject`) and the time for which it is judged."""

    evidence: Sequence[Evidence]
    subject: str | None
    now: float

    def resolve(self, predicate: Predicate) -> Resolution:
        """Find the first evidence that suffices for a predicate. Nothing that is added later can overturn it."""
        resolution: Resolution = Missing()
        for evidence in self.evidence:
            if evidence.key != predicate.key:
                continue
            if objection := self._objection(predicate, evidence):
                resolution = Insufficient(evidence, objection)
            elif type(evidence.value) is int and evidence.value == 0 and evidence.complete:
                return ObservedAbsent(evidence)
            else:
                return Present(evidence)
        return resolution

    def _objection(self, predicate: Predicate, evidence: Evidence) -> str | None:
        if type(evidence.value) is not type(predicate.expected) or not in_domain(evidence.value):
            return (
                f"{spelled(evidence.value)} is {kind_of(evidence.value)}, and {kind_of(predicate.expected)} is wanted"
            )
        if not evidence.complete and not predicate.is_settled_by(evidence.value):
            return "the observation was not complete"
        return predicate.policy.objection(evidence, self.subject, self.now)

    def judge(self, requirement: Requirement) -> Judgement:
        match requirement:
            case Predicate():
                resolution = self.resolve(requirement)
                truth = Truth.UNKNOWN
                if isinstance(resolution, Present | ObservedAbsent):
                    truth = Truth.of(requirement.accepts(resolution.evidence.value))
                return Judgement(requirement, truth, resolution=resolution)
            case Quorum(needed, members):
                judged = tuple(self.judge(member) for member in members)
                return Judgement(requirement, at_least(needed, [each.truth for each in judged]), judged)
            case Not(member):
                inner = self.judge(member)
                return Judgement(requirement, ~inner.truth, (inner,))
            case _:
                assert_never(requirement)
