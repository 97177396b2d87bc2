"""Works out what a coding agent changed in one turn. It runs twice in every turn, so it imports little."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError
from scarsd.workspace.git.repository import GitError, Repository
from scarsd.workspace.git.uncommitted import checkout_tree

# The entries of the reflog that bring in commits which someone made earlier.
_PULLS = ("pull", "initial pull")
_MOVES = (*_PULLS, "checkout", "merge", "rebase", "reset")


class TurnStart(Frozen):
    tree: str
    head: str | None
    reflog_length: int
    time: float = 0


@dataclass(frozen=True)
class _ReflogEntry:
    commit: str
    time: int
    action: str


@dataclass(frozen=True)
class TurnChange:
    """Two commits on no branch. The first is the parent of the second."""

    base: str
    commit: str


def repository_at(folder: Path) -> Repository | None:
    try:
        return Repository.discover(folder)
    except GitError:
        raise
    except SetupError:
        return None


def current_tree(repo: Repository) -> str:
    # As in `check`, settings that git does not track are the person's own.
    return checkout_tree(repo, leave_out=["scarsd.toml"])


def note_start(repo: Repository) -> TurnStart:
    tree, head = current_tree(repo), repo.resolve("HEAD")
    return TurnStart(tree=tree, head=head, reflog_length=len(_reflog(repo)), time=time.time())


def recall_start(repo: Repository, began: float) -> TurnStart | None:
    """Work out the start for a worktree that the agent entered or made after its turn began."""
    if not (entries := _reflog(repo)):
        return None
    length = max(1, sum(entry.time < int(began) for entry in entries))
    head = entries[length - 1].commit
    return TurnStart(tree=repo.tree_of(head), head=head, reflog_length=length, time=began)


def turn_change(repo: Repository, start: TurnStart | None, tree: str, ignored: Collection[str]) -> TurnChange | None:
    """Return what leads from the turn's start, or else from HEAD, to `tree`. None if the agent changed nothing."""
    if start and start.tree == tree:
        return None
    if not (head := repo.resolve("HEAD")):
        raise SetupError("This repository has no commit yet. Commit the project first.")
    moved_to = _moved_to(repo, start) if start else None
    parent = moved_to or (start and start.head) or head
    before = repo.tree_of(parent)
    is_first_commit = start and not start.head and not moved_to
    if before == tree and not is_first_commit:
        return None
    if start and (is_first_commit or start.head == parent):
        before = start.tree
    elif start:  # What was uncommitted came along to the other commit.
        paths = [each.path for each in repo.changes(start.head, start.tree)] if start.head else repo.files(start.tree)
        before = repo.graft(parent, start.tree, paths)
    if (before := repo.graft(before, tree, ignored)) == tree:
        return None
    if not set(repo.files(before)).difference(ignored):
        raise SetupError("The project was empty before it, so there is nothing to compare it with.")
    base = repo.candidate(before, parent)
    return TurnChange(base, repo.candidate(tree, base))


def branch_left_behind(repo: Repository, start: TurnStart) -> str | None:
    """Name the branch with the turn's last commit, if the agent has since switched to one that lacks it."""
    made = [entry.commit for entry in _reflog(repo)[start.reflog_length :] if entry.action.startswith("commit")]
    if not made or repo.is_ancestor(made[-1], "HEAD"):
        return None
    found = repo.git("for-each-ref", "--count=1", "--format=%(refname:short)", "--contains", made[-1], "refs/heads")
    return found.decode(errors="replace").strip() or None


def _moved_to(repo: Repository, start: TurnStart) -> str | None:
    """Return where the agent switched or pulled to before it first committed. That work is not the agent's."""
    commit = None
    for entry in _reflog(repo)[start.reflog_length :]:
        if not entry.action.startswith(_MOVES) or _brings_own_work(repo, start, entry):
            break
        commit = entry.commit
    return commit


def _brings_own_work(repo: Repository, start: TurnStart, entry: _ReflogEntry) -> bool:
    """Say whether it brings a commit that was written in this clone during the turn, as in another worktree."""
    if entry.action.startswith(_PULLS):
        return False
    known = ["--remotes", *([start.head] if start.head else [])]
    dates = repo.git("log", "--no-merges", "--no-show-signature", "--format=%at", entry.commit, "--not", *known, "--")
    return any(int(date) > start.time for date in dates.split())


def _reflog(repo: Repository) -> list[_ReflogEntry]:
    """List each commit that HEAD has been at, the oldest first."""
    if not repo.resolve("HEAD"):
        return []
    log = repo.git("log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    rows = (line.decode(errors="replace").split(" ", 2) for line in reversed(log.splitlines()))
    return [_ReflogEntry(commit, int(when.strip("HEAD@{}")), action) for commit, when, action in rows]
