"""Package scripts that start a runner by way of other scripts, or several times, as in each package of a workspace."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scarsd.contracts.suite import Report
from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, Raw, ReportError, Runner
from scarsd.workspace.runners.command_line import mentions
from scarsd.workspace.runners.manifests import json_table, within
from scarsd.workspace.runners.package_scripts import expanded, steps
from scarsd.workspace.runners.packages import Workspace
from scarsd.workspace.runners.report import merge_reports
from scarsd.workspace.runners.scripts import scripts_run

_EVERY_MEMBER = "npm test --workspaces --if-present"
# No runner's report holds a NUL.
_HEADING = re.compile(rb"\0(\w+)\n")


@dataclass(frozen=True)
class _Start:
    """Where a command starts a runner."""

    runner: Runner
    span: slice


class Npm(javascript.JavaScript):
    """Each of the `known` runners that the scripts start writes a report of its own, and these are joined."""

    name = "npm"

    def __init__(self, known: Sequence[Runner]) -> None:
        self.known = known
        self.option_variables = tuple(name for runner in known for name in runner.option_variables)

    def detect(self, project: Project) -> str | None:
        if (folder := javascript.package_folder(project)) is None:
            return None
        command = javascript.script(project, folder, "test")
        if not (command and self.is_started_by(command, project)):
            command = self._for_every_member(project, folder)
        return command if command and self.is_run_by(command, project) else None

    def _for_every_member(self, project: Project, folder: str) -> str | None:
        """Return a command for the members' own scripts, unless a runner at the top would find more tests."""
        tested = [member for member in Workspace(project, folder).members if "test" in member.scripts]
        for runner in self.known if tested else ():
            tests = filter(runner.holds_tests, project.files)
            if any(not any(each.holds(path) for each in tested) for path in tests) and runner.detect(project):
                return None
        return javascript.in_package(folder, _EVERY_MEMBER) if tested else None

    def is_run_by(self, command: str, project: Project) -> bool:
        in_sight, in_all = (len(self._starts(each, project)) for each in (command, expanded(command, project)))
        return "{junit}" not in command and in_all > 0 and (in_sight, in_all) != (1, 1)

    def prepare(self, command: str) -> str:
        return command  # Only a commit's scripts say which runners there are, so `expand` prepares them.

    def expand(self, command: str, project: Project) -> str:
        """Have every runner go on after another's failure. If one writes no report, the command has none."""
        command = super().expand(command, project)
        parts, joins, copied = [], [], 0
        for number, start in enumerate(self._starts(command, project)):
            report = f"{{junit}}-{number}"
            prepared = start.runner.prepare(command[start.span]).replace("{junit}", report)
            parts += [command[copied : start.span.start], f"{{ ( {prepared}\n) || echo $? > {{junit}}-status; }}"]
            joins.append(f"printf '\\0%s\\n' {start.runner.name} && cat {report}")
            copied = start.span.stop
        lines = (
            f"( {''.join(parts)}{command[copied:]}\n) || echo $? > {{junit}}-status",
            f"( {' && '.join(joins) or 'false'} ) > {{junit}} 2> /dev/null || rm {{junit}}",
            'exit "$(cat {junit}-status 2> /dev/null || echo 0)"',
        )
        return "\n".join(lines)

    def _starts(self, command: str, project: Project) -> list[_Start]:
        found = []
        for words in steps(command):
            span = slice(words[0].start, words[-1].end)
            if runner := next((each for each in self.known if each.is_run_by(command[span], project)), None):
                found.append(_Start(runner, span))
        return found

    def _started(self, project: Project) -> list[tuple[Runner, str]]:
        """List each runner that the project's command starts, with its part of the command."""
        command = expanded(project.tests.command or self.detect(project) or "", project)
        return [(start.runner, command[start.span]) for start in self._starts(command, project)]

    def is_started_by(self, script: str, project: Project) -> bool:
        return bool(self._starts(expanded(script, project), project))

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        runners = {runner.name.encode(): runner for runner in self.known}
        before, *pieces = _HEADING.split(raw[0].content)
        if before or not pieces or not runners.keys() >= set(pieces[::2]):
            raise ReportError("wrote over the report of its runners")
        parts = zip(pieces[::2], pieces[1::2], strict=True)
        return merge_reports(runners[name].read([Raw(content)], files, rules) for name, content in parts)

    def paths(self, project: Project) -> tuple[str, ...]:
        runners = dict.fromkeys(runner for runner, _ in self._started(project))
        return tuple(dict.fromkeys(glob for runner in runners for glob in runner.paths(project)))

    def holds_tests(self, path: str) -> bool:
        return any(runner.holds_tests(path) for runner in self.known)

    def may_configure(self, path: str) -> bool:
        return any(runner.may_configure(path) for runner in self.known)

    def settings_in(self, path: str, text: str | None) -> object:
        """Return every runner's settings, and any package's test scripts with the scripts that they name."""
        scripts = within(json_table(text or ""), "scripts") if posixpath.basename(path) == "package.json" else {}
        own = [runner.settings_in(path, text) for runner in self.known if runner.may_configure(path)]
        return scripts_run(scripts, {name for name in scripts if name.startswith("test")}), own

    def plugins(self, project: Project) -> Collection[str]:
        """List the runners' own plugins, and the files that the scripts give them, as with `--require`."""
        started = self._started(project)
        names = {name for _, command in started for name in mentions(command)}
        folders = project.folders_with("package.json")
        named = {posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names}
        runners = {runner for runner, _ in started}
        return (named & project.files).union(*(runner.plugins(project) for runner in runners))
