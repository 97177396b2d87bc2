"""A pool of reusable checkouts: resetting one is far cheaper than making or deleting one.

A slot holds `tree`, which commands may do anything to, and `git`, scarsd's own git directory, which they never see.
"""

import errno
import itertools
import math
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from scarsd.storage.locks import try_lock
from scarsd.workspace.git.lfs import has_content, lfs_objects
from scarsd.workspace.git.private import create_git_dir, create_private_git
from scarsd.workspace.git.program import GitError, join_names, run_git, split_names
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import LONGEST_PATH, contents, make_folder, remove, walk

_CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv"}
    | {"node_modules", ".nyc_output", ".gradle", "htmlcov", ".coverage", ".eslintcache", ".DS_Store"}
)
_LEFTOVER_SUFFIXES = (".pyc", ".pyo", ".egg-info", ".tsbuildinfo")


@dataclass(frozen=True)
class _Listing:
    """What an index holds. A submodule counts as a file, though it is an empty folder here."""

    files: frozenset[str]
    submodules: frozenset[str]
    folders: frozenset[str]


@lru_cache(maxsize=4)  # One for each square.
def _parse_listing(stage: bytes) -> _Listing:
    text = os.fsdecode(b"\0" + stage)
    files = frozenset(re.findall(r"\t([^\0]+)", text))
    submodules = frozenset(re.findall(r"\x00160000 [^\t]+\t([^\0]+)", text))
    return _Listing(files, submodules, frozenset(_with_ancestors({file.rpartition("/")[0] for file in files})))


