"""Makes the branches and commits that a team sees: named, signed off and signed as its rules ask."""

from collections.abc import Sequence
from typing import NamedTuple

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Delivery
from scarsd.contracts.text import printable
from scarsd.workspace.git.program import run_git
from scarsd.workspace.git.repository import GitError, Repository

_PART_BYTES = 250  # Each part of a name is a file, with `.lock` after it while git writes it.


class Made(NamedTuple):
    commit: str
    unsigned_because: str | None = None


def commit_as_user(repo: Repository, tree: str, parents: Sequence[str], message: str) -> Made:
    """Sign the commit if git is set to. A key that needs a person must not hold up finished work."""
    if not repo.is_set("commit.gpgSign"):
        return Made(repo.commit(tree, parents, message))
    try:
        return Made(repo.commit(tree, parents, message, sign=True))
    except GitError as error:
        return Made(repo.commit(tree, parents, message), " ".join(printable(str(error)).split())[:300].rstrip("."))


def sign_off(repo: Repository, delivery: Delivery) -> list[str]:
    """Return the `Signed-off-by` trailer, if one is wanted."""
    is_wanted = repo.is_set("format.signOff") if delivery.signoff is None else delivery.signoff
    if is_wanted and (author := repo.author()):
        return [f"Signed-off-by: {author}"]
    if delivery.signoff:
        raise SetupError("delivery.signoff needs your name and email. Set user.name and user.email with `git config`.")
    return []


def require_creatable(repo: Repository, branch: str) -> None:
    """Refuse a name that git does not allow, that is taken, or that another branch is in the way of."""
    is_odd = branch.startswith(("-", "refs/")) or branch in ("HEAD", "@") or not branch.isprintable()
    is_long = any(len(part.encode()) > _PART_BYTES for part in branch.split("/"))
    ref = f"refs/heads/{branch}"
    if is_odd or is_long or run_git(repo.root, ("check-ref-format", ref), accept=(0, 1)).returncode:
        raise SetupError(f"git cannot have a branch named {branch!r}. Change delivery.branch, or rename the ticket.")
    near = repo.git("for-each-ref", "--format=%(refname:strip=2)", f"refs/heads/{branch.partition('/')[0]}")
    for other in near.decode(errors="replace").splitlines():
        if other == branch:
            raise branch_taken(branch)
        if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
            remedy = f"Change delivery.branch, or rename it: git branch -m {other} NEW-NAME"
            raise SetupError(f"The branch {other} is in the way of {branch}. {remedy}")


def branch_taken(branch: str) -> SetupError:
    return SetupError(
        f"The branch {branch} exists already, and scarsd overwrites nothing. "
        f"Rename it with `git branch -m {branch} NEW-NAME`, then run again."
    )
