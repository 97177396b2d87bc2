"""Tape, through a module of scarsd's that it requires. As with Mocha, all files share a process and always run."""

from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.javascript import COMMONJS_REPORTER, with_reporter
from scarsd.workspace.runners.mocha import Mocha


class Tape(Mocha):
    """Its tests are named and kept as Mocha's are."""

    name = "tape"
    program = "tape"
    config_files = ()

    def detect(self, project: Project) -> str | None:
        """Take only a test script. Tape has no files that it runs by default."""
        command = super().detect(project)
        return command if command and self.only_invocation(command).arguments else None

    def prepare(self, command: str) -> str:
        found = self.only_invocation(command)
        return with_reporter("tape_reporter.cjs", found.rewritten(command, first=f"--require {COMMONJS_REPORTER}"))
