"""Running commands in a checkout, and reading and writing files as they would, through either backend."""

import errno
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment
from scarsd.contracts.text import storable
from scarsd.workspace.git.checkouts import Checkout, Twin
from scarsd.workspace.git.program import join_names
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.backends import backend_named
from scarsd.workspace.sandbox.limits import Limits
from scarsd.workspace.sandbox.process import CapturedOutput, watch
from scarsd.workspace.sandbox.shared_paths import SharedPath, search_path, submodule_paths, toolchains_of

_VARIABLES = {
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    # Python trusts bytecode whose source has the same size and second, which a quick edit leaves unchanged.
    "PYTHONDONTWRITEBYTECODE": "1",
}
_SYSTEM_PATH = "/usr/bin:/bin:/run/current-system/sw/bin"
_FILE_TIMEOUT_S = 30
# Linux takes no single argument over 128 KiB.
_LONGEST_ARGUMENT = 100_000
_ONLY_FILES = f"""
[ -d "$1" ] && exit {100 + errno.EISDIR}
[ -e "$1" ] && [ ! -f "$1" ] && exit {100 + errno.EINVAL}
"""
_READ = f'{_ONLY_FILES}[ -e "$1" ] || exit {100 + errno.ENOENT}\nexec head -c "$2" -- "$1"'
_WRITE = f'{_ONLY_FILES}[ -d "$2" ] || mkdir -p -- "$2" && exec cat > "$1"'


@dataclass(frozen=True)
class Completed:
    exit_code: int | None
    """None if the command ran out of time."""
    output: str
    seconds: float
    obstacle: str | None = None
    """What the command had to run without, and why, as in `tests.setup exited with status 1`."""
    over_limit: str | None = None
    """The limit that it went over, as in `it used over 300 MB of memory (sandbox.memory_mb)`. Its status is not 0."""


