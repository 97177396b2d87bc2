"""The sandbox: each command gets its own namespaces, with the checkout mounted at the repository's path."""

import functools
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.settings import Environment
from scarsd.workspace.git.checkouts import Checkout, Twin
from scarsd.workspace.git.private import borrow_objects, borrowed_stores
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import make_folder, remove, remove_within
from scarsd.workspace.sandbox.editables import checkouts_named, install_files, read_install, redirect
from scarsd.workspace.sandbox.limits import Footprint
from scarsd.workspace.sandbox.mounts import hidden_paths, plan_mounts, readable_paths, system_paths
from scarsd.workspace.sandbox.process import Running
from scarsd.workspace.sandbox.shared_paths import Location, SharedPath, copy_in, outside_prefixes
from scarsd.workspace.sandbox.toolchains import Toolchains

NO_SANDBOX = (
    "For code that you trust, `scarsd check --no-sandbox` does without it. "
    'So does sandbox.backend = "none", which runs models\' commands unconfined too.'
)
_OWN = Path("/run/scarsd")
_TMP = Path("/tmp")
# --die-with-parent fires when the spawning thread exits. That is safe, because the thread waits for the command.
_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
# PostgreSQL, among others, refuses to run as root, or as a user whom /etc/passwd does not list.
_AS_NOBODY = ("--unshare-user", "--uid", "65534", "--gid", "65534")
# Vitest writes here, so without an overlay it takes a copy.
_WRITTEN_TO = ("node_modules",)


