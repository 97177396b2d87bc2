"""Works out how far each stage of the gate has come."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from graphlib import TopologicalSorter

Graph = Mapping[str, tuple[str, ...]]


class Progress(StrEnum):
    NOT_READY = "not ready"
    READY = "ready"
    OPEN = "open"
    COMPLETED = "completed"


def progress(after: Graph, begun: Collection[str], satisfied: Collection[str]) -> dict[str, Progress]:
    """Return each stage's progress, given the stages that it comes after. As the two sets grow, none moves back."""
    reached: dict[str, Progress] = {}
    for name in TopologicalSorter(after).static_order():
        if any(reached[earlier] is not Progress.COMPLETED for earlier in after[name]):
            reached[name] = Progress.NOT_READY
        elif name in satisfied:
            reached[name] = Progress.COMPLETED
        else:
            reached[name] = Progress.OPEN if name in begun else Progress.READY
    return {name: reached[name] for name in after}
