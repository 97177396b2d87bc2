"""Jest, through a reporter of scarsd's."""

import re

from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations
from scarsd.workspace.runners.javascript import COMMONJS_REPORTER, with_reporter
from scarsd.workspace.runners.javascript_tool import JavaScriptTool

_OPTIONS = f"--bail=0 --watchAll=false --passWithNoTests --reporters=default --reporters={COMMONJS_REPORTER}"
_OURS = r"--(?:no-)?(?:bail|watch|watchAll|watch-all|passWithNoTests|pass-with-no-tests)|-b"
# These ask git, or an earlier run, which tests to leave out.
_ONLY_SOME = r"-[of]|--(?:onlyChanged|onlyFailures|lastCommit)"
_VALUED = r"-[ctw]|--(?:config|env|testEnvironment|maxWorkers|testTimeout|testNamePattern|coverageDirectory)"
_IN_TEST_FOLDER = re.compile(rf"(?:^|/)__tests__/.*{javascript.SCRIPT}$")
_HELPER = re.compile(r"(?i)util|helper|setup|fixture|mock")


class Jest(JavaScriptTool):
    name = "jest"
    program = r"jest(?:\.js)?"
    config_files = ("jest.config.*", "jest.*.config.*", "jest-preset.*", "jest.preset.*")
    loading_keys = (
        r"setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|runner|testSequencer|testResultsProcessor"
        r"|preset|transform|resolver|snapshotResolver|snapshotSerializers|filter"
    )

    def invocations(self, command: str) -> list[Invocation]:
        return super().invocations(command) + invocations(command, "react-scripts|craco", then="test")

    def with_early_exit(self, prepared: str) -> str:
        return prepared.replace("--bail=0", "--bail=1")

    def prepare(self, command: str) -> str:
        found = self.only_invocation(command)
        ours = found.options(flags=f"{_OURS}|{_ONLY_SOME}", valued="--changedSince")
        # Left behind, the count in `--bail 2` would be taken for a filter.
        ours += [word for word in found.options(valued="--bail|-b") if word.text.isdigit()]
        return with_reporter("jest_reporter.cjs", found.rewritten(command, drop=ours, last=_OPTIONS))

    def select(self, command: str, project: Project) -> str | None:
        """Name the files by path. Jest still leaves out those that its settings do."""
        if re.search(r"--(?:testPathPattern|test-path-pattern|shard|rootDir|projects)", command):
            return None
        return self.narrowed(command, _VALUED, "--runTestsByPath {files}")

    def paths(self, project: Project) -> tuple[str, ...]:
        return (*super().paths(project), *javascript.BARE_TESTS, "jest[.-]setup.*", "setupTests.*", "test-setup.*")

    def holds_tests(self, path: str) -> bool:
        in_folder = _IN_TEST_FOLDER.search(path)
        return super().holds_tests(path) or bool(in_folder and not (_HELPER.search(in_folder[0]) or is_data(path)))
