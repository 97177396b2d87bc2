"""Pytest, which also runs suites written for unittest."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import Report
from scarsd.workspace.runners import pytest_settings
from scarsd.workspace.runners.base import TEST_FOLDERS, Project, Raw, Runner
from scarsd.workspace.runners.command_line import Word, is_launcher, mentions, simple_commands
from scarsd.workspace.runners.pytest_report import is_test_module, read_pytest
from scarsd.workspace.runners.pytest_settings import PLUGIN_FILES, SETTINGS_FILES
from scarsd.workspace.runners.scripts import scripts_started

# The last word on an option wins, so these undo a `-x` or a prefix from wherever it came.
_KEEP_GOING = "--continue-on-collection-errors --maxfail=0 --junit-prefix="
_REPORT = "--junitxml={junit}"
# Only as a last resort, since a pytest that the tests themselves start would inherit it.
EXPORT_KEEP_GOING = f'export PYTEST_ADDOPTS="${{PYTEST_ADDOPTS-}} {_KEEP_GOING} "'
_STOPS = re.compile(r"-x|--exitfirst|--maxfail=.*|--sw|--stepwise")
_FLAG = re.compile(
    r"-[qvxsl]+|-[rnpWkmo].+|--[\w-]+=.*|--(?:quiet|verbose|exitfirst|showlocals|disable-warnings|doctest-modules"
    r"|strict(?:-markers|-config)?|no-(?:header|summary|cov)|continue-on-collection-errors|runxfail|cache-clear)"
)
_TAKES_VALUE = re.compile(r"-[rnpWkmoc]|--(?:junit-?xml|tb|color|maxfail|durations|timeout|import-mode|dist|rootdir)")
# A file named on the command line is run in spite of these, or with other settings.
_LIMITS_COLLECTION = re.compile(r"--ignore|--pyargs|--rootdir|--config-file|(?<!\S)-c|norecursedirs|python_files")


@dataclass(frozen=True)
class _Invocation:
    """Pytest's own part of a command."""

    arguments: list[Word]
    end: int

    @property
    def paths(self) -> list[Word] | None:
        """The paths that it is given. None if an unknown option leaves it open whether the next word is its value."""
        found, words = [], iter(self.arguments)
        for word in words:
            if _TAKES_VALUE.fullmatch(word.text):
                next(words, None)
            elif not word.text.startswith("-"):
                found.append(word)
            elif not _FLAG.fullmatch(word.text) and not self._is_last_or_before_option(word):
                return None
        return found

    def _is_last_or_before_option(self, word: Word) -> bool:
        return all(after.text.startswith("-") for after in self.arguments[self.arguments.index(word) + 1 :][:1])


def _invocations(command: str) -> list[_Invocation]:
    found = []
    for words in simple_commands(command):
        texts = [word.text for word in words]
        for index, text in enumerate(texts):
            is_pytest = posixpath.basename(text).lstrip("@") in ("pytest", "py.test", "-mpytest") and "=" not in text
            if is_pytest and texts[index - 1 : index] != ["--with"]:
                if is_launcher(texts[:index]) and "--version" not in texts:
                    end = texts.index("--", index) if "--" in texts[index:] else len(words)
                    found.append(_Invocation(words[index + 1 :], words[end - 1].end))
                break
    return found


