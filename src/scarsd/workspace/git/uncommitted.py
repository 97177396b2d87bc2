"""Storing the user's checkout as it stands. Its files, its index and its stash are only read."""

import os
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from scarsd.workspace.git.checkouts import is_leftover
from scarsd.workspace.git.program import join_names, split_names
from scarsd.workspace.git.repository import Repository


def commit_checkout(repo: Repository, leave_out: Collection[str] = ()) -> str:
    """Return a commit of `checkout_tree`, on no branch."""
    # In the middle of a merge, what the other side brings is no part of the change.
    parents = [commit for name in ("HEAD", "MERGE_HEAD") if (commit := repo.resolve(name))]
    return repo.commit(checkout_tree(repo, leave_out), parents, "Uncommitted changes")


def checkout_tree(repo: Repository, leave_out: Collection[str] = ()) -> str:
    """Return the tree that `git add --all && git commit` would store.

    Of the untracked files, `leave_out`, caches, virtual environments and nested repositories are left out.
    """
    own_index = os.fsdecode(repo.git("rev-parse", "--git-path", "index")).removesuffix("\n")
    with tempfile.TemporaryDirectory(prefix="scarsd-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        with suppress(FileNotFoundError):
            # The copy keeps the index's time, by which git tells which files it must read again.
            shutil.copy2(repo.root / own_index, Path(folder, "index"))
        repo.git("add", "--update", env=env)
        untracked = split_names(repo.git("ls-files", "-z", "--others", "--exclude-standard", env=env))
        new = [path for path in _without_leftovers(untracked) if path not in leave_out]
        repo.git("update-index", "--add", "--replace", "-z", "--stdin", input=join_names(new), env=env)
        return repo.git("write-tree", env=env).decode().strip()


def _without_leftovers(untracked: Collection[str]) -> list[str]:
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg"))
    return [
        path
        for path in untracked
        if not path.endswith("/")  # Git lists a nested repository as a folder.
        and not path.startswith(environments)
        and not any(map(is_leftover, PurePosixPath(path).parts))
    ]
