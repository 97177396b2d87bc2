"""Works out what a coding agent changed in one turn. It runs twice in every turn, so it imports little."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError
from scarsd.workspace.git.repository import GitError, Repository
from scarsd.workspace.git.uncommitted import checkout_tree

# The entries of the reflog that bring in commits which someone made earlier.
_MOVES = ("checkout", "pull", "merge", "rebase", "reset")


class TurnStart(Frozen):
    tree: str
    head: str | None
    reflog_length: int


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
    head = repo.resolve("HEAD")
    return TurnStart(tree=current_tree(repo), head=head, reflog_length=len(_reflog(repo)) if head else 0)


def turn_change(repo: Repository, start: TurnStart | None, tree: str, ignored: Collection[str]) -> TurnChange | None:
    """Return what leads from the turn's start, or else from HEAD, to `tree`. None if the agent changed nothing."""
    if start and start.tree == tree:
        return None
    if not (head := repo.resolve("HEAD")):
        raise SetupError("This repository has no commit yet. Commit the project first.")
    parent = (_moved_to(repo, start) or start.head or head) if start else head
    before = repo.tree_of(parent)
    if before == tree:
        return None
    if start and start.head in (parent, None):
        before = start.tree
    elif start and start.head:  # What was uncommitted came along to the other commit.
        before = repo.graft(parent, start.tree, [change.path for change in repo.changes(start.head, start.tree)])
    if (before := repo.graft(before, tree, ignored)) == tree:
        return None
    base = repo.candidate(before, parent)
    return TurnChange(base, repo.candidate(tree, base))


def _moved_to(repo: Repository, start: TurnStart) -> str | None:
    """Return where the agent switched or pulled to before it first committed. That work is not the agent's."""
    moves = list(takewhile(lambda entry: entry[1].startswith(_MOVES), _reflog(repo)[start.reflog_length :]))
    return moves[-1][0] if moves else None


def _reflog(repo: Repository) -> list[tuple[str, str]]:
    """List each commit that HEAD has been at and how it got there, the oldest first."""
    lines = repo.git("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--").splitlines()
    entries = (line.decode(errors="replace").partition(" ") for line in reversed(lines))
    return [(commit, action) for commit, _, action in entries]
