"""What the JavaScript runners have in common: `package.json`, its scripts, and the reporters that scarsd gives them.

A reporter writes one JSON object a line. A result has a `file`, the `names` that lead to it, a `status` and a
`message`. A `group` is a file or a `describe`, which is no test: one that fails by itself is a load error. `printed`
is a file's error output, and `end` comes last.
"""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from importlib import resources

from scarsd.contracts.suite import NotRun, Report, Status
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.runners import builds
from scarsd.workspace.runners.base import TEST_FOLDERS, Project, Raw, ReportError, Runner, is_data
from scarsd.workspace.runners.manifests import json_table, within
from scarsd.workspace.runners.package_scripts import expanded
from scarsd.workspace.runners.packages import Workspace
from scarsd.workspace.runners.report import ReportBuilder, lines_or_events

SCRIPT = r"\.[cm]?[jt]sx?"
_RUN_SCRIPT = re.compile(r"\s*(?:npm|pnpm|yarn)\s+(?:run\s+)?([\w:.-]+)\s*")
_FOLDERS = ("**/test/**", "**/__tests__/**", "**/__mocks__/**", "**/__fixtures__/**")
_NAMES = tuple(f"*.{kind}.{ending}" for kind in ("test", "spec") for ending in ("[jt]s", "[jt]sx", "[cm][jt]s"))
REPORTER = "{junit}.mjs"
COMMONJS_REPORTER = "{junit}.cjs"
BARE_TESTS = ("test.[jt]s", "test.[cm][jt]s")
IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*(['"]\.[^'"]*['"])""")
_COPIED = "node_modules has a copy of it, which no change reaches. Depend on it with `link:`, or as a workspace"
_STATUSES: dict[str, Status] = {"passed": "passed", "skipped": "skipped"}


class JavaScript(Runner):
    signs = {"not installed": "could not determine executable|canceled due to missing packages"}

    def after_builds(self, command: str, project: Project) -> str:
        return builds.before(command, Workspace(project, package_folder(project) or "").to_build(command))

    def to_shell(self, command: str, project: Project) -> str:
        first, tests = builds.split_command(command)
        return builds.around(self.prepare(self.expand(tests, project)), first, project)

    def expand(self, command: str, project: Project) -> str:
        """Spell out the package scripts that a command calls, as this commit has them."""
        # On a dumb terminal, Node's readline ignores the arrow keys and others that tests of a prompt send.
        return ("" if "TERM" in project.tests.env else "export TERM=xterm\n") + expanded(command, project)

    def not_run(self, project: Project) -> Sequence[NotRun]:
        workspace = Workspace(project, "")
        found = [NotRun(what=f"the code in {folder}/", why=_COPIED) for folder in workspace.installed_as_copies()]
        own = workspace.root.scripts.get("test", "").strip()
        if own not in (project.tests.command or "") and not self.is_started_by(own, project):
            found.append(NotRun(what=f"the package's test script, `{own}`", why="the test command does not start it"))
        return found

    def is_started_by(self, script: str, project: Project) -> bool:
        return self.is_run_by(expanded(script, project), project)

    def unreported(self, project: Project, report: Report) -> Sequence[NotRun]:
        """List the members of a workspace that have tests of their own, and no result."""
        reported = {test.partition("::")[0] for test in (*report.cases, *report.load_errors)}
        tests = list(filter(matcher(project.tests.paths or ()), project.files))
        return [
            NotRun(what=f"the tests of {member.folder}", why="the test command reports none of them")
            for member in Workspace(project, package_folder(project) or "").members
            if "test" in member.scripts and any(map(member.holds, tests)) and not any(map(member.holds, reported))
        ]

    def paths(self, project: Project) -> tuple[str, ...]:
        return (*TEST_FOLDERS, *_FOLDERS, *_NAMES, "*.snap", "*.snapshot")

    def holds_tests(self, path: str) -> bool:
        return bool(re.search(rf"\.(?:test|spec){SCRIPT}$", path)) and not is_data(path)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        content, failed_builds = builds.split_report(raw[0].content)
        events = [event for event in lines_or_events(content) if isinstance(event, dict)]
        if not (events and events.pop().get("end")):
            raise ReportError("ended before it had finished its report")
        builder, printed = ReportBuilder(), defaultdict[str, list[str]](list)
        for build, output in failed_builds.items():
            builder.add_load_error(build, output.strip() or "It failed, and printed nothing.")
        for event in events:
            path, names = posixpath.normpath(str(event.get("file"))), event.get("names")
            status, message = _STATUSES.get(str(event.get("status")), "failed"), str(event.get("message", ""))
            if not isinstance(names, list):
                printed[path].append(str(event.get("printed", "")).rstrip("\n"))
            elif not event.get("group"):
                builder.add(f"{path}::{' > '.join(map(str, names))}", status, message)
            elif status == "failed":
                builder.add_load_error(path, "\n".join([*([] if names else printed[path]), message]))
        return builder.report()

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) == "package.json"

    def settings_in(self, path: str, text: str | None) -> object:
        """Return the top package's `test` script, from which the command is detected."""
        scripts = within(json_table(text or ""), "scripts") if path == "package.json" else {}
        return [scripts.get(name) for name in ("pretest", "test", "posttest")]

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return "node_modules" in path.split("/")


def spelled_out(command: str, project: Project) -> str | None:
    """Return what a command such as `npm test` runs."""
    run = _RUN_SCRIPT.fullmatch(command)
    return script(project, "", run[1]) if run else None


def script(project: Project, folder: str, name: str) -> str | None:
    """Return a package's script, after its `pre` hook, as a command to run from the top of the repository."""
    scripts = within(json_table(project.text(posixpath.join(folder, "package.json"))), "scripts")
    if not isinstance(body := scripts.get(name), str):
        return None
    return in_package(folder, f"npm run pre{name} && {body}" if f"pre{name}" in scripts else body)


def in_package(folder: str, command: str) -> str:
    """Make a command run in a package's folder with its programs on PATH, as npm would have them."""
    if not folder:
        return f'PATH="$PWD/node_modules/.bin:$PATH"; {command}'
    return f'cd {shlex.quote(folder)} && PATH="$PWD/node_modules/.bin:$OLDPWD/node_modules/.bin:$PATH" && {command}'


def package_folder(project: Project) -> str | None:
    """Return the top folder if it is a package, or else the folder of the repository's only package."""
    folders = project.folders_with("package.json")
    return folders[0] if folders and (len(folders) == 1 or not folders[0]) else None


def modules(project: Project, settings_file: str, names: Iterable[str]) -> set[str]:
    """Return the project's files that a settings file means by these names."""
    stems = (posixpath.normpath(posixpath.join(posixpath.dirname(settings_file), name.lstrip("/"))) for name in names)
    endings = ("", ".ts", ".js", ".mts", ".mjs", ".cjs", ".tsx")
    paths = {each + ending for stem in stems for each in (stem, stem.removesuffix(".js")) for ending in endings}
    return paths & project.files


def with_reporter(name: str, command: str) -> str:
    """Return the command, after one that puts a script of this package at `REPORTER` or `COMMONJS_REPORTER`."""
    place = COMMONJS_REPORTER if name.endswith(".cjs") else REPORTER
    return f"printf %s {shlex.quote((resources.files(__package__) / name).read_text())} > {place}\n{command}"
