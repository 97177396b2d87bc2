"""Node's built-in runner, `node --test`, through a reporter of scarsd's."""

import posixpath
import re

from scarsd.contracts.base import SetupError
from scarsd.workspace.runners import javascript
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import Invocation, invocations
from scarsd.workspace.runners.javascript import COMMONJS_REPORTER, REPORTER, with_reporter

_REPORTERS = (
    f"--require={COMMONJS_REPORTER} --test-reporter=spec --test-reporter-destination=stdout "
    f"--test-reporter={REPORTER} --test-reporter-destination={{junit}}"
)
_TEST_NAME = re.compile(rf"(?:test|test-.*|.*[._-]test){javascript.SCRIPT}")
_IN_TEST_FOLDER = re.compile(rf"(?:^|/)test/.*{javascript.SCRIPT}$")


def _invocations(command: str) -> list[Invocation]:
    return [each for each in invocations(command, "node|tsx") if "--test" in each.texts]


class NodeTest(javascript.JavaScript):
    name = "node"

    def detect(self, project: Project) -> str | None:
        folder = javascript.package_folder(project)
        if folder is not None and (script := javascript.script(project, folder, "test")):
            if len(_invocations(script)) == 1:
                return script
            if "no test specified" not in script:
                return None
        if not any(map(self.holds_tests, project.files)):
            return None
        return "node --test" if project.grep("""['"]node:test['"]""", "*js", "*ts") else None

    def is_run_by(self, command: str, project: Project) -> bool:
        return bool(_invocations(command))

    def prepare(self, command: str) -> str:
        if len(found := _invocations(command)) != 1:
            raise SetupError(f"The test command `{command}` must start `node --test` itself, once. Give it all paths.")
        ours = found[0].options(flags="--watch", valued="--test-reporter(?:-destination)?")
        command = found[0].rewritten(command, drop=ours, first=_REPORTERS)
        return with_reporter("node_reporter.mjs", with_reporter("node_marker.cjs", command))

    def paths(self, project: Project) -> tuple[str, ...]:
        names = (f"{stem}.{end}" for stem in ("test", "test-*", "*[_-]test") for end in ("[jt]s", "[cm][jt]s"))
        return (*super().paths(project), *names)

    def holds_tests(self, path: str) -> bool:
        is_named = _TEST_NAME.fullmatch(posixpath.basename(path)) or _IN_TEST_FOLDER.search(path)
        return super().holds_tests(path) or (bool(is_named) and not is_data(path))

    def may_configure(self, path: str) -> bool:
        return path == "node.config.json" or super().may_configure(path)

    def settings_in(self, path: str, text: str | None) -> object:
        return text if path == "node.config.json" else super().settings_in(path, text)