class BareShell:
    """Runs commands one at a time. Its home, temporary and exchange folders last until it is closed.

    Under bubblewrap, what a command writes to a mounted path lasts for that command only.
    Given a `twin`, commands see this checkout at the twin's path, with the twin's temporary and exchange folders.
    """

    def __init__(
        self,
        repo: Repository,
        checkout: Checkout,
        environment: Environment,
        shares: Sequence[SharedPath],
        twin: Twin | None = None,
    ) -> None:
        self._sandbox = environment.sandbox
        self._path = search_path(repo, environment)
        bash = shutil.which("bash", path=_SYSTEM_PATH) or shutil.which("bash", path=self._path)
        if bash is None:
            raise SetupError("Commands run in bash, which is not on PATH. Install it.")
        self._bash = os.path.realpath(bash)
        toolchains = toolchains_of(repo, environment)
        shares = [*shares, *submodule_paths(repo, checkout)]
        checkout.shared_paths.update(str(share.path) for share in shares)
        self._backend = backend_named(environment.sandbox.backend)(repo, checkout, environment, toolchains, twin)
        for name in ("home", "tmp", "exchange"):
            (self._backend.scratch / name).mkdir()
        self._backend.add_shares(shares)
        self._writable = (self._backend.scratch, self._backend.shared, checkout.folder)
        self.as_twin = Twin(checkout, self._backend.scratch)
        self.workdir = str(self._backend.workdir)
        self.home = self._backend.scratch / "home"
        self.home_inside = str(self._backend.inside("home"))
        self.exchange = self._backend.shared / "exchange"
        """Commands write here, so a name in it may be a symlink or a pipe. `read_file` is safe from both."""
        self.exchange_inside = str(self._backend.inside("exchange"))
        self._variables = {
            **_VARIABLES,
            **toolchains.variables,
            "HOME": self.home_inside,
            "TMPDIR": str(self._backend.inside("tmp")),
            **environment.tests.env,
            "PATH": self._path,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()

    def run(
        self,
        command: str,
        timeout_s: float,
        *,
        stdin: bytes = b"",
        limit: int = 20_000,
        cancel: threading.Event | None = None,
        listener: Callable[[bytes], None] | None = None,
    ) -> Completed:
        """Run a command in bash. No process survives it, and at most `limit` bytes of its output are kept."""
        started = time.monotonic()
        if "\0" in command:
            return Completed(2, "bash: a command cannot contain a NUL character\n", 0)
        command = _encodable(command)
        if len(script := os.fsencode(command)) > _LONGEST_ARGUMENT:
            name = f"{self._backend.inside('tmp')}/.scarsd-command"
            self.write_file(name, script)
            arguments = [name]
        else:
            arguments = ["-c", "--", command]
        output = CapturedOutput(limit, listener)
        limits = Limits(self._sandbox, self._writable)
        status = self._execute(self._launch(arguments), self._variables, stdin, output, timeout_s, cancel, limits)
        limits.finish()
        if limits.exceeded:
            status = 128 + signal.SIGKILL
        return Completed(status, output.text(), time.monotonic() - started, over_limit=limits.exceeded)

    def read_file(self, path: str, limit: int) -> bytes:
        """Return the first `limit` bytes of a file, as a command would see it."""
        return self._on_file(_READ, path, str(max(limit, 1)), b"", limit)

    def write_file(self, path: str, content: bytes) -> None:
        """Write a file as a command would, making its folders and keeping its mode."""
        self._on_file(_WRITE, path, str(Path(path).parent), content, 0)

    def touch(self, paths: Iterable[str]) -> None:
        """Give the present time to those of the files that exist."""
        if names := join_names(paths):
            variables = {"PATH": f"{_SYSTEM_PATH}:{self._path}"}
            self._execute(["-c", "xargs -0 touch -c -h --"], variables, names, CapturedOutput(0), _FILE_TIMEOUT_S, None)

    def _launch(self, arguments: list[str]) -> list[str]:
        """Return bash's arguments for a command, given those that run the command alone."""
        return arguments

    def _on_file(self, script: str, path: str, argument: str, stdin: bytes, limit: int) -> bytes:
        if not path or "\0" in path or _encodable(path) != path or len(path) > os.pathconf("/", "PC_PATH_MAX"):
            raise OSError(errno.EINVAL, "Not a file name", storable(path))
        self._backend.check_reach(path)
        output = CapturedOutput(max(limit, 10_000))
        # The system's own programs, whatever the project puts on PATH. To `head`, a bare "-" is its input.
        arguments = ["-c", script, "bash", "./-" if path == "-" else path, argument]
        variables = {"PATH": f"{_SYSTEM_PATH}:{self._path}"}
        status = self._execute(arguments, variables, stdin, output, _FILE_TIMEOUT_S, None)
        if status == 0:
            return bytes(output.head[:limit])
        code = errno.ETIMEDOUT if status is None else status - 100
        if code == errno.EINVAL:
            raise OSError(code, "Not a regular file", path)
        if code in (errno.ENOENT, errno.EISDIR, errno.ETIMEDOUT):
            raise OSError(code, os.strerror(code), path)
        raise OSError(errno.EIO, output.text().strip().rpartition(": ")[2], path)

    def _execute(
        self,
        arguments: Sequence[str],
        variables: Mapping[str, str],
        stdin: bytes,
        output: CapturedOutput,
        timeout_s: float,
        cancel: threading.Event | None,
        limits: Limits | None = None,
    ) -> int | None:
        with ExitStack() as stack:
            source: IO[bytes] | int = subprocess.DEVNULL
            if stdin:
                # A file, unlike a pipe, cannot block on a command that does not read it.
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
            running = stack.enter_context(self._backend.start([self._bash, *arguments], variables, source))
            return watch(running, output, timeout_s, cancel, limits)


def _encodable(text: str) -> str:
    """Replace the surrogates that cannot be passed to a program. Those that stand for a file name's bytes stay."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return storable(text)
    return text
