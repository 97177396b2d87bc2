"""Python's own unittest, and Django's runner, which is built on it. Tests have the names that pytest gives them."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection, Sequence
from importlib import resources

from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import NotRun, Report
from scarsd.contracts.text import listed
from scarsd.workspace.runners import extensions, python
from scarsd.workspace.runners.base import Project, Raw, ReportError
from scarsd.workspace.runners.command_line import Invocation, is_launcher, mentions, simple_commands
from scarsd.workspace.runners.report import ReportBuilder
from scarsd.workspace.runners.unittest_command import (
    detect_unittest,
    discovered_from,
    is_unittest_module,
    unittest_modules,
)

_REPORTER = "{junit}.py"
_SELECTION = " -- {files}"
_INTERPRETER = re.compile(r"python[\d.]*|pypy[\d.]*|coverage")
_STARTS_TESTS = re.compile(r"-m (?:unittest|django test)(?: |$)|(?:\S*/)?(?:manage\.py|django-admin) test(?: |$)")


def _invocations(command: str) -> list[tuple[Invocation, bool]]:
    """Find where the module or script is named, and whether an interpreter comes before it."""
    found = []
    for words in simple_commands(command):
        texts = [word.text for word in words]
        for index, text in enumerate(texts):
            is_script = python.RUNNER_SCRIPT.fullmatch(text)
            if (is_script or _STARTS_TESTS.match(" ".join(texts[index:]))) and is_launcher(texts[:index]):
                interpreted = any(_INTERPRETER.fullmatch(posixpath.basename(each)) for each in texts[:index])
                found.append((Invocation(words[index], words[index + 1 :]), interpreted))
                break
    return found


class Unittest(python.Python):
    name = "unittest"
    signs = {"not installed": r"No module named '?django'"}

    def detect(self, project: Project) -> str | None:
        command = detect_unittest(project)
        return command and extensions.after_build(command, project)

    def is_run_by(self, command: str, project: Project) -> bool:
        found = _invocations(command)
        scripts = [project.text(posixpath.normpath(each.head.text)) for each, _ in found]
        # A command that writes its own report, or a script that hands over to pytest, is another runner's.
        return bool(found) and not re.search(r"\{junit\}|\bpytest\b", "\n".join([command, *scripts]))

    def prepare(self, command: str) -> str:
        command = command.replace(_SELECTION, " --only-files {files}")
        if len(found := _invocations(command)) != 1:
            raise SetupError(
                f"The test command `{command}` must start the tests itself, once, with `python -m unittest`, "
                "`python manage.py test` or `python runtests.py`."
            )
        invocation, interpreted = found[0]
        head = invocation.head
        command = invocation.rewritten(command, drop=invocation.options(flags="-f|--failfast"))
        target = "-m django" if head.text.endswith("django-admin") else command[head.start : head.end]
        start = f"{_REPORTER} {target}" if interpreted else f"python3 {_REPORTER} {target}"
        source = shlex.quote((resources.files(__package__) / "unittest_reporter.py").read_text())
        command = extensions.strictly(command[: head.start] + start + command[head.end :])
        return f"printf %s {source} > {_REPORTER}\n{command}"

    def select(self, command: str, project: Project) -> str | None:
        if len(simple_commands(extensions.without_build(command))) != 1 or not (found := _invocations(command)):
            return None
        return found[0][0].rewritten(command, last=_SELECTION.strip())

    def not_run(self, project: Project) -> Sequence[NotRun]:
        found = list(super().not_run(project))
        modules = unittest_modules(project)
        if files := sorted(modules & {path for path, _ in project.grep(r"^(async )?def test_", "*.py")}):
            found.append(
                NotRun(what=f"the test functions in {listed(files)}", why="unittest runs only TestCase classes")
            )
        # A script may find its tests in any way.
        if not any(map(python.RUNNER_SCRIPT.fullmatch, words := mentions(project.tests.command or ""))):
            starts = {module: discovered_from(module, project) for module in sorted(modules)}
            reached = words.intersection(starts.values()) or {""}
            if missed := [module for module, start in starts.items() if start not in reached and module not in words]:
                found.append(NotRun(what=listed(missed), why="unittest looks only in folders with an __init__.py"))
        return found

    def holds_tests(self, path: str) -> bool:
        return is_unittest_module(path)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        try:
            fields = ("file", "name", "status", "message")
            events = [[str(event[field]) for field in fields] for event in json.loads(raw[0].content)]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise ReportError("wrote a report that cannot be read") from None
        builder = ReportBuilder()
        # A skipped subtest counts only if nothing else is known of its test.
        for file, name, status, message in sorted(events, key=lambda event: event[2] == "partly skipped"):
            path = posixpath.normpath(file)
            test = f"{path}::{name}" if name else path
            if status == "failed" and not name:
                for hidden in self._hidden_by(path, files):
                    builder.add_load_error(hidden, message)
            elif status == "skipped" or (status == "partly skipped" and test not in builder.cases):
                builder.add(test, "skipped")
            elif status != "partly skipped":
                builder.add(test, "passed" if status == "passed" else "failed", message)
        return builder.report()

    def _hidden_by(self, path: str, files: Collection[str]) -> list[str]:
        """A package that does not load takes its test modules with it."""
        folder = path.removesuffix("__init__.py")
        return sorted(each for each in files if each.startswith(folder) and self.holds_tests(each)) or [path]

    def hooks_in(self, text: str) -> list[str]:
        return re.findall(r"(?m)^[ \t]*TEST_RUNNER\b.*", text)

    def plugins(self, project: Project) -> Collection[str]:
        """Return the module of Django's `TEST_RUNNER`, if it is the project's own."""
        lines = "\n".join(line for _, line in project.grep(r"^\s*TEST_RUNNER\b", "*.py"))
        endings = tuple(f"/{name.replace('.', '/')}.py" for name in re.findall(r"""['"]([\w.]+)\.\w+['"]""", lines))
        return [path for path in project.files if f"/{path}".endswith(endings)]
