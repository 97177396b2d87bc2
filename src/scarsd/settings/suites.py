"""Decides which suites a repository has, and fills in how each is run."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Suite, Tests
from scarsd.contracts.text import listed
from scarsd.settings.affected import affected, touched
from scarsd.settings.languages import LANGUAGES
from scarsd.settings.no_runner import no_runner
from scarsd.settings.projects import Found, find_projects
from scarsd.workspace.git.globs import under
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners import NoRunner, resolve_project, runner_named
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.junit import JUnit

# What the projects of one repository may share, beside their own folders.
_SHARED_TEST_FILES = ("/tests/**", "/test/**", "/testdata/**", "/test_data/**", "/fixtures/**")


@dataclass(frozen=True)
class Scope:
    """What decides which of the detected projects are tested."""

    changed: Collection[str] | None = None
    """The changed files, or None if the change is yet to be written."""
    tip: str | None = None
    """The commit that holds the change."""
    unusable: Mapping[str, SetupError] = field(default_factory=dict)
    """The error of each suite that cannot run on the base commit, by its `Tests.typed`."""


def is_detected(tests: Tests) -> bool:
    """Return whether these settings leave it to scarsd to find the suites."""
    return not (tests.command or tests.runner or tests.select or tests.reports or tests.folder or tests.suites)


def resolve_suites(repo: Repository, commit: str, tests: Tests, path: str, scope: Scope | None = None) -> Tests:
    """Fill in the test settings that the user left out."""
    if is_detected(tests):
        top, scope = Project(repo, commit, tests, path), scope or Scope()
        projects = find_projects(top)
        tests = _choose(top, projects, scope)
        added = dict.fromkeys(_added(top, projects, scope), "it is not on the base commit, where suites are detected")
        return tests.model_copy(update={"left_out": tests.left_out | added})
    if tests.folder:
        own = Suite(**tests.model_dump(include={*Suite.model_fields}))
        tests = tests.model_copy(update={"folder": "", "paths": None, "reports": (), "suites": (own,)})
    if not tests.suites:
        return _resolve_one(Project(repo, commit, tests, path))
    return _combined(tests, [_resolve_listed(repo, commit, each, path) for each in tests.each], tests.left_out)


def with_suites_of(pinned: Tests, detected: Tests) -> Tests:
    """Keep the suites that a ticket was opened with. Which of them could run then is no change of the settings."""
    names = ("command", "runner", "paths", "select", "suites", "left_out")
    return detected.model_copy(update={name: getattr(pinned, name) for name in names})


def _resolve_one(project: Project) -> Tests:
    try:
        return resolve_project(project)
    except NoRunner:
        raise no_runner(project) from None


def _added(top: Project, projects: Sequence[Found], scope: Scope) -> list[str]:
    """Name the projects that the change itself adds."""
    new = set(scope.changed or ()) - top.files
    if not scope.tip or not any(language.is_manifest(path) for path in new for language in LANGUAGES):
        return []
    known = {each.title for each in projects}
    after = find_projects(Project(top.repo, scope.tip, top.tests, top.path))
    return [each.title for each in after if each.title not in known and (projects or each.folder)]


def _choose(top: Project, projects: Sequence[Found], scope: Scope) -> Tests:
    if not projects or (len(projects) == 1 and not projects[0].folder):
        return _resolve_one(top)
    # A change that affects none, as to a README, still needs some test to pass.
    wanted = affected(top, projects, scope.changed or ()) or projects
    suites: dict[str, Tests] = {}
    errors: dict[str, SetupError] = {}
    left_out: dict[str, str] = {}
    for each in wanted:
        if isinstance(each.tests, SetupError):
            errors[each.title] = _with_advice(top, each.tests, each)
        elif error := scope.unusable.get(each.tests.typed):
            errors[each.title] = error
            cause = str(error).partition("\n")[0].removesuffix(".")
            left_out[each.title] = cause[0].lower() + cause[1:]
        else:
            suites[each.title] = each.tests
    # Other projects' tests are no proof of a change to those that cannot be tested.
    needed = [each.title for each in touched(projects, scope.changed or ()) or wanted]
    if suites.keys().isdisjoint(needed):
        raise errors[needed[0]]
    if unknown := [each.title for each in wanted if isinstance(each.tests, SetupError)]:
        left_out[listed(unknown, 12)] = "scarsd cannot tell how to run the tests there. Say how in tests.suites"
    if unaffected := [each.title for each in projects if each not in wanted]:
        left_out[listed(unaffected, 12)] = "the change touches nothing that is used there"
    tests = _combined(top.tests, list(suites.values()), left_out)
    if top.tests.paths is not None:
        return tests
    # Tests that do not run are no code either, for which a failing test would be asked.
    unrun = [each.folder for each in projects if each.title not in suites and each.folder]
    usual = [pattern for folder in unrun for pattern in under(folder, runner_named(JUnit.name).paths(top))]
    return tests.model_copy(update={"paths": (*usual, *(tests.paths or ()))})


def _with_advice(top: Project, error: SetupError, found: Found) -> SetupError:
    if not isinstance(error, NoRunner):
        return SetupError(f"For {found.title}: {error}")
    return no_runner(Project.of(top.repo, top.commit, Tests(folder=found.folder)), found.language)


def _resolve_listed(repo: Repository, commit: str, tests: Tests, path: str) -> Tests:
    folder = posixpath.normpath(tests.folder)
    if folder.startswith("/") or ".." in folder.split("/"):
        raise SetupError(f'The suite\'s folder "{tests.folder}" is outside the repository. Give a path from its top.')
    tests = tests.model_copy(update={"folder": "" if folder == "." else folder})
    if not (project := Project.of(repo, commit, tests, path)).files:
        raise SetupError(f'The suite\'s folder "{folder}" has no files at {commit[:12]}. Correct it, or commit them.')
    return _resolve_one(project)


def _combined(tests: Tests, suites: Sequence[Tests], left_out: Mapping[str, str]) -> Tests:
    """Return settings that run these suites. The runner is JUnit's, which allows for whatever a command starts."""
    paths = tests.paths
    if paths is None:
        # The last pattern that matches decides, so one suite's exclusions come before the patterns of another.
        ordered = sorted(suites, key=lambda each: (each.folder, not any(p.startswith("!") for p in each.paths or ())))
        shared = _SHARED_TEST_FILES if all(each.folder for each in suites) else ()
        paths = (*shared, *(pattern for each in ordered for pattern in under(each.folder, each.paths or ())))
    entries = []
    for each in suites:
        own = {name: value for name, value in each.env.items() if tests.env.get(name) != value}
        entries.append(Suite(**each.model_dump(include={*Suite.model_fields} - {"env"}), env=own))
    whole = {"command": "; ".join(each.typed for each in suites), "runner": JUnit.name, "paths": paths}
    select = "{files}" if any(each.select for each in suites) else ""
    return tests.model_copy(update={**whole, "select": select, "suites": tuple(entries), "left_out": left_out})