class Bubblewrap:
    def __init__(
        self, repo: Repository, checkout: Checkout, environment: Environment, toolchains: Toolchains, twin: Twin | None
    ) -> None:
        self._program = _find_program()
        self._repo = repo
        self._tree = checkout.folder
        network = environment.sandbox.network
        self._isolation = [*_ISOLATION, *(["--share-net"] if network else [])]
        if environment.sandbox.service:
            self._isolation += _AS_NOBODY
        shown = [
            *system_paths(network=network),
            *toolchains.paths,
            *readable_paths(repo, environment.sandbox.read),
            *borrowed_stores(repo.common / "objects"),
        ]
        hidden = hidden_paths(repo, environment.sandbox)
        self._mounts = plan_mounts(repo, filter(Path.exists, shown), toolchains.writable, hidden)
        self._share_mounts: dict[tuple[Location, Path], list[str | Path]] = {}
        borrow_objects(self._tree, [_OWN / "objects"])
        self.scratch = Path(tempfile.mkdtemp(dir=checkout.scratch))
        self.shared = twin.scratch if twin else self.scratch
        self.workdir = repo.root
        self._editable_mounts: list[str | Path] = []
        for prefix in outside_prefixes(repo, environment, toolchains):
            for place in {prefix, prefix.resolve()}:
                if any(self._mounts.get(above) for above in (place / "lib", place, *place.parents)):
                    self._editable_mounts += self._redirect_editables(prefix.resolve(), place)

    def add_shares(self, shares: Sequence[SharedPath]) -> None:
        places: dict[Location, Path] = {"checkout": self.workdir, "home": self.inside("home")}
        for share in shares:
            seen_at = places[share.place] / share.path
            if share.mounted and _has_overlays(self._program, share.source):
                mount: list[str | Path] = ["--overlay-src", share.source, "--tmp-overlay", seen_at]
            elif share.mounted and share.path.name not in _WRITTEN_TO:
                mount = ["--ro-bind", share.source, seen_at]
            else:
                copy_in(self._repo, share, self._folder(share.place), places)
                continue
            # What tests.setup built was built at the right path, and nothing that it wrote may steer a mount.
            if not share.source.is_relative_to(self._repo.common):
                mount += self._redirect_editables(share.source, seen_at)
            self._share_mounts[share.place, share.path] = mount

    def remove_shares(self, shares: Sequence[SharedPath]) -> None:
        for share in shares:
            self._share_mounts.pop((share.place, share.path), None)
            remove_within(self._folder(share.place), share.path)

    def _folder(self, place: Location) -> Path:
        return self._tree if place == "checkout" else self.scratch / place

    def _redirect_editables(self, prefix: Path, seen_at: Path) -> list[str | Path]:
        """Cover each editable install that knows the checkout by another name, which the sandbox does not have."""
        mounts: list[str | Path] = []
        for file in install_files(prefix):
            text = read_install(file)
            moves = dict.fromkeys(checkouts_named(self._repo, text), self.workdir) | {prefix: seen_at}
            if (moved := redirect(text, moves)) != text and file.is_relative_to(prefix):
                copy = self.scratch / digest(os.fsencode(moved))
                copy.write_bytes(os.fsencode(moved))
                mounts += ["--ro-bind", copy, seen_at / file.relative_to(prefix)]
        return mounts

    def inside(self, name: str) -> Path:
        return _TMP if name == "tmp" else _OWN / name

    def check_reach(self, path: str) -> None:
        """Allow any path, since the mounts decide what it means."""

    def close(self) -> None:
        borrow_objects(self._tree, [self._repo.common / "objects"])
        remove(self.scratch)

    @contextmanager
    def start(self, argv: Sequence[str], variables: Mapping[str, str], stdin: IO[bytes] | int) -> Iterator[Running]:
        arguments = self._arguments()
        # Set by argument, so that a variable such as LD_PRELOAD reaches the command and not bwrap on the host.
        settings = [word for name, value in variables.items() for word in ("--setenv", name, value)]
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb") as info:
            try:
                process = subprocess.Popen(
                    [self._program, "--info-fd", str(writer), *arguments, *settings, "--", *argv],
                    # Not --clearenv: the old environment stays readable in /proc/1/environ.
                    env={},
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[writer],
                    start_new_session=True,
                )
            finally:
                os.close(writer)
            pid = init = None

            def kill() -> None:
                if init is not None:
                    with suppress(ProcessLookupError):
                        signal.pidfd_send_signal(init, signal.SIGKILL)
                    # A namespace's first process ends only after all the others have.
                    ended = select.poll()
                    ended.register(init)
                    ended.poll()
                process.kill()

            with process:
                try:
                    pid, init = _open_init(info)
                    yield Running(process, kill, lambda: self._footprint(pid))
                finally:
                    kill()
                    if init is not None:
                        os.close(init)

    def _footprint(self, init: int | None) -> Footprint:
        """Look through the sandbox's own /proc, which lists all of its processes and no others."""
        root = Path(f"/proc/{init}/root")
        with suppress(OSError):
            # Until bwrap has made its mounts, this is still the host's.
            if init and (root / "proc").stat().st_dev != Path("/proc").stat().st_dev:
                # What is written to an overlay is kept in the file system of the sandbox's root.
                empty = [place for place, source in self._mounts.items() if source is None]
                mounts = [root / place.relative_to("/") for place in (Path("/"), Path("/dev"), *empty)]
                return Footprint([each for each in (root / "proc").iterdir() if each.name.isdigit()], mounts)
        return Footprint()

    def _arguments(self) -> list[str]:
        root = self._repo.root
        tmp, home, exchange = self.shared / "tmp", self.scratch / "home", self.shared / "exchange"
        for folder in (tmp, home, exchange):
            make_folder(folder, Path())
        arguments: list[str | Path] = [*self._isolation]
        arguments += ["--proc", "/proc", "--dev", "/dev", "--bind", tmp, _TMP]
        for place, source in self._mounts.items():
            self._clear_way(place)
            arguments += ["--tmpfs", place] if source is None else ["--ro-bind", source, place]
        arguments += self._editable_mounts
        self._clear_way(root)
        make_folder(self._tree, Path())
        arguments += ["--bind", self._tree, root, "--ro-bind", self._repo.common / "objects", _OWN / "objects"]
        arguments += ["--bind", home, _OWN / "home", "--bind", exchange, _OWN / "exchange"]
        for (where, path), mount in self._share_mounts.items():
            # Where the candidate has a file or a link of its own, a mount would land wherever that points.
            if make_folder(self._folder(where), path):
                arguments += mount
        return [*map(str, arguments), "--remount-ro", "/", "--chdir", str(root)]

    def _clear_way(self, place: Path) -> None:
        """Remove any symlink that the previous command left on the way to a mount point under /tmp."""
        if _TMP in place.parents:
            tmp, relative = self.shared / "tmp", place.relative_to(_TMP)
            make_folder(tmp, relative.parent, replace=True)
            if (tmp / relative).is_symlink():
                (tmp / relative).unlink()


def has_overlays(folder: Path) -> bool:
    return _has_overlays(_find_program(), folder)


def _find_program() -> str:
    if program := shutil.which("bwrap"):
        return program
    raise SetupError(
        "The sandbox needs bubblewrap, and bwrap is not on PATH. Install it (apt install bubblewrap, or dnf install "
        f"bubblewrap). macOS has none. {NO_SANDBOX}"
    )


def _open_init(info: IO[bytes]) -> tuple[int, int] | tuple[None, None]:
    """Return the id of the sandbox's first process, and a handle on it. None if it never started, or is gone."""
    if sys.platform == "linux":
        with suppress(ValueError, OSError):
            pid = json.load(info)["child-pid"]
            return pid, os.pidfd_open(pid)
    return None, None


@functools.cache
def _has_overlays(program: str, folder: Path) -> bool:
    """Try an overlay. It takes bubblewrap 0.11, Linux 5.11 and a file system that allows it, so only a try is sure."""
    overlay = ("--overlay-src", str(folder), "--tmp-overlay", str(folder))
    command = (program, *_ISOLATION, "--ro-bind", "/", "/", *overlay, "/bin/sh", "-c", ":")
    return not subprocess.run(command, env={}, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode
