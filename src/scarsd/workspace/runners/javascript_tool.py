"""What Jest, Mocha and AVA have in common: each is a package's program, with a settings file or a key of its own."""

import json
import posixpath
import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from scarsd.contracts.base import SetupError
from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations, simple_commands, values
from scarsd.workspace.runners.manifests import dependencies, json_table, within

# These take a runner's name as an argument, as in `eslint --env mocha`.
_NOT_LAUNCHERS = frozenset({"eslint", "standard", "xo", "tsc", "rm", "rimraf", "mkdir"})
# A key's value: a list or a table, or else the rest of its line with the items of a YAML list below it.
_VALUE = r"""['"]?\s*:[ \t]*(\[[^\]]*|\{[^}]*|.*(?:\n\s*-.*)*)"""


class JavaScriptTool(javascript.JavaScript):
    program: str
    """A pattern for the program's name."""
    config_files: tuple[str, ...]
    """Globs for the names of its settings files."""
    loading_keys: str
    """A pattern for the keys in its settings that name code for it to load."""

    def invocations(self, command: str) -> list[Invocation]:
        others = [words for words in simple_commands(command) if words[0].text in _NOT_LAUNCHERS]
        return [each for each in invocations(command, self.program) if not any(each.head in words for words in others)]

    def only_invocation(self, command: str) -> Invocation:
        if len(found := self.invocations(command)) != 1 or "{junit}" in command:
            raise SetupError(
                f"The test command `{command}` must start {self.name} itself, once, and leave the report to scarsd. "
                'For one that writes JUnit XML, set tests.runner = "junit".'
            )
        return found[0]

    def detect(self, project: Project) -> str | None:
        """Take the test script. Only a package that has none is judged by its dependencies."""
        if (folder := javascript.package_folder(project)) is None:
            return None
        script = javascript.script(project, folder, "test")
        if script and "no test specified" not in script:
            return script if len(self.invocations(script)) == 1 else None
        manifest = posixpath.join(folder, "package.json")
        uses_it = self.name in dependencies(manifest, project.text(manifest))
        return javascript.in_package(folder, self.name) if uses_it else None

    def is_run_by(self, command: str, project: Project) -> bool:
        return "{junit}" not in command and bool(self.invocations(command))

    def narrowed(self, command: str, valued: str, files: str) -> str | None:
        """Put `files` before the arguments, unless one of them is a filter. `valued` options take the next word."""
        found = self.only_invocation(command)
        has_filters = set(found.arguments) - set(found.options(flags="-.*", valued=valued))
        if has_filters or values(r"\bcd\s+", command):
            return None
        return found.rewritten(command, first=files)

    def may_configure(self, path: str) -> bool:
        return self._is_config(path) or super().may_configure(path)

    def settings_in(self, path: str, text: str | None) -> object:
        if self._is_config(path):
            return text
        return super().settings_in(path, text), json_table(text or "").get(self.name)

    def plugins(self, project: Project) -> Collection[str]:
        """List the code that the settings have the runner load, and the modules from which they are put together."""
        found: set[str] = set()
        for path in (path for path in project.files if self.may_configure(path) and not is_data(path)):
            text = project.text(path)
            if not self._is_config(path):
                text = json.dumps(within(json_table(text), self.name), indent=0)
            named = re.findall(rf"\b(?:{self.loading_keys}){_VALUE}", text) + javascript.IMPORT.findall(text)
            names = re.findall(r"[\w./@-]+", " ".join(named).replace("<rootDir>", "."))
            found |= javascript.modules(project, path, names)
        return {path for path in found if re.search(f"{javascript.SCRIPT}$", path) and not self._is_config(path)}

    def _is_config(self, path: str) -> bool:
        return any(fnmatchcase(posixpath.basename(path), glob) for glob in self.config_files)
