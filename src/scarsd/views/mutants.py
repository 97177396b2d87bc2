"""Says what became of the wrong versions of a change, in the same words for every view."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from scarsd.contracts.mutants import Mutant
from scarsd.contracts.text import counted, listed
from scarsd.ledger.state.change import ChangeState


@dataclass(frozen=True)
class MutantsReport:
    heading: str
    survivors: list[Mutant]
    remarks: list[str]
    """What was not tried. These name the user's files, so a view must show them as text."""


def mutants_report(change: ChangeState) -> MutantsReport | None:
    """Return None if there was nothing to try, and nothing to say about that."""
    mutated = change.mutated
    if mutated is None or not (mutated.tried or mutated.untried or mutated.hunks_only):
        return None
    remarks = []
    if late := len(mutated.having("untried")):
        remarks.append(f"{counted(late, 'wrong version')} left untried when mutants.time_s ran out.")
    if mutated.over_limit:
        remarks.append(f"{counted(mutated.over_limit, 'wrong version')} left untried beyond mutants.limit.")
    heading = _heading(mutated.tried, len(mutated.survivors))
    return MutantsReport(heading, mutated.survivors, [*remarks, *_hunks_only(mutated.hunks_only)])


def _heading(tried: int, lines: int) -> str:
    versions = counted(tried, "wrong version")
    if lines:
        return f"{counted(lines, 'line')} could be wrong without a test failing ({versions} tried)"
    if not tried:
        return "No wrong version of the change was tried"
    return f"The tests rejected {f'all {versions}' if tried > 1 else 'the one wrong version'} that scarsd tried"


def _hunks_only(causes: dict[str, str]) -> Iterator[str]:
    paths = defaultdict(list)
    for path, cause in causes.items():
        paths[cause].append(path)
    for cause, files in paths.items():
        yield f"Only whole hunks can be undone in {listed(files, 3)}: {cause}."
