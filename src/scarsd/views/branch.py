"""Says what has become of a delivered branch. The ledger knows only where scarsd left it."""

from typing import Literal, assert_never

from scarsd.ledger.entries import Delivered
from scarsd.workspace.git.repository import Repository

BranchState = Literal["unchanged", "moved", "merged_and_deleted", "deleted"]


def branch_state(repo: Repository, delivered: Delivered) -> BranchState:
    if tip := repo.resolve(f"refs/heads/{delivered.branch}"):
        return "unchanged" if tip == delivered.commit else "moved"
    # A clone that was given only the ledger lacks the commit, and an orphan branch has no HEAD.
    can_compare = repo.resolve(delivered.commit) and repo.resolve("HEAD")
    return "merged_and_deleted" if can_compare and repo.is_ancestor(delivered.commit, "HEAD") else "deleted"


def branch_sentence(delivered: Delivered, state: BranchState) -> str:
    branch, commit = delivered.branch, delivered.commit[:12]
    match state:
        case "unchanged":
            return f"Branch {branch} is at {commit}."
        case "moved":
            return f"Branch {branch} has moved since its delivery. Only {commit} was proven."
        case "merged_and_deleted":
            return f"Branch {branch} was deleted. Its commit {commit} is merged into HEAD."
        case "deleted":
            return f"Branch {branch} was deleted. It was delivered at {commit}."
        case _:
            assert_never(state)