class Checkout:
    def __init__(self, repo: Repository, slot: Path, commit: str) -> None:
        self.commit = commit
        self.folder = slot / "tree"
        self.scratch = slot / "scratch"
        """Room outside the tree, emptied before each lease."""
        self.shared_paths: set[str] = set()
        """Paths that a shell has brought in from the user's checkout."""
        self._repo = repo
        self._git_dir = slot / "git"
        self._index = self._git_dir / "index"
        self._listed: _Listing | None = None
        self._lfs_objects: Mapping[str, Path] = {}

    def snapshot(self, leave_out: Collection[str] = ()) -> str:
        """Store the files as they are now, and return their tree. New caches and new `leave_out` files are left out."""
        listing, changed = self._listing(), self._changed_folders()
        found, new = self._scan(leave_out, changed)
        gone = {path for path in listing.files if path.rpartition("/")[0] in changed} - found - listing.submodules
        kept = listing.files - gone - listing.submodules
        # An LFS file that was left alone keeps its pointer.
        kept -= {
            path for path in kept & self._lfs_objects.keys() if has_content(self.folder / path, self._lfs_objects[path])
        }
        # A copy, so that the slot's index goes on describing the commit that was leased.
        index = self._git_dir / "snapshot"
        shutil.copy2(self._index, index)
        if gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", names=gone, index=index)
        # Naming each file, where `git add` would search, means that a nested repository is only a folder of files.
        add, names = ("update-index", "--add", "--replace", "-z", "--stdin"), [*sorted(kept), *new]
        try:
            self._git(*add, names=names, index=index)
        except GitError:
            # A command may have made a file unreadable. That is too rare to look at each one beforehand.
            self._unlock(names)
            self._git(*add, names=names, index=index)
        return self._git("write-tree", index=index).decode().strip()

    def untracked(self, leave_out: Collection[str] = ()) -> list[str]:
        """Return the files that a snapshot would add."""
        return self._scan(leave_out, self._changed_folders())[1]

    def additions(self) -> list[Path]:
        """List all that the commit does not have, ignored or not. A new folder stands for its contents."""
        found = contents(self.folder, self._listing().folders)
        return [path for path in found if str(path) not in self._listing().files and path.name != ".git"]

    def holds(self, path: Path) -> bool:
        """Return whether the commit has a file at this path, or under it."""
        return str(path) in self._listing().files or str(path) in self._listing().folders

    @contextmanager
    def leading_to(self, other: "Checkout") -> Iterator[None]:
        """Move the files aside, and make their path a link to another checkout.

        If the process dies meanwhile, the next lease finds the link and checks everything out afresh.
        """
        aside = self.folder.rename(self.scratch / "aside")
        try:
            self.folder.symlink_to(other.folder)
            yield
        finally:
            remove(self.folder)
            aside.rename(self.folder)

    def _changed_folders(self) -> set[str]:
        """Return the commit's folders that are worth reading, with those on the way to them. The top one is "".

        No command can set a ctime back, so a folder with one older than the index has the names that git left in it,
        unless it was moved along with a folder above.
        """
        listing, index_time = self._listing(), self._index.stat().st_mtime_ns
        # Git compares whole seconds, so it cannot vouch for the files that it wrote last.
        recent = index_time - 2 * 10**9
        make_folder(self.folder, Path())
        changed, fresh = set(), set()
        for folder in sorted(listing.folders | listing.submodules):
            if folder.rpartition("/")[0] in changed or (ctime := _ctime(f"{self.folder}/{folder}")) >= index_time:
                changed.add(folder)
            elif ctime >= recent:
                fresh.add(folder)
        return {"", *_with_ancestors(changed | fresh)}

    def _scan(self, leave_out: Collection[str], changed: Collection[str]) -> tuple[set[str], list[str]]:
        """Return the files in the changed folders, and the new ones that count."""
        tracked, folders = self._listing().files, self._listing().folders
        unwanted = {path.rstrip("/") for path in (*leave_out, *self.shared_paths)}

        def wanted(path: str) -> bool:
            return not any(
                above in unwanted or is_leftover(above) for above in _and_parents(path) if above not in folders
            )

        def enter(name: str) -> bool:
            return name in changed if name in folders else len(name) < LONGEST_PATH and wanted(name)

        # Git refuses to store a .gitmodules that is a link.
        found = {path for path, entry in walk(self.folder, enter) if path != ".gitmodules" or not entry.is_symlink()}
        new = {path for path in found - tracked if wanted(path)}
        self._unlock(path for path in found if path.endswith(".gitignore"))
        return found, sorted(new - self._ignored(new))

    def _unlock(self, paths: Iterable[str]) -> None:
        for file in (self.folder / path for path in paths):
            mode = file.lstat().st_mode
            if stat.S_ISREG(mode) and not mode & stat.S_IRUSR:
                file.chmod(mode | stat.S_IRUSR)

    def _ignored(self, paths: Collection[str]) -> set[str]:
        if not paths:
            return set()
        # The "./" keeps a leading colon from being read as pathspec magic.
        names = (f"./{path}" for path in paths)
        ignored = self._git("check-ignore", "--no-index", "-z", "--stdin", names=names, accept=(0, 1))
        return {path.removeprefix("./") for path in split_names(ignored)}

    def _listing(self) -> _Listing:
        if self._listed is None:
            self._listed = _parse_listing(self._git("ls-files", "--stage", "-z"))
        return self._listed

    def _reset(self, *, history: bool) -> None:
        remove(self.scratch)
        self.scratch.mkdir(parents=True)
        try:
            self._check_out()
        except (GitError, OSError):
            # Whatever was wrong with the slot, an empty one does not have it.
            remove(self._git_dir)
            remove(self.folder)
            self._check_out()
        create_private_git(self._repo, self.folder, self.commit, self._index, history=history)
        if self._lfs_objects:  # Or a command's `git diff` would show each of them as changed.
            unchanged = ("update-index", "--assume-unchanged", "-z", "--stdin")
            self._git(*unchanged, names=self._lfs_objects, index=self.folder / ".git/index")

    def _check_out(self) -> None:
        create_git_dir(self._git_dir, self.commit)
        for stale in self._git_dir.glob("*.lock"):
            stale.unlink()
        self._listed = None
        if self._index.exists() and not self.folder.is_symlink():
            swept = self._sweep()
        else:
            swept = []
            remove(self._index)  # Or git would take the files that it lists to be there.
            remove(self.folder)
            self.folder.mkdir()
        self._listed = None
        # Unlike --reset, this looks only at the files that differ between the two commits.
        self._git("read-tree", "-m", "-u", self.commit)
        if swept and (missing := self._listing().files.intersection(swept)):
            self._git("checkout-index", "--force", "--index", "-z", "--stdin", names=missing)
        self._fill_lfs_files()

    def _fill_lfs_files(self) -> None:
        """Replace each LFS pointer with its content. The next sweep sees a changed file, and puts the pointer back."""
        attributes = (self.folder / path for path in self._listing().files if path.endswith(".gitattributes"))
        if any(file.is_file() and not file.is_symlink() and b"filter=lfs" in file.read_bytes() for file in attributes):
            objects = lfs_objects(self._repo.common, self.commit)
            self._lfs_objects = {path: content for path, content in objects.items() if content.is_file()}
            for path, content in self._lfs_objects.items():
                shutil.copyfile(content, self.folder / path)

    def _sweep(self) -> list[str]:
        """Delete all that the last user added or touched, and name the index's files that are now missing.

        Not `git clean`, which leaves nested `.git` folders, pipes and changed permissions.
        """
        listing, changed, index_time = self._listing(), self._changed_folders(), self._index.stat().st_mtime_ns

        def enter(folder: str) -> bool:
            if folder not in listing.folders:
                remove(self.folder / folder)
                return False
            return folder in changed

        for path, entry in walk(self.folder, enter):
            if path not in listing.files or entry.stat(follow_symlinks=False).st_ctime_ns >= index_time:
                (self.folder / path).unlink()
        # A file that is changed in place leaves no mark on its folder.
        touched = split_names(self._git("diff-files", "--name-only", "--ignore-submodules=dirty", "-z"))
        for path in touched:
            remove(self.folder / path)
        return touched

    def _git(
        self, *args: str, names: Iterable[str] = (), index: Path | None = None, accept: tuple[int, ...] = (0,)
    ) -> bytes:
        env = {
            "GIT_DIR": str(self._git_dir),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(index or self._index),
            "GIT_OBJECT_DIRECTORY": str(self._repo.common / "objects"),
            "GIT_LITERAL_PATHSPECS": "0",
            # Without the user's settings there is no filter for a candidate's .gitattributes to name.
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.excludesFile",
            "GIT_CONFIG_VALUE_0": str(self._repo.common / "info/exclude"),
        }
        return run_git(self.folder, args, input=join_names(names), env=env, accept=accept).stdout


