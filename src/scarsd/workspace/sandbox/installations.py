"""Running `tests.setup` with the network, once for each state of the manifests, and keeping what it installs."""

import fcntl
import os
import posixpath
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError, digest
from scarsd.contracts.settings import Environment
from scarsd.contracts.suite import OVER_LIMIT
from scarsd.contracts.text import listed
from scarsd.storage.locks import try_lock
from scarsd.workspace.git.checkouts import Checkout, lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import contents, make_folder, remove
from scarsd.workspace.runners.command_line import mentions
from scarsd.workspace.runners.manifests import is_manifest
from scarsd.workspace.sandbox.bare_shell import BareShell
from scarsd.workspace.sandbox.editables import copied_installs
from scarsd.workspace.sandbox.fingerprint import fingerprint
from scarsd.workspace.sandbox.process import last_lines, wait_for_lock
from scarsd.workspace.sandbox.shared_paths import Location, SharedPath, find_shared_paths, is_environment

_FORMAT = 1
_KEPT = 6
_LARGEST_LOCK_FILE = 32 * 2**20
# Up to this many entries, a folder is copied, so that a build may delete it and make it again.
_SMALL = 200
# Many tools use these, so only each one's own folder in them is kept, and the rest stays writable.
_SHARED_IN_HOME = frozenset({".cache", ".config", ".local", ".local/share", ".local/state"})
_DOWNLOADS = frozenset({".cache/pip", ".cache/uv", ".cache/go-build", ".npm"})
_LOCK_FILES = frozenset({"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "go.work.sum"})
_OTHERS = frozenset(
    {"Pipfile", "pylock.toml", "constraints.txt", "environment.yml", "environment.yaml", "uv.toml", "pixi.toml"}
    | {"pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", "bun.lockb", "deno.json", "go.work", "Gemfile"}
    | {"pom.xml", "composer.json", "mix.exs", "libs.versions.toml", "rust-toolchain.toml", "Package.swift"}
    | {".python-version", ".nvmrc", ".tool-versions"}
)
_SUFFIXES = (".whl", ".gemspec", ".gradle", ".gradle.kts", ".csproj")
_READ_BY = {"make": ("Makefile", "GNUmakefile"), "just": ("justfile",), "tox": ("tox.ini",), "nox": ("noxfile.py",)}


class SetupFailed(SetupError):
    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__("\n".join([f"tests.setup {cause}", *last_lines(output)]))


class _Manifest(Frozen):
    """For the checkout and the home folder: where it was during the run, and for each path whether to mount it."""

    origins: dict[Location, Path]
    paths: dict[Location, dict[str, bool]]
    lock_files: dict[str, str]


@dataclass(frozen=True)
class Installation:
    shares: list[SharedPath]
    lock_files: Mapping[str, str]
    """The blob of each tracked lock file that the command rewrote."""


class SetupRecipe:
    """What `tests.setup` would make of one commit."""

    def __init__(self, repo: Repository, commit: str, environment: Environment) -> None:
        self._repo, self._commit, self._environment = repo, commit, environment
        self._command = environment.tests.setup or ""
        entries = repo.entries(commit)
        self.inputs = setup_inputs(self._command, entries)
        pins = [header for header in entries.values() if header.startswith("160000")]
        tests = environment.tests.model_copy(update={"command": None})
        outside = fingerprint(repo.root, environment.model_copy(update={"tests": tests}))
        settings = (self._command, tests.env, environment.path, environment.sandbox.model_dump(exclude={"network"}))
        self.key = digest(ascii((_FORMAT, repo.root, settings, outside, pins, [(p, entries[p]) for p in self.inputs])))
        self._folder = repo.state.cache / "setups" / self.key

    @property
    def is_built(self) -> bool:
        return self._folder.exists()

    @contextmanager
    def installed(self, cancel: threading.Event | None = None) -> Iterator[Installation]:
        """Run `tests.setup` if need be, and keep its files until the context ends. A failure is not remembered."""
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with self._folder.with_suffix(".use").open("ab") as use:
            fcntl.flock(use, fcntl.LOCK_SH)
            with wait_for_lock(self._folder.with_suffix(".lock"), cancel):
                if not self.is_built:
                    self._build(cancel)
                    evict(self._folder.parent, _KEPT)
            os.utime(self._folder)
            yield self._load()

    def _load(self) -> Installation:
        kept = _Manifest.model_validate_json((self._folder / "kept.json").read_bytes())
        shares = [
            SharedPath(Path(path), self._folder / place / path, kept.origins, mounted, place)
            for place, paths in kept.paths.items()
            for path, mounted in paths.items()
        ]
        return Installation(shares, kept.lock_files)

    def _build(self, cancel: threading.Event | None) -> None:
        repo, tests, staging = self._repo, self._environment.tests, self._folder.with_suffix(".partial")
        sandbox = self._environment.sandbox.model_copy(update={"network": True})
        environment = self._environment.model_copy(update={"sandbox": sandbox})
        # A shared environment is a starting point. Any other shared path may be a file of secrets.
        seeds = [
            replace(each, mounted=False) for each in find_shared_paths(repo, environment) if is_environment(each.source)
        ]
        remove(staging)
        with ExitStack() as stack:
            stack.callback(remove, staging)
            checkout = stack.enter_context(lease(repo, self._commit, confined=sandbox.is_confined))
            shell = stack.enter_context(BareShell(repo, checkout, environment, seeds))
            # Cargo's own home shows the user's registry, read-only.
            prelude = "" if "CARGO_HOME" in tests.env else "unset CARGO_HOME; "
            completed = shell.run(prelude + self._command, tests.timeout_s, cancel=cancel)
            if completed.over_limit:
                raise SetupFailed(f"{OVER_LIMIT} {completed.over_limit}", completed.output)
            if completed.exit_code is None:
                raise SetupFailed(f"did not finish in {tests.timeout_s:g} s (tests.timeout_s)", completed.output)
            if completed.exit_code:
                raise SetupFailed(f"exited with status {completed.exit_code}", completed.output)
            self._keep(checkout, shell, staging)
            staging.rename(self._folder)

    def _keep(self, checkout: Checkout, shell: BareShell, staging: Path) -> None:
        in_checkout = [path for path in checkout.additions() if path.name != "__pycache__"]
        in_home = [path for path in contents(shell.home, _SHARED_IN_HOME) if str(path) not in _DOWNLOADS]
        kept = _Manifest(
            origins={"checkout": Path(shell.workdir), "home": Path(shell.home_inside)},
            paths={
                "checkout": _move(checkout.folder, in_checkout, staging / "checkout"),
                "home": _move(shell.home, in_home, staging / "home"),
            },
            lock_files=self._rewritten_lock_files(shell),
        )
        for prefix in (staging / place / path for place, paths in kept.paths.items() for path in paths):
            if not prefix.is_symlink() and (names := copied_installs(prefix, Path(shell.workdir))):
                raise SetupFailed(
                    f"installed a copy of {listed(names)}, which tests would import instead of the candidate. "
                    "Install it as editable: pip install -e"
                )
        (staging / "kept.json").write_text(kept.model_dump_json())

    def _rewritten_lock_files(self, shell: BareShell) -> dict[str, str]:
        rewritten = {}
        for path in filter(is_lock_file, self.inputs):
            try:
                content = shell.read_file(path, _LARGEST_LOCK_FILE)
            except OSError:
                continue
            if content != self._repo.read(self._commit, path) and len(content) < _LARGEST_LOCK_FILE:
                rewritten[path] = self._repo.state.setup_blobs.put(content)
        return rewritten


def _move(folder: Path, paths: Sequence[Path], to: Path) -> dict[str, bool]:
    """Move the paths that can be named in JSON, and say of each whether it is worth mounting."""
    to.mkdir(parents=True)
    mounted = {}
    for path in (path for path in paths if str(path).isprintable()):
        source, kept = folder / path, to / path
        is_folder = not source.is_symlink() and source.is_dir()
        if is_folder:
            make_folder(folder, path)  # Moving a folder takes the right to write to it.
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, kept)
        mounted[str(path)] = is_folder and (is_environment(kept) or _is_large(kept))
    return mounted


def _is_large(folder: Path) -> bool:
    names = (name for _, folders, files in os.walk(folder) for name in (*folders, *files))
    return any(islice(names, _SMALL, None))


def evict(cache: Path, keep: int) -> None:
    """Delete all but the most recently used, and what a killed build left, except any that a command is using."""
    if (evicting := try_lock(cache / "evicting.lock")) is None:
        return
    with evicting:
        built = [path for path in cache.iterdir() if not path.suffix]
        for folder in sorted(built, key=lambda path: path.stat().st_mtime, reverse=True)[keep:]:
            if unused := try_lock(folder.with_suffix(".use")):
                with unused:
                    # Renamed first, so that half of one is never taken for a whole one.
                    remove(folder.with_suffix(".partial"))
                    remove(folder.rename(folder.with_suffix(".partial")))
        for partial in cache.glob("*.partial"):
            if unused := try_lock(partial.with_suffix(".use")):
                with unused:
                    remove(partial)


def is_lock_file(path: str) -> bool:
    return posixpath.basename(path) in _LOCK_FILES or path.endswith(".lock")


def setup_inputs(command: str, files: Iterable[str]) -> list[str]:
    """List the files that decide what `tests.setup` installs: manifests, lock files, and any that it names."""
    words = mentions(command)
    # By name alone, since the command may change folder first.
    names = {*_OTHERS, *map(posixpath.basename, words), *(name for word in words for name in _READ_BY.get(word, ()))}
    return [
        path
        for path in files
        if posixpath.basename(path) in names or path.endswith(_SUFFIXES) or is_lock_file(path) or is_manifest(path)
    ]