class Pytest(Runner):
    name = "pytest"
    fixtures = ("conftest.py",)
    option_variables = ("PYTEST_ADDOPTS",)
    hook_suffixes = (".py",)
    no_tests_statuses = (5,)
    signs = {
        "not installed": r"No module named '?pytest\b",
        # Only near the end, because a failing test's output may quote another pytest's.
        "stopped early": r"(?m)^!{3,} .* !{3,}$(?:\n.*){0,5}\Z",
    }

    def detect(self, project: Project) -> str | None:
        modules = [path for path in project.files if is_test_module(path)]
        unittest_only = any(re.search(r"(?:^|/)tests\.py$|^tests?/test[^_/]*\.py$", path) for path in project.files)
        configured = _root_options(project) is not None
        if not (modules or unittest_only or configured):
            return None
        command = f"{_python(project)} -m pytest {_REPORT}"
        if unittest_only and not configured:
            command += " -o 'python_files=test*.py *_test.py'"
        return command

    def is_run_by(self, command: str, project: Project) -> bool:
        if _invocations(command) or re.search(r"\bpytest\b|--junit-?xml\b", command):
            return True
        scripts = (mentions(command) & project.files) | scripts_started(command, project)
        return any(re.search(r"\bpytest\b", project.text(script)) for script in scripts)

    def prepare(self, command: str) -> str:
        match _invocations(command):
            case []:
                report = "" if "{junit}" in command else rf"\'{_REPORT}\'"
                return f"{EXPORT_KEEP_GOING}{report}\n{command}"
            case [invocation]:
                options = _KEEP_GOING if "{junit}" in command else f"{_KEEP_GOING} {_REPORT}"
                # The report does not say where pytest started, so the suite's name is made to.
                first = next((word.text for word in invocation.paths or () if "{" not in word.text), ".")
                start = f'-o junit_suite_name="$PWD"/{shlex.quote(first)}'
                return f"{command[: invocation.end]} {options} {start}{command[invocation.end :]}"
        raise SetupError(
            f"The test command `{command}` starts pytest more than once, so one report would replace another. "
            "Give all the paths to one pytest, or have each write its own report and set tests.reports."
        )

    def without_early_exit(self, script: str) -> str:
        """Edit the script itself, because its own options come after those of `PYTEST_ADDOPTS` and would win."""
        edits = []
        for invocation in _invocations(script):
            for index, word in enumerate(invocation.arguments):
                if _STOPS.fullmatch(word.text):
                    edits.append((word, ""))
                elif index and invocation.arguments[index - 1].text == "--maxfail":
                    edits.append((word, "0"))
                elif re.fullmatch(r"-[qvxsl]+", word.text):
                    edits.append((word, word.text.replace("x", "")))
        for word, text in reversed(edits):
            script = script[: word.start] + text + script[word.end :]
        return script

    def paths(self, project: Project) -> tuple[str, ...]:
        # These names are as often a library's public test tools, which are code, so they count only with tests inside.
        folders = {
            match[0]
            for path in project.files
            if is_test_module(path) and (match := re.match(r"(?:[\w.-]+/)*?(?:test|testing|unit_?tests)/", path))
        }
        found = (f"/{folder}**" for folder in sorted(folders))
        return tuple(dict.fromkeys((*TEST_FOLDERS, *found, "test_*.py", "*_test.py", "tests.py")))

    def select(self, command: str, project: Project) -> str | None:
        invocations = _invocations(command)
        if len(invocations) != 1 or len(simple_commands(command)) != 1 or (paths := invocations[0].paths) is None:
            return None
        if {"--directory", "--project", "--chdir", "-C", "--"} & mentions(command):
            return None
        if not _is_plain_suite(project, invocations[0], [word.text for word in paths]):
            return None
        select = f"{command[: invocations[0].end]}{'' if '{junit}' in command else f' {_REPORT}'} {{files}}"
        for word in reversed(paths):
            select = select[: word.start].rstrip(" ") + select[word.end :]
        return select + command[invocations[0].end :]

    def holds_tests(self, path: str) -> bool:
        return is_test_module(path)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        return read_pytest([each.content for each in raw], files)

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) in (*SETTINGS_FILES, *PLUGIN_FILES)

    def settings_in(self, path: str, text: str | None) -> object:
        if text is None:
            return None, None
        options = pytest_settings.options(path, text) if posixpath.basename(path) in SETTINGS_FILES else None
        return options, pytest_settings.plugins(path, text) or None

    def hooks_in(self, text: str) -> list[str]:
        return pytest_settings.deciding_hooks(text)

    def plugins(self, project: Project) -> Collection[str]:
        return pytest_settings.plugin_files(project)

    def companions(self, project: Project) -> Collection[str]:
        return ["coverage"] if re.search(r"--cov\b", pytest_settings.options_in_force(project)) else []

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return pytest_settings.shadows(path, added, folders)


def _python(project: Project) -> str:
    repo = project.repo
    # The environment that tests.setup builds comes first on PATH, and the user's own is not shared.
    for folder in () if project.tests.setup else (up + name for up in project.folders_up for name in (".venv", "venv")):
        place = posixpath.normpath(posixpath.join(project.tests.folder, folder))
        # A virtual environment may ignore itself, through a .gitignore of its own.
        if (repo.root / place / "bin/python").exists() and any(map(repo.is_ignored, (place, f"{place}/bin"))):
            return f"{folder}/bin/python"
    python = "python" if shutil.which("python", path=project.path) else "python3"
    src_layout = any(re.fullmatch(r"src/\w+(?:/__init__)?\.py", path) for path in project.files)
    if src_layout and "src/__init__.py" not in project.files and "PYTHONPATH" not in project.tests.env:
        return f"PYTHONPATH=src {python}"
    return python


def _root_options(project: Project) -> dict[str, object] | None:
    found = (pytest_settings.options(name, project.text(name)) for name in SETTINGS_FILES if name in project.files)
    return next((options for options in found if options is not None), None)


def _is_plain_suite(project: Project, invocation: _Invocation, paths: list[str]) -> bool:
    """Return whether the whole run takes in every test module, with the settings that it would have if named alone."""
    options = _root_options(project) or {}
    modules = [path for path in project.files if is_test_module(path)]
    testpaths = options.get("testpaths") or "."
    roots = paths or (list(map(str, testpaths)) if isinstance(testpaths, list) else str(testpaths).split())
    prefixes = tuple(f"{posixpath.normpath(root)}/".removeprefix("./") for root in roots)
    if not modules or not all(module.startswith(prefixes) for module in modules):
        return False
    if not all(any(module.startswith(prefix) for module in modules) for prefix in prefixes):
        return False
    folders = {module[: slash.start()] for module in modules for slash in re.finditer("/", module)}
    if any(f"{folder}/{name}" in project.files for folder in folders for name in SETTINGS_FILES):
        return False
    conftests = ["conftest.py", *(f"{folder}/conftest.py" for folder in folders)]
    texts = [*(word.text for word in invocation.arguments), *options, str(options.get("addopts"))]
    if any(map(_LIMITS_COLLECTION.search, [*texts, project.tests.env.get("PYTEST_ADDOPTS", "")])):
        return False
    return not any(re.search("collect_ignore|pytest_ignore_collect", project.text(path)) for path in conftests)