@dataclass(frozen=True)
class Twin:
    """The checkout and the scratch folder of a first shell, whose path and temporary files a second shell uses too."""

    checkout: Checkout
    scratch: Path


@contextmanager
def lease(repo: Repository, commit: str, *, history: bool = False, confined: bool = True) -> Iterator[Checkout]:
    """Reserve a clean checkout of a commit, given by its id. With `history`, it has the user's branches and tags.

    `confined` says whether commands will run in a sandbox, which hides the checkout's real path from them.
    """
    with _pooled_slot(repo) if confined else _temporary_slot() as slot:
        checkout = Checkout(repo, slot, commit)
        checkout._reset(history=history)
        with _failing_if_deleted(checkout.folder):
            yield checkout


@contextmanager
def _pooled_slot(repo: Repository) -> Iterator[Path]:
    for number in itertools.count():
        if lock := try_lock(repo.state.checkouts / f"{number}.lock"):
            with lock:
                yield repo.state.checkouts / str(number)
            return


@contextmanager
def _temporary_slot() -> Iterator[Path]:
    """Give a slot outside the repository.

    Node, Cargo and pytest search the folders above a checkout, and would find the user's files there.
    Jest ignores every file that has .git or node_modules in its path.
    """
    slot = Path(tempfile.mkdtemp(prefix="scarsd-")).resolve()
    try:
        yield slot
    finally:
        remove(slot)


@contextmanager
def _failing_if_deleted(folder: Path) -> Iterator[None]:
    """Fail if the checkout is deleted while in use, since the result would read as every file removed."""
    descriptor = os.open(folder, os.O_RDONLY)  # Held, so that no new folder can get the same inode.
    try:
        yield
        if not (folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat())):
            raise OSError(errno.ENOENT, "The checkout was deleted while it was in use", str(folder))
    finally:
        os.close(descriptor)


def export(repo: Repository, commit: str, slot: Path) -> Path:
    """Return a commit's files alone, in a folder under `slot`."""
    checkout = Checkout(repo, slot, commit)
    checkout._check_out()
    return checkout.folder


def is_leftover(path: str) -> bool:
    name = path.rpartition("/")[2]
    is_cache = name in _CACHES or name.startswith(".coverage.")
    return is_cache or name.lower() == ".git" or name.endswith(_LEFTOVER_SUFFIXES)


def _and_parents(path: str) -> Iterator[str]:
    """Yield `a/b/c`, `a/b` and `a`."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _with_ancestors(folders: Iterable[str]) -> set[str]:
    return {above for folder in folders for above in _and_parents(folder)}


def _ctime(path: str) -> float:
    """Return when a path last changed. One that is gone counts as newer than any other."""
    try:
        return os.lstat(path).st_ctime_ns
    except FileNotFoundError:
        return math.inf
