"""Handling folders that a command has written to. Nothing here follows a symlink or trusts a permission."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

# A command can nest folders past PATH_MAX, where the host could no longer name them.
LONGEST_PATH = 900


def remove(path: Path) -> None:
    """Delete whatever is there, however deep and however locked."""
    try:
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
    except FileNotFoundError:
        return
    path.chmod(0o700)
    pending = [path]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            child = Path(entry.path)
            if not entry.is_dir(follow_symlinks=False):
                child.unlink()
                continue
            child.chmod(0o700)
            # Hoisting each folder to the top keeps paths short: a command can nest them past PATH_MAX.
            pending.append(child if folder is path else child.rename(path / os.urandom(8).hex()))
        if folder is not path:
            folder.rmdir()
    path.rmdir()


def remove_within(top: Path, relative: Path) -> None:
    """Delete `top / relative`, unless the way there leads through a link."""
    if make_folder(top, relative.parent):
        remove(top / relative)


def contents(top: Path, folders: Collection[str]) -> list[Path]:
    """Return the files, links and whole folders that lie in `top` or in one of its `folders`, other than those."""
    found, pending = [], [Path()]
    while pending:
        folder = pending.pop()
        make_folder(top, folder)
        for entry in list(os.scandir(top / folder)):
            path, is_folder = folder / entry.name, entry.is_dir(follow_symlinks=False)
            if str(path) in folders and is_folder:
                pending.append(path)
            elif str(path) not in folders and (is_folder or entry.is_symlink() or entry.is_file()):
                found.append(path)
    return sorted(found)


def walk(top: Path, enter: Callable[[str], bool]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Return the files and symlinks under `top`, in the folders that `enter` accepts. An entry is good until the next.

    Folders are unlocked on the way. Pipes and sockets, on which git would block, are deleted.
    """
    pending = [""]
    while pending:
        prefix = pending.pop()
        folder = top / prefix
        if stat.S_IMODE(folder.lstat().st_mode) != 0o755:
            folder.chmod(0o755)
        # Through a descriptor, each stat resolves one name instead of a whole path.
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            for entry in list(os.scandir(descriptor)):
                name = prefix + entry.name
                if entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    yield name, entry
                elif not entry.is_dir(follow_symlinks=False):
                    (top / name).unlink()
                elif enter(name):
                    pending.append(f"{name}/")
        finally:
            os.close(descriptor)


def make_folder(top: Path, relative: Path, *, replace: bool = False) -> bool:
    """Make `top / relative` a real folder. A file or symlink in the way is replaced, or else the answer is False."""
    folder = top
    for part in ("", *relative.parts):
        folder /= part
        try:
            mode = folder.lstat().st_mode
        except FileNotFoundError:
            folder.mkdir()
            continue
        if not stat.S_ISDIR(mode):
            if not replace:
                return False
            folder.unlink()
            folder.mkdir()
        elif mode & 0o700 != 0o700:
            folder.chmod(0o755)
    return True
