"""Mocha, through a module of scarsd's that it requires.

No files are selected, since they all share one process, with its root hooks and global variables.
"""

import re

from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.javascript import COMMONJS_REPORTER, with_reporter
from scarsd.workspace.runners.javascript_tool import JavaScriptTool

# The workers of a parallel run would stop at a file that does not load.
_OPTIONS = f"--no-watch --no-parallel --require {COMMONJS_REPORTER}"
_TEST = re.compile(rf"(?:^|/)(?:(?:tests?|spec)/.*|test){javascript.SCRIPT}$")
_GIVEN_NAME = re.compile(rf"(?i)(?<![\w.*-])(?:\*[._-]?(?:test|spec|mocha)s?|tests){javascript.SCRIPT}\b")


class Mocha(JavaScriptTool):
    name = "mocha"
    program = r"(?:_|ts-)?mocha(?:\.js)?"
    config_files: tuple[str, ...] = (".mocharc", ".mocharc.*", "mocha.opts")
    loading_keys = "require|file|import|loader|reporter|ui"

    def prepare(self, command: str) -> str:
        found = self.only_invocation(command)
        ours = found.options(flags=r"--(?:no-)?(?:watch|parallel)|-[wp]")
        return with_reporter("mocha_reporter.cjs", found.rewritten(command, drop=ours, last=_OPTIONS))

    def paths(self, project: Project) -> tuple[str, ...]:
        """Take in the names that the project gives Mocha, as in `lib/**/*-test.js`."""
        settings = (project.text(path) for path in sorted(project.files) if "/" not in path and self._is_config(path))
        given = " ".join([project.tests.command or self.detect(project) or "", *settings])
        usual = (*super().paths(project), *javascript.BARE_TESTS, "/spec/**/*.[jt]s", "/spec/**/*.[cm][jt]s")
        return tuple(dict.fromkeys((*usual, *_GIVEN_NAME.findall(given))))

    def holds_tests(self, path: str) -> bool:
        return super().holds_tests(path) or (bool(_TEST.search(path)) and not is_data(path))
