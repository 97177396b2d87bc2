"""What scarsd needs to know about a test runner."""

import json
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from scarsd.contracts.decoding import decode
from scarsd.contracts.settings import Tests
from scarsd.contracts.suite import NotRun, Report
from scarsd.workspace.git.program import run_git
from scarsd.workspace.git.repository import Repository

TEST_FOLDERS = ("**/tests/**", "/test/**", "**/testdata/**", "**/test_data/**", "**/__snapshots__/**")
_DATA_FOLDERS = frozenset({"data", "testdata", "test_data", "fixtures", "snapshots", "__snapshots__"})
_ORIGIN = b"#origin "
Trouble = Literal["not installed", "no dependencies", "stopped early"]


class ReportError(Exception):
    """What the runner wrote cannot be read. The message completes "The test command ..."."""


@dataclass(frozen=True)
class Raw:
    """One thing that a run wrote. `origin` is its path in the checkout, if `tests.reports` found it there."""

    content: bytes
    origin: str = ""

    def stored(self) -> bytes:
        """Return the content with its origin as a first line, since that is needed to read it again."""
        return (b"%b%b\n" % (_ORIGIN, json.dumps(self.origin).encode()) if self.origin else b"") + self.content

    @classmethod
    def restored(cls, stored: bytes) -> "Raw":
        if not stored.startswith(_ORIGIN):
            return cls(stored)
        line, _, content = stored.partition(b"\n")
        try:
            return cls(content, str(json.loads(line.removeprefix(_ORIGIN))))
        except ValueError:
            raise ReportError("wrote a report that starts with a line of scarsd's") from None


