"""Decides which suites a repository has, and fills in how each is run."""

import posixpath
from collections.abc import Mapping, Sequence

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Suite, Tests
from scarsd.workspace.git.globs import under
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import resolve_tests
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.junit import JUnit

# What the projects of one repository may share, beside their own folders.
_SHARED_TEST_FILES = ("/tests/**", "/test/**", "/testdata/**", "/test_data/**", "/fixtures/**")


def resolve_suites(repo: Repository, commit: str, tests: Tests, path: str) -> Tests:
    """Fill in the test settings that the user left out."""
    if tests.folder:
        own = Suite(**tests.model_dump(include={*Suite.model_fields}))
        tests = tests.model_copy(update={"folder": "", "paths": None, "reports": (), "suites": (own,)})
    if not tests.suites:
        return resolve_tests(repo, commit, tests, path)
    return _combined(tests, [_resolve_listed(repo, commit, each, path) for each in tests.each], tests.left_out)


def _resolve_listed(repo: Repository, commit: str, tests: Tests, path: str) -> Tests:
    folder = posixpath.normpath(tests.folder)
    if folder.startswith("/") or ".." in folder.split("/"):
        raise SetupError(f'The suite\'s folder "{tests.folder}" is outside the repository. Give a path from its top.')
    tests = tests.model_copy(update={"folder": "" if folder == "." else folder})
    if not Project.of(repo, commit, tests).files:
        raise SetupError(f'The suite\'s folder "{folder}" has no files at {commit[:12]}. Correct it, or commit them.')
    return resolve_tests(repo, commit, tests, path)


def _combined(tests: Tests, suites: Sequence[Tests], left_out: Mapping[str, str]) -> Tests:
    """Return settings that run these suites. The runner is JUnit's, which allows for whatever a command starts."""
    paths = tests.paths
    if paths is None:
        # The last pattern that matches decides, so one suite's exclusions come before the patterns of another.
        ordered = sorted(suites, key=lambda each: (each.folder, not any(p.startswith("!") for p in each.paths or ())))
        shared = _SHARED_TEST_FILES if all(each.folder for each in suites) else ()
        paths = (*shared, *(pattern for each in ordered for pattern in under(each.folder, each.paths or ())))
    listed = []
    for each in suites:
        own = {name: value for name, value in each.env.items() if tests.env.get(name) != value}
        listed.append(Suite(**each.model_dump(include={*Suite.model_fields} - {"env"}), env=own))
    whole = {"command": "; ".join(each.typed for each in suites), "runner": JUnit.name, "paths": paths}
    select = "{files}" if any(each.select for each in suites) else ""
    return tests.model_copy(update={**whole, "select": select, "suites": tuple(listed), "left_out": left_out})
