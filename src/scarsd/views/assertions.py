"""The words in which every view shows lost and edited assertions."""

from collections.abc import Sequence

from scarsd.contracts.suite import AssertionChange
from scarsd.views.text import one_line

ASSERTIONS_HEADING = "Assertions of old tests that were lost or edited"


def as_diff(changes: Sequence[AssertionChange], limit: int) -> list[str]:
    """Put each old assertion above its new form, under the name of its test."""
    lines, test = [], None
    for each in changes[:limit]:
        if each.name != test:
            lines.append(test := each.name)
        lines += [f"- {each.old}", f"+ {each.new}"] if each.new else [f"- {each.old} (lost)"]
    more = [f"and {len(changes) - limit:,} more"] if len(changes) > limit else []
    return [one_line(line, 1000) for line in (*lines, *more)]
