"""What a checkout gets besides its commit's files, such as `.venv` and submodules. No command changes the source."""

import os
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment
from scarsd.storage.locks import held
from scarsd.workspace.git.checkouts import Checkout, export
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import make_folder, remove
from scarsd.workspace.runners.command_line import mentions
from scarsd.workspace.sandbox.downloads import add_crates, add_go_modules
from scarsd.workspace.sandbox.editables import (
    checkout_above,
    checkouts_named,
    install_files,
    is_small_file,
    read_install,
    redirect,
)
from scarsd.workspace.sandbox.toolchains import Toolchains, find_toolchains, path_folders

Location = Literal["checkout", "home"]


@dataclass(frozen=True)
class SharedPath:
    path: Path
    """Where it appears, relative to its place."""
    source: Path
    origins: Mapping[Location, Path]
    """Where each place was when it was made, which its scripts and links may spell out."""
    mounted: bool
    """Whether a sandbox mounts it, which is cheaper than a copy. A mount point cannot be deleted or renamed."""
    place: Location = "checkout"


def search_path(repo: Repository, environment: Environment) -> str:
    """Return the PATH for commands. An entry that reaches the repository through a symlink is given its real name."""
    entries = environment.tests.env.get("PATH", environment.path).split(os.pathsep)
    for index, entry in enumerate(entries):
        for above in reversed(Path(entry).parents) if entry.startswith("/") else ():
            if Path(os.path.realpath(above)) == repo.root:
                entries[index] = str(repo.root / Path(entry).relative_to(above))
                break
    return os.pathsep.join(entries)


def toolchains_of(repo: Repository, environment: Environment) -> Toolchains:
    """Find the user's toolchains. What `tests.setup` builds is not searched, or it could choose what is mounted."""
    shared = (repo.root / path / "bin" for path in environment.sandbox.share or ())
    toolchains = find_toolchains([*path_folders(search_path(repo, environment)), *shared])
    # A command that can download needs a cache that it can write to, which the sandbox's private home gives it.
    if not environment.tests.setup and not (environment.sandbox.network and environment.sandbox.is_confined):
        manifests = repo.git("ls-files", "-z", "--", "*go.mod", "*Cargo.toml", env={"GIT_LITERAL_PATHSPECS": "0"})
        if b"go.mod\0" in manifests:
            add_go_modules(toolchains)
        if b"Cargo.toml\0" in manifests:
            add_crates(toolchains)
    return toolchains


