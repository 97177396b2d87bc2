"""What the Python runners have in common, and what a project's own scripts say about how it is tested."""

import re
from collections.abc import Collection, Sequence

from scarsd.contracts.suite import NotRun
from scarsd.workspace.runners import extensions, interpreter, pytest_settings
from scarsd.workspace.runners.base import TEST_FOLDERS, Project, Runner
from scarsd.workspace.runners.pytest_report import is_test_module

RUNNER_SCRIPT = re.compile(r"(?:\./)?(?:tests?/)?run[_-]?tests\.py")
_DECLARING_FILES = (
    *("tox.ini", "tox.toml", "noxfile.py", "hatch.toml", "pyproject.toml", "setup.cfg", "Makefile", "[jJ]ustfile"),
    *("scripts/test*", ".github/workflows/*", ".gitlab-ci.yml", ".circleci/*", ".travis.yml", "azure-pipelines.yml"),
)
_RUNS_DOCTESTS = r"--x?doctest(-modules|-glob|-plus|-rst|\s|$)|-[mbM] x?doctest\b|\bmake\b.* doctest\b"


class Python(Runner):
    manifests = ("setup.py",)
    hook_suffixes = (".py",)
    no_tests_statuses = (5,)

    def paths(self, project: Project) -> tuple[str, ...]:
        # These names are as often a library's public test tools, which are code, so they count only with tests inside.
        folders = {
            match[0]
            for path in project.files
            if is_test_module(path) and (match := re.match(r"(?:[\w.-]+/)*?(?:test|testing|unit_?tests)/", path))
        }
        found = (f"/{folder}**" for folder in sorted(folders))
        return tuple(dict.fromkeys((*TEST_FOLDERS, *found, "test_*.py", "*_test.py", "tests.py")))

    def not_run(self, project: Project) -> Sequence[NotRun]:
        return [*_doctests_left_out(project), *extensions.not_built(project), *_shadowed(project)]

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return pytest_settings.shadows(path, added, folders)


def declared(project: Project, pattern: str) -> list[tuple[str, str]]:
    """Return each path and line that matches in the files of tox, CI and the like, other than comments."""
    return [(path, line) for path, line in project.grep(pattern, *_DECLARING_FILES) if line.lstrip()[:1] != "#"]


def runner_scripts(project: Project) -> list[str]:
    return sorted(filter(RUNNER_SCRIPT.fullmatch, project.files))


def _doctests_left_out(project: Project) -> list[NotRun]:
    found = declared(project, _RUNS_DOCTESTS)
    in_force = pytest_settings.options_in_force(project) if found else ""
    for path, line in found:
        if any(way[0].strip() not in in_force for way in re.finditer(_RUNS_DOCTESTS, line)):
            return [NotRun(what=f"the doctests that {path} runs", why="tests.command does not ask for them")]
    return []


def _shadowed(project: Project) -> list[NotRun]:
    if not (folders := interpreter.shadowed_sources(project)):
        return []
    own_path = (pytest_settings.root_options(project) or {}).get("pythonpath", "")
    said = re.findall(r"PYTHONPATH=(\S+)", project.tests.command or "")
    on_path = f"{said} {project.tests.env.get('PYTHONPATH')} {own_path}"
    why = "Python finds an installed copy of it first. Install the project with `pip install -e`"
    return [NotRun(what=f"the code in {folder}/", why=why) for folder in folders if folder not in on_path]
