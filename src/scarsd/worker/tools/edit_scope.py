"""Checks what a job changes and hands in, while the model can still put it right.

This only helps the model. Bash can write anywhere in the checkout, so it is the gate that judges the tree.
"""

import posixpath
from collections import Counter

from scarsd.contracts.record import Record
from scarsd.contracts.results import Job, Repro, Result, Triage, Verdict
from scarsd.contracts.text import listed
from scarsd.worker.errors import BadCall
from scarsd.workspace.diff.split import is_snapshot, is_test_file, may_hold_unit_tests
from scarsd.workspace.git.globs import bad_pattern
from scarsd.workspace.git.repository import Repository


class EditScope:
    def __init__(self, record: Record, repo: Repository) -> None:
        self._record = record
        self._repo = repo
        self._is_test_file = is_test_file(record.environment.tests)
        self._is_snapshot = is_snapshot(record.environment.tests)
        self._test_paths = listed(record.environment.tests.paths or (), 12)

    def writable(self, path: str) -> str:
        """Return the normalised path. Raises BadCall if this job may not change it."""
        path = _in_repository(path, "path")
        if self._record.job is Job.TESTS and not (self._is_test_file(path) or may_hold_unit_tests(path)):
            raise BadCall(
                f"path: {path} is not a test file, and this job changes only those ({self._test_paths}). "
                "Leave the tests failing: the fix is another job."
            )
        if self._record.job is Job.FIX and self._is_test_file(path) and not self._is_snapshot(path):
            raise BadCall(
                f"path: {path} is a test file, and the tests are frozen. Change the code instead. "
                'If a test is wrong, call retract with premise "tests".'
            )
        return path

    def check(self, result: Result) -> None:
        """Raises BadCall for a result that the orchestrator could not act on."""
        if isinstance(result, Triage):
            decided = [item.finding for item in result.items]
            if Counter(decided) != Counter(self._record.items):
                raise BadCall(
                    f"items: give exactly one for each of {', '.join(self._record.items)}. "
                    f"You gave: {', '.join(decided) or 'none'}."
                )
            for index, item in enumerate(result.items):
                if item.scar and (pattern := bad_pattern(item.scar.paths)) is not None:
                    field = f"items.{index}.scar.paths"
                    raise BadCall(f"{field}: {pattern!r} can match no file. Write it as in .gitignore.")
        if isinstance(result, Verdict):
            contents: dict[str, str] = {}
            for index, finding in enumerate(result.findings):
                if repro := finding.repro:
                    field = f"findings.{index}.repro.path"
                    self._check_repro(repro, field)
                    if contents.setdefault(repro.path, repro.content) != repro.content:
                        raise BadCall(f"{field}: another repro is at {repro.path}. Give each a file of its own.")

    def _check_repro(self, repro: Repro, field: str) -> None:
        path = _in_repository(repro.path, field)
        if path != repro.path:
            raise BadCall(f"{field}: write it as {path}.")
        # A fixture file would change how every other test runs.
        if not self._is_test_file(path) or self._is_snapshot(path) or posixpath.basename(path) == "conftest.py":
            raise BadCall(f"{field}: {path} is not an ordinary test file. Tests are at {self._test_paths}.")
        for existing in self._repo.files(self._record.commit):
            if f"{existing}/".startswith(f"{path}/") or path.startswith(f"{existing}/"):
                raise BadCall(f"{field}: {existing} exists already, and a repro must be a new file.")


def _in_repository(path: str, field: str) -> str:
    plain = posixpath.normpath(path)
    parts = plain.lower().split("/")
    if parts[0] in ("", ".", "..") or ".git" in parts or "\0" in plain:
        raise BadCall(f"{field}: {path} is not a file of the repository. Give a path from the repository's root.")
    return plain