def is_environment(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", ".bin")
    return folder.name == "node_modules" or any(os.path.lexists(folder / mark) for mark in marks)


def find_shared_paths(repo: Repository, environment: Environment) -> list[SharedPath]:
    """List `sandbox.share` and, without `tests.setup`, any environment in the repository that is on PATH."""
    paths = {_checked(repo, name) for name in environment.sandbox.share or ()}
    if not environment.tests.setup:
        prefixes = (folder.parent for folder in path_folders(search_path(repo, environment)))
        paths |= {
            each.relative_to(repo.root) for each in prefixes if repo.root in each.parents and is_environment(each)
        }
    link_trees = {tree for path in paths for tree in _link_trees(repo, repo.root / path)}
    paths |= link_trees
    outermost = {path: (repo.root / path).resolve() for path in sorted(paths) if paths.isdisjoint(path.parents)}
    return [
        SharedPath(path, source, {"checkout": repo.root}, mounted=source.is_dir() and path not in link_trees)
        for path, source in outermost.items()
    ]


def outside_prefixes(repo: Repository, environment: Environment, toolchains: Toolchains) -> set[Path]:
    """Return the installations outside the checkout that a command may start a Python from."""
    named = (Path(word) for word in mentions(environment.tests.command or "") if word.startswith("/"))
    reached = {folder.parent for folder in path_folders(search_path(repo, environment))}
    reached |= {program.parent.parent for program in named}
    prefixes = {
        *reached,
        *(path.parent for path in toolchains.paths if path.name == "lib"),
        *(version for path in toolchains.paths if path.name == "versions" for version in path.glob("*")),
        *(Path(os.path.expanduser(name)) for name in environment.sandbox.read),  # noqa: PTH111
    }
    shared = {(repo.root / path).resolve() for path in environment.sandbox.share or ()} - reached
    return {prefix for prefix in prefixes - shared if prefix.is_absolute() and not prefix.is_relative_to(repo.root)}


def copy_in(repo: Repository, share: SharedPath, folder: Path, places: Mapping[Location, Path]) -> None:
    """Copy a shared path into `folder`, and point its scripts and links at where commands will see the files."""
    copy = folder / share.path
    if not make_folder(folder, share.path.parent) or not _is_vacant(copy):
        return
    if share.source.is_symlink() or not share.source.is_dir():
        shutil.copy2(share.source, copy, follow_symlinks=False)
        return
    shutil.copytree(share.source, copy, symlinks=True, copy_function=_copy_file, dirs_exist_ok=True)
    # The source may be an environment elsewhere, whose scripts use its real name.
    moves = {repo.root: places["checkout"], share.source: places[share.place] / share.path}
    moves |= {origin: places[place] for place, origin in share.origins.items()}
    origin, seen_at = share.origins[share.place], places["checkout"]
    for parent, folders, files in os.walk(copy):
        for link in filter(Path.is_symlink, (Path(parent, name) for name in (*folders, *files))):
            made_in = origin / link.parent.relative_to(folder)
            target = Path(os.path.normpath(made_in / link.readlink()))
            if link.readlink().is_absolute() or not target.is_relative_to(origin):
                link.unlink()
                link.symlink_to(_moved(repo, target, moves, seen_at))
    scripts = filter(is_small_file, (*copy.glob("bin/*"), *copy.glob(".bin/*")))
    for file in (*scripts, *install_files(copy)):
        if file.resolve().is_relative_to(copy) and b"\0" not in (content := file.read_bytes()):
            text = os.fsdecode(content)
            moved = redirect(text, dict.fromkeys(checkouts_named(repo, text), seen_at) | moves)
            if moved != text:
                file.write_bytes(os.fsencode(moved))
                # The folder's name is the environment's to choose, so it may be a link.
                if not (file.parent / "__pycache__").is_symlink():
                    for bytecode in file.parent.glob(f"__pycache__/{file.stem}.*"):
                        bytecode.unlink()


def _moved(repo: Repository, target: Path, moves: Mapping[Path, Path], seen_at: Path) -> Path:
    if any(map(target.is_relative_to, moves)):
        return Path(redirect(str(target), moves))
    # `npm link` reaches a checkout by way of a second link, in npm's own folder.
    for spelling in (target, Path(os.path.realpath(target))):
        if checkout := checkout_above(repo, spelling):
            return seen_at / spelling.relative_to(checkout)
    return target


def _copy_file(source: str, copy: str) -> None:
    if stat.S_ISREG(os.lstat(source).st_mode):
        shutil.copy2(source, copy)


def _is_vacant(path: Path) -> bool:
    """Return whether nothing is there, or only an empty folder, as for a submodule."""
    return not os.path.lexists(path) or (not path.is_symlink() and path.is_dir() and not any(path.iterdir()))


def _link_trees(repo: Repository, prefix: Path) -> set[Path]:
    """Find the git-ignored folders of links without which a strict editable install of setuptools finds nothing."""
    lines = (line for file in install_files(prefix) for line in read_install(file).splitlines())
    trees = (Path(line) for line in lines if line.startswith("/") and "/__editable__." in line)
    return {
        tree.resolve().relative_to(repo.root) for tree in trees if tree.is_dir() and repo.root in tree.resolve().parents
    }


def _checked(repo: Repository, name: str) -> Path:
    path = Path(name)
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise SetupError(
            f"sandbox.share: {name!r} is not a path inside the repository. For one outside it, use sandbox.read."
        )
    if not (repo.root / path).exists():
        raise SetupError(f"sandbox.share: {name} does not exist in {repo.root}. Create it, or take it off the list.")
    return path


def submodule_paths(repo: Repository, checkout: Checkout) -> list[SharedPath]:
    if not os.path.lexists(checkout.folder / ".gitmodules"):
        return []
    return [
        SharedPath(
            Path(path), _cached(repo.state.cache / "submodules", clone, pin), {"checkout": repo.root}, mounted=True
        )
        for path, (clone, pin) in repo.submodules(checkout.commit).items()
    ]


def _cached(cache: Path, clone: Repository, pin: str) -> Path:
    files, staging = cache / pin, cache / f"{pin}.partial"
    with held(cache / f"{pin}.lock"):
        if not files.exists():
            remove(staging)
            _export(clone, pin, staging).rename(files)
            remove(staging)
    return files


def _export(clone: Repository, pin: str, staging: Path) -> Path:
    files = export(clone, pin, staging)
    for number, (path, (inner, inner_pin)) in enumerate(clone.submodules(pin).items()):
        _export(inner, inner_pin, staging / str(number)).rename(files / path)
    return files
