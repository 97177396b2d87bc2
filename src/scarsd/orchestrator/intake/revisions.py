"""Works out which change a person means by the arguments of `check`, and what it is compared with."""

from dataclasses import dataclass

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify
from scarsd.contracts.text import printable
from scarsd.orchestrator.intake.ticket import resolve_base
from scarsd.settings.files import FILE_NAME
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.uncommitted import commit_checkout

_USUAL_BASES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")


@dataclass(frozen=True)
class Revisions:
    commit: str
    label: str | None
    """What the person calls the commit, such as its branch. None stands for the checkout as it stands."""
    base: str
    """What it would merge into, as a person would type it."""


def find_revisions(repo: Repository, name: str | None, base: str | None, notify: Notify) -> Revisions:
    """`name` is a branch, a commit or a range such as `A..B`. Without one, the checkout is taken as it stands."""
    if name is None:
        return _checkout(repo, base, notify)
    start, dots, end = name.replace("...", "..").partition("..")
    if dots and not repo.resolve(name):
        if base:
            raise SetupError(printable(f"{name} names its own base. Leave out --base."))
        base, name = start or "HEAD", end or "HEAD"
        _commit_named(repo, base)
    commit = _commit_named(repo, name)
    if commit == repo.resolve("HEAD") and repo.is_dirty():
        notify("Uncommitted changes are left out of the check. Name no branch to include them.")
    target = base or _usual_base(repo)
    # A branch with no commit of its own must not pass on the merits of the commit that it starts from.
    branch = repo.branch_named(name)
    means_one_commit = not dots and (branch is None or (base is None and branch == repo.branch_named(target)))
    if means_one_commit and repo.is_ancestor(commit, resolve_base(repo, target)):
        if not repo.resolve(f"{commit}~1"):
            raise SetupError(
                f"{name} has no parent to compare with. If this clone is shallow, run `git fetch --unshallow`."
            )
        notify(f"{name} is already on {target}, so it is compared with its parent.")
        target = f"{name}~1"
    return Revisions(commit, name, target)


def require_own_settings(repo: Repository, base: str) -> None:
    """Refuse a base whose settings the person never took in. They could lift the sandbox, or send a token away."""
    commit = resolve_base(repo, base)
    if (settings := repo.read(commit, FILE_NAME)) is None:
        return
    for name in filter(repo.resolve, ("HEAD", "@{upstream}", *_USUAL_BASES)):
        if repo.read(name, FILE_NAME) == settings or repo.is_ancestor(commit, name):
            return
    raise SetupError(
        printable(
            f"{base} has a {FILE_NAME} that neither this checkout nor the default branch has had, and a check runs "
            "under its base's settings. Name another base, or ask the user to run `scarsd check` on this one."
        )
    )


def _checkout(repo: Repository, base: str | None, notify: Notify) -> Revisions:
    resolve_base(repo, None)
    if base is None and _is_on_default_branch(repo):
        base = "@{upstream}" if repo.resolve("@{upstream}") else "HEAD"
    base = base or _usual_base(repo)
    commit = commit_checkout(repo, leave_out=[FILE_NAME])
    start = repo.merge_base(resolve_base(repo, base), commit)
    if start and repo.tree_of(start) == repo.tree_of(commit):
        raise SetupError(
            f"There is nothing to check: this checkout changes nothing against {base}. "
            "Name a branch or a commit, or check the last commit with --base HEAD~1."
        )
    for path, (clone, _) in repo.submodules(commit).items():
        if clone.is_dirty():
            notify(printable(f"Uncommitted changes in the submodule {path} are left out of the check."))
    return Revisions(commit, None, base)


def _is_on_default_branch(repo: Repository) -> bool:
    if (current := repo.branch_named("HEAD")) is None:
        return False
    if usual := next(filter(repo.resolve, _USUAL_BASES), None):
        return repo.branch_named(usual) == current
    return len(repo.git("for-each-ref", "refs/heads").splitlines()) == 1


def _usual_base(repo: Repository) -> str:
    if name := next(filter(repo.resolve, _USUAL_BASES), None):
        return name
    raise SetupError("This repository has no main or master to compare with. Name the branch with --base REF.")


def _commit_named(repo: Repository, name: str) -> str:
    if commit := repo.resolve(name):
        return commit
    raise SetupError(printable(f"There is no branch or commit {name}. `git branch --all` lists the branches."))
