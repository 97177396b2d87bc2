"""Evidence is a value with where, when and how it was observed. A policy says which evidence suffices."""

import json
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from typing import Literal


class Digest(str):
    """A hash. It has its own type, so that it is never compared with text that is spelled the same."""

    __slots__ = ()


Value = bool | int | Decimal | str | Digest


def in_domain(value: object) -> bool:
    """Whether a value compares exactly. Floats, infinities and NaN do not."""
    return value.is_finite() if isinstance(value, Decimal) else isinstance(value, int | str)


def spelled(value: object) -> str:
    """Format a value as it is written in a requirement."""
    if isinstance(value, Digest):
        return value[:12]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | str) else str(value)


def kind_of(value: object) -> str:
    kinds = {bool: "a boolean", int: "an integer", Decimal: "a decimal", str: "text", Digest: "a digest"}
    return kinds[type(value)] if in_domain(value) else "of no exact kind"


class Integrity(IntEnum):
    ASSERTED = 0
    HASHED = 1
    SIGNED = 2


@dataclass(frozen=True)
class Evidence:
    key: str
    value: Value
    subject: str | None
    at: float
    arrival: Literal["submitted", "acquired"] = "acquired"
    integrity: Integrity = Integrity.HASHED
    independent: bool = True
    # A count from an observation that did not see everything is only a lower bound.
    complete: bool = True
    # What to tell a person if this evidence is the reason that a condition does not hold.
    detail: str = ""


@dataclass(frozen=True)
class Policy:
    """The weakest evidence that a condition accepts. By default, scarsd must have observed it on this tree."""

    submitted: bool = False
    any_subject: bool = False
    max_age_s: float | None = None
    integrity: Integrity = Integrity.HASHED
    independent: bool = True

    def objection(self, evidence: Evidence, subject: str | None, now: float) -> str | None:
        """Say why this evidence does not suffice, or return None if it does."""
        if evidence.arrival == "submitted" and not self.submitted:
            return "it was submitted, and scarsd did not observe it"
        if evidence.subject != subject and not self.any_subject:
            return "it is not about this tree"
        if self.max_age_s is not None and now - evidence.at > self.max_age_s:
            return f"it is more than {self.max_age_s:g} s old"
        if evidence.integrity < self.integrity:
            return f"it is not {self.integrity.name.lower()}"
        if self.independent and not evidence.independent:
            return "its source is not independent of the author"
        return None


@dataclass(frozen=True)
class Present:
    evidence: Evidence


@dataclass(frozen=True)
class ObservedAbsent:
    """The evidence is a count of zero from an observation that saw everything."""

    evidence: Evidence


@dataclass(frozen=True)
class Missing:
    pass


@dataclass(frozen=True)
class Insufficient:
    evidence: Evidence
    objection: str


Resolution = Present | ObservedAbsent | Missing | Insufficient
