"""Git LFS: a commit holds a pointer, and the user's clone holds the content. Nothing is ever downloaded."""

import hashlib
import os
import re
import tempfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from scarsd.workspace.git.program import run_git

_OID_LINE = "^oid sha256:[0-9a-f]{64}$"


@lru_cache(maxsize=4)  # One for each square.
def lfs_objects(git_dir: Path, commit: str) -> Mapping[str, Path]:
    """Map each of a commit's LFS files to the place of its content, which is there only if it was fetched."""
    with tempfile.TemporaryDirectory(prefix="scarsd-") as empty:
        # With an empty work tree, git takes the attributes from the index, and so from this commit.
        env = {
            "GIT_DIR": str(git_dir),
            "GIT_WORK_TREE": empty,
            "GIT_INDEX_FILE": f"{empty}/index",
            "GIT_LITERAL_PATHSPECS": "0",
        }

        def git(*args: str) -> str:
            return os.fsdecode(run_git(Path(empty), args, env=env, accept=(0, 1)).stdout)

        git("read-tree", commit)
        plain = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "--text", "-z")
        pointers = git("grep", "--cached", *plain, "-E", _OID_LINE, "--", ":(attr:filter=lfs)")
        store = git_dir / (git("config", "--type=path", "lfs.storage").strip() or "lfs") / "objects"
    return {path: store / oid[:2] / oid[2:4] / oid for path, oid in re.findall(r"([^\0]+)\0.*:(\w+)\n", pointers)}


def has_content(file: Path, lfs_object: Path) -> bool:
    """Return whether a file is still a copy of an LFS object, which is named by its digest."""
    if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest() == lfs_object.name
