"""Noticing a change to what does the checking, without objecting to a version bump in the same file."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from scarsd.workspace.diff.split import is_test_file
from scarsd.workspace.git.repository import Change
from scarsd.workspace.runners import RUNNERS, runner_named
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import mentions, simple_commands, values
from scarsd.workspace.runners.manifests import ini_sections, is_requirements, json_table, toml_table, within
from scarsd.workspace.runners.scripts import (
    MAKEFILES,
    SCRIPT_RUNNERS,
    folders_entered,
    programs_started,
    scripts_run,
    scripts_started,
)

_SCARSD_FILES = re.compile(r"scarsd\.toml|\.scarsd(?:/.*)?", re.DOTALL)
_CI = re.compile(
    r"(?:\.github/(?:workflows|actions)|\.(?:gitea|forgejo)/workflows|\.gitlab/ci|\.?ci"
    r"|\.(?:circleci|buildkite|woodpecker|azure-pipelines))/.*"
    r"|(?:\.gitlab-ci|\.travis|\.drone|\.cirrus|\.woodpecker|\.?appveyor|\.?azure-pipelines|bitbucket-pipelines"
    r"|cloudbuild)\.ya?ml|Jenkinsfile",
    re.DOTALL,
)
# Files that a program reads without being told to.
_IMPLIED = {
    "make": MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
    "nox": ("noxfile.py",),
    "pre-commit": (".pre-commit-config.yaml",),
}
_SETTINGS_OF = re.compile(r"\.?([\w-]+?)(?:rc(?:\.\w+)?|\.config\.\w+|\.toml|\.ini)|\.([\w-]+)")
_MORE_SETTINGS_OF = re.compile(
    r"\.([\w-]+?)(?:ignore|\.(?:ya?ml|jsonc?|cfg))|(biome|deno|tsconfig|pyrightconfig)\.jsonc?"
)
# The names in a program's settings files, where they are not its own.
_ALSO_KNOWN_AS = {"golangci-lint": "golangci", "tsc": "tsconfig", "pyright": "pyrightconfig", "fmt": "rustfmt"}
# These are in many a command, and a file such as config/test.toml is not theirs.
_UNCONFIGURED = frozenset({"test", "echo", "cd", "node", "python", "go", "lint", "check", "build"})
# Their settings hold the project's version and dependencies.
_PACKAGE_MANAGERS = frozenset({"uv", "poetry", "pdm", "hatch", "rye", "pixi"})
_ENVIRONMENT = re.compile(r"\.?venv(?:/(?:bin|lib)(?:/.*)?)?", re.DOTALL)
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
# Hooks, manifests and variables count for every runner, since a script may start any.
_MANIFESTS = tuple(name for runner in RUNNERS for name in runner.manifests)
_OPTION_VARIABLES = tuple(name for runner in RUNNERS for name in runner.option_variables)
HOOK_SUFFIXES = tuple(suffix for runner in RUNNERS for suffix in runner.hook_suffixes)


class Checks:
    """What checks a candidate: the runner, the commands and their settings, CI, and scarsd itself."""

    def __init__(self, base: Project, candidate: Project, commands: Sequence[str]) -> None:
        tests = base.tests
        self._runner = runner_named(tests.runner)
        self._is_test = is_test_file(tests)
        suite = "\n".join(filter(None, (tests.command, tests.select)))
        options = (tests.env.get(name, "") for name in _OPTION_VARIABLES)
        every = "\n".join((suite, *commands, tests.setup or "", *options))
        words = mentions(every)
        self._programs = {posixpath.basename(word) for word in words} - _PACKAGE_MANAGERS
        self._programs.update(self._runner.companions(base))
        started = programs_started("\n".join(commands), base) - _PACKAGE_MANAGERS - _UNCONFIGURED
        self._stage_programs = started | {_ALSO_KNOWN_AS[name] for name in started & _ALSO_KNOWN_AS.keys()}
        # The candidate's too: the tests job could name a module as a plugin, for the fix job to write.
        self._plugins = {*self._runner.plugins(base), *self._runner.plugins(candidate)}
        self._folders = folders_entered(every)
        self._import_path = {
            *values(r"\bcd\s+|\bPYTHONPATH=", suite),
            *mentions(tests.env.get("PYTHONPATH", "")),
        }
        modules = {module.replace(".", "/") for module in values(r"\s-[mp]\s+", every)}
        names = {
            *words,
            *(name for word in words for name in _IMPLIED.get(word, ())),
            *(module + ending for module in modules for ending in (".py", "/__main__.py")),
        }
        self._named = {posixpath.normpath(posixpath.join(folder, name)) for folder in self._folders for name in names}
        self._scripts = scripts_started(every, base)
        heads = (next((word.text for word in each if "=" not in word.text), "") for each in simple_commands(suite))
        self._started = {self._runner.name, *map(posixpath.basename, heads)}
        self._suites = [
            (
                f"{each.folder}/" if each.folder else "",
                Checks(Project.of(base.repo, base.commit, each), Project.of(base.repo, candidate.commit, each), ()),
            )
            for each in (tests.each if tests.suites else ())
        ]

    def needs_text(self, path: str) -> bool:
        """Return whether `describe` needs this file's text, because only a part of the file counts."""
        if any(path.startswith(at) and suite.needs_text(path.removeprefix(at)) for at, suite in self._suites):
            return True
        is_sample = self._is_test(path) and is_data(path)
        return (self._runner.may_configure(path) or posixpath.basename(path) in _SHARED_FILES) and not is_sample

    def describe(self, change: Change, old: str | None, new: str | None) -> str | None:
        """Say in a phrase how a change affects the checking, if it does. `old` and `new` are given where needed."""
        path, runner = change.path, self._runner
        if _SCARSD_FILES.fullmatch(path):
            return f"{path} (scarsd's settings)"
        if _CI.fullmatch(path):
            return f"{path} (a CI file)"
        for at, suite in self._suites:
            if path.startswith(at) and (phrase := suite.describe(replace(change, path=path[len(at) :]), old, new)):
                return at + phrase
        if runner.is_shadowed_by(path, change.status == "A", self._import_path) and not is_data(path):
            return f"{path} (loaded before {runner.name}, or in place of a module that it uses)"
        if self._replaces_a_program(change) and not is_data(path):
            return f"{path} (in place of the tests' environment, or of a program that they are run with)"
        if path in self._plugins and not self._is_test(path):
            return f"{path} (loaded by the test runner as a plugin or setup file)"
        for each in RUNNERS:
            may_hold_hooks = path.endswith(each.hook_suffixes) and not is_data(path)
            if may_hold_hooks and each.hooks_in(old or "") != each.hooks_in(new or ""):
                return f"{path} (a {each.name} hook that can change a test's result)"
        if self.needs_text(path):
            if runner.settings_in(path, old) != runner.settings_in(path, new):
                return f"{path} (the test runner's settings or plugins)"
            if self._tool_sections(path, old or "") != self._tool_sections(path, new or ""):
                return f"{path} (the settings of a test or stage command)"
        if posixpath.basename(path) in (*_SHARED_FILES, *_MANIFESTS):
            return None
        if path in self._named and not self._is_input(path):
            return f"{path} (named in a test or stage command)"
        if path in self._scripts and not self._is_input(path):
            return f"{path} (started by a test or stage command)"
        if self._configures_a_program(path):
            return f"{path} (the settings of a test or stage command)"
        return None

    def _replaces_a_program(self, change: Change) -> bool:
        """Notice a committed `.venv` or link of that name, which displaces the shared one, or a program in a `bin`."""
        folder, name = posixpath.split(change.path)
        is_program = posixpath.basename(folder) in ("bin", ".bin") and name in self._started
        return change.status == "A" and (is_program or bool(_ENVIRONMENT.fullmatch(change.path)))

    def _is_input(self, path: str) -> bool:
        """Return whether a file holds tests or dependencies, which honest work changes. `tests/run.sh` is neither."""
        is_plain_test = posixpath.basename(path).partition(".")[0] in ("test", "tests") and not path.endswith("sh")
        return is_requirements(path) or (self._is_test(path) and (self._runner.holds_tests(path) or is_plain_test))

    def _configures_a_program(self, path: str) -> bool:
        name = posixpath.basename(path)
        if self._runner.may_configure(path):
            return False
        found = filter(None, (pattern.fullmatch(name) for pattern in (_SETTINGS_OF, _MORE_SETTINGS_OF)))
        return not self._programs_reading(path).isdisjoint(each[1] or each[2] for each in found)

    def _programs_reading(self, path: str) -> set[str]:
        """List the programs that may read a file. A linter reads the nearest settings, so a stage's count anywhere."""
        if posixpath.dirname(path) in self._folders:
            return self._programs | self._stage_programs
        return set() if self._is_test(path) and is_data(path) else self._stage_programs

    def _tool_sections(self, path: str, text: str) -> object:
        """Return the parts of a shared file that belong to programs in the commands."""
        name, programs = posixpath.basename(path), self._programs_reading(path) - {self._runner.name}
        if name not in _SHARED_FILES:
            return None
        if name == "pyproject.toml":
            return {tool: table for tool, table in within(toml_table(text), "tool").items() if tool in programs}
        if name == "package.json":
            table = json_table(text)
            scripts = within(table, "scripts") if programs & SCRIPT_RUNNERS else {}
            return scripts_run(scripts, programs), {key: table[key] for key in programs & table.keys()}
        whole = name == "tox.ini" and "tox" in programs
        return {
            title: section
            for title, section in ini_sections(text).items()
            if whole or re.split("[:-]", title.removeprefix("tool:"))[0] in programs
        }
