"""AVA, which a script of scarsd's starts and listens to."""

import posixpath
import re

from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.javascript import REPORTER, with_reporter
from scarsd.workspace.runners.javascript_tool import JavaScriptTool

_VALUED = r"-[cmT]|--(?:concurrency|config|match|timeout|node-arguments)"
_NPX = re.compile(r"\bnpx\s+(?:-\S+\s+)*$")
_NODE = re.compile(r"\b(?:node|tsx)\s[^;&|()\n]*$")
_TEST = re.compile(rf"(?:^|/)(?:(?:tests?|__tests__)/.*|test|test-[^/]*){javascript.SCRIPT}$")
_HELPER = re.compile(r"(?:^|/)(?:helpers?|fixtures?|_(?!_tests__)[^/]*)/")


class Ava(JavaScriptTool):
    name = "ava"
    program = "ava"
    config_files = ("ava.config.*",)
    loading_keys = "require|nodeArguments"

    def prepare(self, command: str) -> str:
        found = self.only_invocation(command)
        ours = found.options(flags=r"--(?:no-)?(?:fail-fast|watch)|-w")
        rewritten = found.rewritten(command, drop=ours, first="--no-fail-fast --no-watch")
        before, after = _NPX.sub("", rewritten[: found.head.start]), rewritten[found.head.end :]
        return with_reporter("ava_reporter.mjs", f"{before}{'' if _NODE.search(before) else 'node '}{REPORTER}{after}")

    def select(self, command: str, project: Project) -> str | None:
        """Pass the files as filters, which AVA applies to those that its settings name."""
        return self.narrowed(command, _VALUED, "{files}")

    def paths(self, project: Project) -> tuple[str, ...]:
        # Beside each snapshot is a copy for people to read, such as `test.js.md`.
        readable = (f"{stem}.{ending}.md" for stem in ("test", "*.test", "*.spec") for ending in ("[jt]s", "[cm][jt]s"))
        return (*super().paths(project), *javascript.BARE_TESTS, "test-*.[jt]s", "test-*.[cm][jt]s", *readable)

    def holds_tests(self, path: str) -> bool:
        is_helper = posixpath.basename(path).startswith("_") or _HELPER.search(path) or is_data(path)
        return not is_helper and (super().holds_tests(path) or bool(_TEST.search(path)))
