"""The `.git` that commands see in a checkout. It is written afresh for each lease, and the host never reads it."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import make_folder, remove

# A checkout holds the tree's exact bytes, whatever its .gitattributes ask for: what is tested is what is delivered.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
_SHA256_LENGTH = 64


def create_git_dir(folder: Path, commit: str) -> None:
    """Write what `git init` would, without the cost of a process."""
    for name in ("info", "objects/info", "refs/heads"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    config = "[user]\nname = scarsd\nemail = scarsd@localhost\n[gc]\nauto = 0\n"
    if len(commit) == _SHA256_LENGTH:
        config += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
    (folder / "config").write_text(config)
    (folder / "info/attributes").write_text(_ATTRIBUTES)
    (folder / "HEAD").write_text(f"{commit}\n")


def create_private_git(repo: Repository, tree: Path, commit: str, index: Path, *, history: bool) -> None:
    folder = tree / ".git"
    create_git_dir(folder, commit)
    borrow_objects(tree, [repo.common / "objects"])
    shutil.copy2(index, folder / "index")
    for name in ("shallow", "info/exclude"):
        if (repo.common / name).is_file():
            shutil.copyfile(repo.common / name, folder / name)
    if history:
        refs = repo.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
        (folder / "packed-refs").write_bytes(refs)


def borrow_objects(tree: Path, stores: Sequence[Path]) -> None:
    """Say where the user's objects are, which differs between the host and a sandbox."""
    if make_folder(tree, Path(".git/objects/info")):
        alternates = tree / ".git/objects/info/alternates"
        remove(alternates)
        alternates.write_bytes(b"".join(os.fsencode(store) + b"\n" for store in stores))


def borrowed_stores(objects: Path, depth: int = 5) -> list[Path]:
    """Return the stores that the user's own borrows from, as after `git clone --reference`. Git follows five links."""
    alternates = objects / "info/alternates"
    if not depth or not alternates.is_file():
        return []
    lines = os.fsdecode(alternates.read_bytes()).splitlines()
    stores = [Path(os.path.normpath(objects / line)) for line in lines if line and not line.startswith("#")]
    return [found for store in stores for found in (store, *borrowed_stores(store, depth - 1))]
