"""Telling test files from code."""

from collections.abc import Callable

from scarsd.contracts.settings import Tests
from scarsd.gate.square import SquareName
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import RUNNERS


def is_test_file(tests: Tests) -> Callable[[str], bool]:
    """Match `tests.paths`, and fixture files anywhere. Those of every runner count, since a script may start any."""
    return matcher([*(tests.paths or ()), *(fixture for runner in RUNNERS for fixture in runner.fixtures)])


def is_snapshot(tests: Tests) -> Callable[[str], bool]:
    return matcher(tests.snapshots)


def square_commits(repo: Repository, base: str, candidate: str, tests: Tests) -> dict[SquareName, str]:
    """Make the four commits that pair the old and the new tests with the old and the new code."""
    is_test = is_test_file(tests)
    changed = [change.path for change in repo.changes(base, candidate) if is_test(change.path)]
    return {
        "baseline": base,
        "red": repo.candidate(repo.graft(base, candidate, changed), base),
        "green": candidate,
        "replay": repo.candidate(repo.graft(candidate, base, changed), base),
    }
