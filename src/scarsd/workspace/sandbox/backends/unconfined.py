"""`sandbox.backend = "none"`: commands get a clean environment and are cleaned up after, but nothing confines them."""

import errno
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment
from scarsd.workspace.git.checkouts import Checkout, Twin
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import remove, remove_within
from scarsd.workspace.sandbox.editables import checkouts_named, install_files, read_install, redirect
from scarsd.workspace.sandbox.limits import Footprint
from scarsd.workspace.sandbox.process import Running
from scarsd.workspace.sandbox.shared_paths import Location, SharedPath, copy_in, outside_prefixes, search_path
from scarsd.workspace.sandbox.toolchains import Toolchains

_MARK = "SCARSD_COMMAND"


class Unconfined:
    def __init__(
        self, repo: Repository, checkout: Checkout, environment: Environment, toolchains: Toolchains, twin: Twin | None
    ) -> None:
        refuse_leaks(repo, environment, toolchains)
        self._repo = repo
        self._checkout = checkout
        self._seen_as = twin.checkout if twin else checkout
        self.workdir = checkout.folder
        # Not in the slot: the path of a socket in a temporary folder must be short.
        self.scratch = Path(tempfile.mkdtemp(prefix="scarsd-")).resolve()
        self.shared = twin.scratch if twin else self.scratch
        self._places: dict[Location, Path] = {"checkout": self.workdir, "home": self.inside("home")}
        self._copies: dict[Path, Path] = {}
        if (venv := _active_outside_venv(repo, environment)) and _install_of_checkout(repo, venv):
            places: dict[Location, Path] = {"checkout": self.workdir, "home": self.scratch}
            share = SharedPath(Path("venv"), venv, {"home": self.scratch}, mounted=False, place="home")
            copy_in(repo, share, self.scratch, places)
            self._copies[venv] = self.scratch / share.path

    def add_shares(self, shares: Sequence[SharedPath]) -> None:
        for share in shares:
            copy_in(self._repo, share, self._places[share.place], self._places)

    def remove_shares(self, shares: Sequence[SharedPath]) -> None:
        for share in shares:
            remove_within(self._places[share.place], share.path)

    def inside(self, name: str) -> Path:
        return (self.scratch if name == "home" else self.shared) / name

    def check_reach(self, path: str) -> None:
        target = Path(os.path.realpath(self.workdir / path))
        if not any(map(target.is_relative_to, (self.workdir, self.scratch, self.shared))):
            raise OSError(errno.EACCES, "Outside the checkout", path)

    def close(self) -> None:
        remove(self.scratch)

    @contextmanager
    def start(self, argv: Sequence[str], variables: Mapping[str, str], stdin: IO[bytes] | int) -> Iterator[Running]:
        mark = os.urandom(16).hex()
        # A command that names the user's checkout means this one, as it does in the sandbox.
        top = self._seen_as.folder
        moves = {self._repo.root: top} | {own: own for own in (top, self.workdir, self.scratch, self.shared)}
        moves |= self._copies
        env = {name: redirect(value, moves) for name, value in variables.items()}
        # Nothing can be mounted here, so a link gives this checkout its twin's path.
        linked = nullcontext() if self._seen_as is self._checkout else self._seen_as.leading_to(self._checkout)
        with (
            linked,
            subprocess.Popen(
                [argv[0], *(redirect(word, moves) for word in argv[1:])],
                cwd=self.workdir,
                # The ceiling keeps git from finding the user's repository if a command deletes the private one.
                env={**env, "PWD": str(top), _MARK: mark, "GIT_CEILING_DIRECTORIES": str(self.workdir.parent)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            done = False

            def kill() -> None:
                nonlocal done
                if not done:
                    _kill_all(process.pid, mark)
                    done = True

            try:
                yield Running(process, kill, _Family(process.pid, mark).footprint)
            finally:
                kill()


class _Family:
    """Finds a command's processes as `_kill_all` does, but looks at each process of the machine only once."""

    def __init__(self, session: int, mark: str) -> None:
        self._session, self._variable = session, f"{_MARK}={mark}".encode()
        self._is_ours: dict[str, bool] = {}

    def footprint(self) -> Footprint:
        with suppress(FileNotFoundError):
            pids = filter(str.isdigit, os.listdir("/proc"))  # noqa: PTH208 (a Path for each is much slower)
            self._is_ours = {pid: self._is_ours[pid] if pid in self._is_ours else self._belongs(pid) for pid in pids}
        return Footprint([Path("/proc", pid) for pid, is_ours in self._is_ours.items() if is_ours])

    def _belongs(self, pid: str) -> bool:
        try:
            return os.getsid(int(pid)) == self._session or self._variable in Path("/proc", pid, "environ").read_bytes()
        except OSError:
            return False


def refuse_leaks(repo: Repository, environment: Environment, toolchains: Toolchains) -> None:
    """Refuse an editable install in an environment that is not shared. Without mounts, it leads to the user's files."""
    copied = _active_outside_venv(repo, environment)
    for prefix in sorted(outside_prefixes(repo, environment, toolchains)):
        if prefix != copied and (file := _install_of_checkout(repo, prefix)):
            raise SetupError(
                f"{file} points at your checkout, so without a sandbox tests would import your files instead of the "
                "candidate's. Use bubblewrap, or activate a virtual environment and take this one off PATH."
            )


def _install_of_checkout(repo: Repository, prefix: Path) -> Path | None:
    return next((file for file in install_files(prefix) if checkouts_named(repo, read_install(file))), None)


def _active_outside_venv(repo: Repository, environment: Environment) -> Path | None:
    """Return the virtual environment that `python` starts, if a copy of it can take its place on PATH."""
    python = shutil.which("python", path=search_path(repo, environment))
    if not python or environment.tests.setup:
        return None
    venv = Path(python).parent.parent
    # Through a link, its scripts could name it in a way that the copy would not correct.
    is_plain = venv == venv.resolve() and not venv.is_relative_to(repo.root)
    return venv if is_plain and (venv / "pyvenv.cfg").is_file() else None


def _kill_all(session: int, mark: str) -> None:
    """Kill the command's session, and whatever left it with `setsid` but still carries the mark."""
    import psutil  # Slow to import, and the other backends do without it.

    def is_left(pid: int) -> bool:
        try:
            os.kill(pid, 0)  # Waiting for a process that scarsd may not signal would never end.
            process = psutil.Process(pid)
            is_ours = os.getsid(pid) == session or process.environ().get(_MARK) == mark
            return is_ours and process.status() != psutil.STATUS_ZOMBIE
        except (OSError, psutil.Error):
            return False

    with suppress(ProcessLookupError, PermissionError):
        os.killpg(session, signal.SIGKILL)
    while left := list(filter(is_left, psutil.pids())):
        for pid in left:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