@dataclass(frozen=True)
class Project:
    """The files of one commit, for working out how it is tested. None of its code is run.

    For a suite in a subfolder, use `of`. Then `commit` is that folder's tree, and all paths start at the folder.
    """

    repo: Repository
    commit: str
    tests: Tests
    path: str = ""
    hidden: frozenset[str] = frozenset()
    """Files to overlook, because they belong to another project."""

    @classmethod
    def of(
        cls, repo: Repository, commit: str, tests: Tests, path: str = "", hidden: frozenset[str] = frozenset()
    ) -> "Project":
        """Return the project in `tests.folder`. It has no files if the commit has no such folder."""
        return cls(repo, repo.subtree(commit, tests.folder) if tests.folder else commit, tests, path, hidden)

    @property
    def root(self) -> Path:
        """The project's folder in the user's checkout."""
        return self.repo.root / self.tests.folder

    @property
    def folders_up(self) -> list[str]:
        """The ways from the project's folder to itself and to each one above it: "", "../" and so on."""
        return ["../" * depth for depth in range(len(Path(self.tests.folder).parts) + 1)]

    @cached_property
    def files(self) -> frozenset[str]:
        return frozenset(self.repo.files(self.commit)) - self.hidden

    def text(self, path: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        content = self.repo.read(self.commit, path) if path in self.files else None
        return decode(content or b"").text

    def folders_with(self, name: str) -> list[str]:
        """Return the folders that have a file of this name, outermost first. The top is ""."""
        paths = (path for path in self.files if posixpath.basename(path) == name and not is_data(path))
        return sorted(map(posixpath.dirname, paths), key=lambda folder: (len(folder), folder))

    def grep(self, pattern: str, *globs: str) -> list[tuple[str, str]]:
        """Return each path and line that matches an extended regular expression, through one git process."""
        options = ("--no-color", "--no-line-number", "--no-column", "--full-name", "--text", "-z", "-E")
        command = ("grep", *options, "-e", pattern, self.commit, "--", *globs)
        found = run_git(self.repo.root, command, env={"GIT_LITERAL_PATHSPECS": "0"}, accept=(0, 1))
        lines = re.findall(r"[^:]*:([^\0]*)\0(.*)\n", found.stdout.decode(errors="replace"))
        return [(path, line) for path, line in lines if path not in self.hidden]


class Runner(ABC):
    """To add one, subclass this and list it in `RUNNERS`. The defaults suit a runner of which nothing is known."""

    name: str
    fixtures: tuple[str, ...] = ()
    """Globs for files that belong to the tests wherever they are, and whatever `tests.paths` says."""
    manifests: tuple[str, ...] = ()
    """Names of files that hold dependencies too, so that only what `settings_in` finds in them counts as settings."""
    option_variables: tuple[str, ...] = ()
    """Environment variables from which the runner takes more options."""
    hook_suffixes: tuple[str, ...] = ()
    """The endings of the files that `hooks_in` reads."""
    no_tests_statuses: tuple[int, ...] = ()
    """The exit statuses, besides 0, that only say that there are no tests."""
    signs: Mapping[Trouble, str] = {}
    """Patterns in a run's output that explain why the base commit's tests cannot be used."""

    def detect(self, project: Project) -> str | None:
        """Return a command for the whole suite, if the project uses this runner."""
        return None

    def after_builds(self, command: str, project: Project) -> str:
        """Return a detected command, after those that build what its tests need and a clean checkout lacks."""
        return command

    @abstractmethod
    def is_run_by(self, command: str, project: Project) -> bool:
        """Return whether a command that the user wrote starts this runner."""

    @abstractmethod
    def prepare(self, command: str) -> str:
        """Rewrite a command to go on past failures and write to `{junit}`, or raise SetupError if it cannot."""

    def to_shell(self, command: str, project: Project) -> str:
        """Return the script that one run of a test command executes. It may depend on the commit's files."""
        return self.prepare(command)

    def with_early_exit(self, prepared: str) -> str:
        """Make what `prepare` gave stop at the first failure, if this runner can."""
        return prepared

    def without_early_exit(self, script: str) -> str:
        """Remove from a script the options that would stop this runner at the first failure."""
        return script

    @abstractmethod
    def paths(self, project: Project) -> tuple[str, ...]:
        """Return the default of `tests.paths`."""

    def select(self, command: str, project: Project) -> str | None:
        """Return a command that runs only `{files}`, if it is sure to treat them as `command` does."""
        return None

    def arguments(self, files: Sequence[str]) -> list[str]:
        """Return what `{files}` stands for."""
        return [f"./{path}" if path[0] in "-@" else path for path in files]

    def build(self, command: str) -> str | None:
        """Return a command that fills `{cache}` and runs none of the project's code, so later runs can trust it."""
        return None

    def not_run(self, project: Project) -> Sequence[NotRun]:
        """List what the project tests or builds and `project.tests.command` leaves out, for the result to name."""
        return ()

    def unreported(self, project: Project, report: Report) -> Sequence[NotRun]:
        """Like `not_run`, for what only the report of a whole run can show."""
        return ()

    def context(self, project: Project) -> bytes | None:
        """Return what `read` needs and the runner does not report. It is stored as the first of a run's `raw`."""
        return None

    @abstractmethod
    def holds_tests(self, path: str) -> bool:
        """Return whether a test file is run by itself, as opposed to data or code that other tests use."""

    @abstractmethod
    def read(self, raw: Sequence[Raw], files: Collection[str], rules: int) -> Report:
        """Parse reports, with no other input. In `raw` the checkout's path is `.`.

        Files that the result does not name must not affect it. `verify` reads old reports again, so a change in how
        they are read keeps its old branch under `rules < N`.
        """

    def settings_in(self, path: str, text: str | None) -> object:
        """Return the part of a file that configures this runner, to compare. `text` is None if it is absent."""
        return None

    def may_configure(self, path: str) -> bool:
        """Return whether `settings_in` can find anything in this file, which saves reading all the others."""
        return False

    def hooks_in(self, text: str) -> list[str]:
        """Return the code in a source file that the runner calls, and that can turn a failure into a pass."""
        return []

    def plugins(self, project: Project) -> Collection[str]:
        """Return the project's files that the runner's settings have it load."""
        return ()

    def companions(self, project: Project) -> Collection[str]:
        """List the programs that can fail a run though the command does not name them. Their settings count too."""
        return ()

    def is_shadowed_by(self, path: str, added: bool, folders: Collection[str]) -> bool:
        """Return whether a file is loaded in place of the runner, or before it. The command mentions `folders`."""
        return False


def is_data(path: str) -> bool:
    """Return whether a file is a sample for tests to read, however much it looks like a test or like settings."""
    folders = path.split("/")[:-1]
    first = next((index for index, folder in enumerate(folders) if "test" in folder), len(folders))
    return not _DATA_FOLDERS.isdisjoint(folders[first:])
