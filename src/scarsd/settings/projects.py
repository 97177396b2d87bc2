"""Finds the projects of a repository by their manifests, and the way to test each. None of their code is run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Tests
from scarsd.settings.languages import GO, JAVASCRIPT, LANGUAGES, PYTHON, RUST, Language
from scarsd.workspace.runners import NoRunner, pytest_settings, resolve_project
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.manifests import json_table, toml_table, within

# A manifest in one of these is a sample, or someone else's.
_NOT_OURS = re.compile(
    r"(?:^|/)(?:_*(?:tests?|test_?data|fixtures?)_*|examples?|templates?|vendor|third_party|node_modules|\.[^/]+)/"
)
_LIKE_A_TEST = re.compile(r"(?:^|[/._-])(?:test|spec)s?[/._-]|Tests?[/.]")


@dataclass(frozen=True)
class Found:
    """A project that has tests. `tests` says how they are run, or why that is not known."""

    language: Language
    folder: str
    tests: Tests | SetupError

    @property
    def title(self) -> str:
        return f"the {self.language.name} project {f'in {self.folder}/' if self.folder else 'at the top'}"


def is_inside(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def likely_tests(project: Project, language: Language) -> list[str]:
    return sorted(path for path in project.files if path.endswith(language.suffixes) and _LIKE_A_TEST.search(path))


def find_projects(top: Project) -> list[Found]:
    """List the projects that have tests, without those that the suite of a project around them takes in."""
    return list(_Finder(top).projects())


class _Finder:
    def __init__(self, top: Project) -> None:
        self._top = top
        names = {posixpath.basename(path) for path in top.files}
        self._manifests: dict[Language, list[str]] = {}
        for language in LANGUAGES:
            known = set(filter(language.is_manifest, names))
            self._manifests[language] = [path for path in top.files if posixpath.basename(path) in known]
        self._folders = {
            language: sorted({posixpath.dirname(path) for path in paths if not _NOT_OURS.search(path)})
            for language, paths in self._manifests.items()
        }
        self._folders[PYTHON] = [folder for folder in self._folders[PYTHON] if not self._is_imported_from_above(folder)]

    def projects(self) -> Iterator[Found]:
        for language, folders in self._folders.items():
            if not any(path.endswith(language.suffixes) for path in self._top.files):
                continue
            found: list[Found] = []
            # Python and JavaScript can be tested without a manifest.
            for folder in sorted({*folders, ""}) if language in (PYTHON, JAVASCRIPT) else folders:
                outer = (each for each in found if is_inside(folder, each.folder))
                if any(self._covers(each, folder) for each in outer):
                    continue
                if project := self._look_at(language, folder):
                    found.append(project)
            yield from found

    def _look_at(self, language: Language, folder: str) -> Found | None:
        nested = [each for each in self._folders[language] if each != folder and is_inside(each, folder)]
        has_manifest = folder in self._folders[language]
        subprojects = {each for folders in self._folders.values() for each in folders if is_inside(each, folder)}
        if language is JAVASCRIPT and not has_manifest:
            subprojects.update(map(posixpath.dirname, self._manifests[language]))  # Samples too.
        own = self._view(language, folder, sorted(subprojects - {folder}))
        if (language is PYTHON or not has_manifest) and isinstance(tests := _resolved(own), NoRunner):
            return Found(language, folder, tests) if has_manifest and likely_tests(own, language) else None
        view = self._view(language, folder, [each for each in nested if self._is_apart(language, folder, each)])
        tests = _resolved(view)
        # A workspace whose own script is of no use leaves the testing to its packages.
        if isinstance(tests, SetupError) and not likely_tests(own if language is JAVASCRIPT else view, language):
            return None
        return Found(language, folder, tests)

    def _view(self, language: Language, folder: str, without: list[str]) -> Project:
        """Return a folder without these subfolders and other languages' files, so that only its own runner is found."""
        top, others = self._top, [each for each in LANGUAGES if each is not language]
        suffixes = tuple({suffix for each in others for suffix in each.suffixes} - {*language.suffixes})
        subfolders = tuple(f"{each}/" for each in without)
        foreign = {path for path in top.files if path.endswith(suffixes) or path.startswith(subfolders)}
        foreign.update(path for each in others for path in self._manifests[each])
        hidden = frozenset(path.removeprefix(folder and f"{folder}/") for path in foreign if is_inside(path, folder))
        tests = top.tests.model_copy(update={"folder": folder, "paths": None})
        return Project.of(top.repo, top.commit, tests, top.path, hidden)

    def _covers(self, outer: Found, folder: str) -> bool:
        if isinstance(outer.tests, SetupError) and outer.language in (PYTHON, JAVASCRIPT):
            return False
        return not self._is_apart(outer.language, outer.folder, folder)

    def _is_apart(self, language: Language, outer: str, inner: str) -> bool:
        """Return whether the outer project's runner leaves out the tests of a project inside it."""
        way = posixpath.relpath(inner, outer or ".")

        def text(folder: str, name: str) -> str:
            return self._top.text(posixpath.join(folder, name))

        if language is GO:
            return not re.search(rf"(?m)(?:^|\s)(?:\./)?{re.escape(way)}/?(?:\s|$)", text(outer, "go.work"))
        if language is RUST:
            manifest = toml_table(text(outer, "Cargo.toml"))
            excluded = within(manifest, "workspace").get("exclude")
            is_excluded = isinstance(excluded, list) and any(is_inside(f"{way}/", str(each)) for each in excluded)
            return "workspace" not in manifest or is_excluded or "workspace" in toml_table(text(inner, "Cargo.toml"))
        if language is JAVASCRIPT:
            if "workspaces" in json_table(text(outer, "package.json")) or text(outer, "pnpm-workspace.yaml"):
                return False
            return "test" in within(json_table(text(inner, "package.json")), "scripts")
        if language is PYTHON:
            options = (pytest_settings.options(name, text(outer, name)) for name in pytest_settings.SETTINGS_FILES)
            paths = next((each["testpaths"] for each in options if each and each.get("testpaths")), ".")
            roots = [
                posixpath.normpath(str(each)) for each in (paths if isinstance(paths, list) else str(paths).split())
            ]
            return not any(root == "." or all(map(fnmatchcase, way.split("/"), root.split("/"))) for root in roots)
        return False

    def _is_imported_from_above(self, folder: str) -> bool:
        """Return whether a folder with a Python manifest is itself a package, whose tests must run from outside it."""
        name = posixpath.basename(folder)
        own = tuple(f"{folder}/{source}{name}{end}" for source in ("", "src/") for end in ("/", ".py"))
        if not name.isidentifier() or any(path.startswith(own) for path in self._top.files):
            return False
        return bool(self._top.grep(rf"^(from|import) {folder.replace('/', '[.]')}([. ]|$)", f"{folder}/*.py"))


def _resolved(project: Project) -> Tests | SetupError:
    try:
        return resolve_project(project)
    except SetupError as error:
        return error
