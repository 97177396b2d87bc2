"""Pytest, which also runs suites written for unittest."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import NotRun, Report
from scarsd.contracts.text import listed
from scarsd.workspace.runners import extensions, interpreter, pytest_settings, python
from scarsd.workspace.runners.base import Project, Raw
from scarsd.workspace.runners.command_line import Word, is_launcher, mentions, simple_commands
from scarsd.workspace.runners.pytest_report import is_test_module, read_pytest
from scarsd.workspace.runners.pytest_settings import PLUGIN_FILES, SETTINGS_FILES
from scarsd.workspace.runners.scripts import scripts_started
from scarsd.workspace.runners.unittest_command import detect_unittest

# The last word on an option wins, so these undo a `-x`, a `--stepwise` or a prefix from wherever it came.
_KEEP_GOING = "--continue-on-collection-errors --maxfail=0 -p no:stepwiseplugin --junit-prefix="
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


class Pytest(python.Python):
    name = "pytest"
    fixtures = ("conftest.py",)
    option_variables = ("PYTEST_ADDOPTS",)
    signs = {
        "not installed": r"No module named '?pytest\b",
        # Only near the end, because a failing test's output may quote another pytest's.
        "stopped early": r"(?m)^!{3,} .* !{3,}$(?:\n.*){0,5}\Z",
    }

    def detect(self, project: Project) -> str | None:
        modules = [path for path in project.files if is_test_module(path)]
        unittest_only = any(re.search(r"(?:^|/)tests\.py$|^tests?/test[^_/]*\.py$", path) for path in project.files)
        configured = pytest_settings.root_options(project) is not None
        if not (modules or unittest_only or configured):
            return None
        if project.tests.runner is None and detect_unittest(project):
            return None
        script = None if configured else _configuring_script(project)
        command = f"{interpreter.command(project)} {shlex.quote(script) if script else f'-m pytest {_REPORT}'}"
        if unittest_only and not (configured or script):
            command += " -o 'python_files=test*.py *_test.py'"
        return extensions.after_build(command, project)

    def is_run_by(self, command: str, project: Project) -> bool:
        if _invocations(command) or re.search(r"\bpytest\b|--junit-?xml\b", command):
            return True
        scripts = (mentions(command) & project.files) | scripts_started(command, project)
        return any(re.search(r"\bpytest\b", project.text(script)) for script in scripts)

    def prepare(self, command: str) -> str:
        return extensions.strictly(self._reporting(command))

    def _reporting(self, command: str) -> str:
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

    def with_early_exit(self, prepared: str) -> str:
        # Not through the environment, where it would change how a pytest that the tests start behaves.
        if EXPORT_KEEP_GOING in prepared:
            return prepared
        return prepared.replace(_KEEP_GOING, _KEEP_GOING.replace("--maxfail=0", "--maxfail=1"))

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

    def select(self, command: str, project: Project) -> str | None:
        invocations = _invocations(command)
        is_alone = len(simple_commands(extensions.without_build(command))) == 1
        if len(invocations) != 1 or not is_alone or (paths := invocations[0].paths) is None:
            return None
        if {"--directory", "--project", "--chdir", "-C", "--"} & mentions(command):
            return None
        if not _is_plain_suite(project, invocations[0], [word.text for word in paths]):
            return None
        select = f"{command[: invocations[0].end]}{'' if '{junit}' in command else f' {_REPORT}'} {{files}}"
        for word in reversed(paths):
            select = select[: word.start].rstrip(" ") + select[word.end :]
        return select + command[invocations[0].end :]

    def not_run(self, project: Project) -> Sequence[NotRun]:
        files = sorted({path for path, _ in project.grep(r"^def load_tests\(", "*.py") if is_test_module(path)})
        added = NotRun(what=f"the tests that load_tests adds in {listed(files)}", why="only unittest calls it")
        return [*super().not_run(project), *([added] if files else [])]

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


def _configuring_script(project: Project) -> str | None:
    """Find a script that sets up what the tests need, such as Django's settings, and then calls pytest."""
    for script in () if project.folders_with("conftest.py") else python.runner_scripts(project):
        if "pytest.main(" in (text := project.text(script)) and re.search(r"environ|settings\.configure", text):
            return script
    return None


def _is_plain_suite(project: Project, invocation: _Invocation, paths: list[str]) -> bool:
    """Return whether the whole run takes in every test module, with the settings that it would have if named alone."""
    options = pytest_settings.root_options(project) or {}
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
