"""Vitest, through a reporter of scarsd's."""

import posixpath
import re
from collections.abc import Collection

from scarsd.contracts.base import SetupError
from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations, simple_commands, values
from scarsd.workspace.runners.javascript import REPORTER, with_reporter
from scarsd.workspace.runners.manifests import dependencies

_OPTIONS = f"--run --bail=0 --reporter=default --reporter={REPORTER}"
_FOLDER = r"\bcd\s+|\s(?:--root|-r)[= ]"
_VALUED = r"-[ct]|--(?:config|project|dir|environment|pool|mode|reporter|outputFile\S*|bail|exclude|\w+Timeout|retry)"
_CONFIG = re.compile(r"vitest\.(?:[\w-]+\.)?(?:config|workspace|projects)(?:\.[\w-]+)*\.(?:[cm]?[jt]s|json)")
_VITE_CONFIG = re.compile(r"vite\.config\.[cm]?[jt]s")
_SETUP = re.compile(r"\b(?:setupFiles|globalSetup|reporters|runner|environment)\s*:\s*(\[[^\]]*|.*)")
_PIECE = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|\w+|\S""")


def _invocations(command: str) -> list[Invocation]:
    return invocations(command, r"vitest(?:\.mjs)?")


class Vitest(javascript.JavaScript):
    name = "vitest"

    def detect(self, project: Project) -> str | None:
        if (folder := javascript.package_folder(project)) is None:
            return None
        if (script := javascript.script(project, folder, "test")) and len(_invocations(script)) == 1:
            return script
        if invocations(script or "", "jest|_?mocha|ava|tape") or invocations(script or "", "node|tsx", then="--test"):
            return None  # Vitest is kept for something else, such as benchmarks.
        manifest = posixpath.join(folder, "package.json")
        uses_it = "vitest" in dependencies(manifest, project.text(manifest))
        return javascript.in_package(folder, "vitest run") if uses_it else None

    def is_run_by(self, command: str, project: Project) -> bool:
        return bool(_invocations(command))

    def prepare(self, command: str) -> str:
        if len(found := _invocations(command)) != 1:
            raise SetupError(
                f"The test command `{command}` must start vitest itself, once. For several packages, use its "
                "`projects`, or have each write JUnit XML and set tests.reports."
            )
        # Vitest refuses an option that is given twice.
        ours = found[0].options(
            flags=r"--run|--(?:no-)?watch|-w|watch|dev", valued=r"--(?:bail|reporter|outputFile\S*)"
        )
        return with_reporter("vitest_reporter.mjs", found[0].rewritten(command, drop=ours, last=_OPTIONS))

    def with_early_exit(self, prepared: str) -> str:
        return prepared.replace("--bail=0", "--bail=1")

    def paths(self, project: Project) -> tuple[str, ...]:
        return (*super().paths(project), "vitest[.-]setup.*", "setupTests.*", "test-setup.*")

    def select(self, command: str, project: Project) -> str | None:
        """Pass the files as filters, so that they run as in the whole suite, unless the command has other filters."""
        if len(found := _invocations(command)) != 1 or values(_FOLDER, command):
            return None
        known = found[0].options(flags=r"-.*|run|watch|dev", valued=_VALUED)
        if set(found[0].arguments) - set(known) or simple_commands(command)[-1][-1].start < found[0].head.start:
            return None
        # Right after the subcommand, where no option can take the first file for its value.
        rest = [word for word in found[0].arguments[:1] if word.text in ("run", "watch", "dev")]
        return found[0].rewritten(command, drop=rest, first="run {files}")

    def may_configure(self, path: str) -> bool:
        return _is_config(path) or super().may_configure(path)

    def settings_in(self, path: str, text: str | None) -> object:
        if not _is_config(path):
            return super().settings_in(path, text)
        pieces = [piece for piece in _PIECE.findall(text or "") if not piece.startswith(("//", "/*"))]
        return _test_sections(pieces) if _VITE_CONFIG.fullmatch(posixpath.basename(path)) else pieces

    def plugins(self, project: Project) -> Collection[str]:
        """List the setup files, and the modules from which Vitest's own settings are put together."""
        found = set()
        for path in (path for path in project.files if "vite" in path and _is_config(path) and not is_data(path)):
            text = project.text(path)
            imports = javascript.IMPORT.findall(text) if _CONFIG.fullmatch(posixpath.basename(path)) else []
            names = re.findall(r"""['"`]([\w./@-]+)['"`]""", " ".join([*_SETUP.findall(text), *imports]))
            found |= javascript.modules(project, path, names)
        return {path for path in found if not (_is_config(path) or path.endswith("package.json"))}


def _is_config(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_CONFIG.fullmatch(name) or _VITE_CONFIG.fullmatch(name))


def _test_sections(pieces: list[str]) -> list[str]:
    """Return each `test: {...}` of Vite's settings, or all of them if that section is put together elsewhere."""
    found, depth = [], 0
    for index, piece in enumerate(pieces):
        if depth:
            found.append(piece)
            depth += (piece == "{") - (piece == "}")
            if depth == 1 and piece == "}":
                depth = 0
        elif piece.strip("\"'") == "test" and pieces[index - 1] in ("{", ","):
            following = pieces[index + 1 : index + 3]
            if following == [":", "{"]:
                depth = 1
            elif following[1:] != ["/"]:  # A bundler's rule has a `test` too, which is a regular expression.
                return pieces
    return pieces if "..." in "".join(found) else found
