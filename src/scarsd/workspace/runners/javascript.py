"""What the JavaScript runners have in common: `package.json`, its scripts, and where tests are kept."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from scarsd.contracts.suite import Report
from scarsd.workspace.runners.base import TEST_FOLDERS, Project, Raw, Runner, is_data
from scarsd.workspace.runners.javascript_report import read_javascript
from scarsd.workspace.runners.manifests import json_table, within

SCRIPT = r"\.[cm]?[jt]sx?"
_RUN_SCRIPT = re.compile(r"\s*(?:npm|pnpm|yarn)\s+(?:run\s+)?([\w:.-]+)\s*")
_FOLDERS = ("**/test/**", "**/__tests__/**", "**/__mocks__/**", "**/__fixtures__/**")
_NAMES = tuple(f"*.{kind}.{ending}" for kind in ("test", "spec") for ending in ("[jt]s", "[jt]sx", "[cm][jt]s"))


class JavaScript(Runner):
    signs = {"not installed": "could not determine executable|canceled due to missing packages"}

    def paths(self, project: Project) -> tuple[str, ...]:
        return (*TEST_FOLDERS, *_FOLDERS, *_NAMES, "*.snap", "*.snapshot")

    def holds_tests(self, path: str) -> bool:
        return bool(re.search(rf"\.(?:test|spec){SCRIPT}$", path)) and not is_data(path)

    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        return read_javascript(raw[0].content)

    def may_configure(self, path: str) -> bool:
        return posixpath.basename(path) == "package.json"

    def settings_in(self, path: str, text: str | None) -> object:
        """The top package's `test` script, from which the command is detected."""
        scripts = within(json_table(text or ""), "scripts") if path == "package.json" else {}
        return [scripts.get(name) for name in ("pretest", "test", "posttest")]

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        return "node_modules" in path.split("/")


def spelled_out(command: str, project: Project) -> str | None:
    """What a command such as `npm test` runs."""
    run = _RUN_SCRIPT.fullmatch(command)
    return script(project, "", run[1]) if run else None


def script(project: Project, folder: str, name: str) -> str | None:
    """A package's script, after its `pre` hook, as a command to run from the top of the repository."""
    scripts = within(json_table(project.text(posixpath.join(folder, "package.json"))), "scripts")
    if not isinstance(body := scripts.get(name), str):
        return None
    return in_package(folder, f"npm run pre{name} && {body}" if f"pre{name}" in scripts else body)


def in_package(folder: str, command: str) -> str:
    """With the package's programs on PATH, as npm would have them."""
    if not folder:
        return f'PATH="$PWD/node_modules/.bin:$PATH"; {command}'
    return f'cd {shlex.quote(folder)} && PATH="$PWD/node_modules/.bin:$OLDPWD/node_modules/.bin:$PATH" && {command}'


def package_folder(project: Project) -> str | None:
    """The top, or else the repository's only package."""
    folders = project.folders_with("package.json")
    return folders[0] if folders and (len(folders) == 1 or not folders[0]) else None
