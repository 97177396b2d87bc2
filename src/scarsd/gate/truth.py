"""Three-valued (strong Kleene) logic: a result is unknown unless the known parts already decide it."""

from collections.abc import Sequence
from enum import StrEnum


class Truth(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNKNOWN = "unknown"

    @classmethod
    def of(cls, value: bool) -> "Truth":
        return cls.TRUE if value else cls.FALSE

    def __invert__(self) -> "Truth":
        return self if self is Truth.UNKNOWN else Truth.of(self is Truth.FALSE)


def at_least(needed: int, truths: Sequence[Truth]) -> Truth:
    """Whether at least `needed` of the truths are true. ALL needs every member, and ANY needs one."""
    if truths.count(Truth.TRUE) >= needed:
        return Truth.TRUE
    if len(truths) - truths.count(Truth.FALSE) < needed:
        return Truth.FALSE
    return Truth.UNKNOWN
