"""Compares this repository with the forge's, so that a push publishes only the change and loses nobody's work."""

from collections.abc import Container

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted
from scarsd.ledger.state.ticket import TicketState
from scarsd.trackers.errors import BranchMoved
from scarsd.trackers.protocols import Forge
from scarsd.workspace.git.conventions import commit_as_user, sign_off
from scarsd.workspace.git.merge import merge
from scarsd.workspace.git.repository import Repository


def choose_target(repo: Repository, forge: Forge, base: str, revision: str | None) -> str:
    """Pick the branch to merge into: the one named, or the default, or the checkout's if only that has the base."""
    named = repo.branch_named(revision) if revision else None
    if named and forge.fetch(repo, named):
        return named
    default = forge.default_branch()
    current = None if revision else repo.branch_named("HEAD")
    if current and current != default and not current.startswith("scarsd/"):
        for branch in (default, current):
            if (tip := forge.fetch(repo, branch)) and repo.is_ancestor(base, tip):
                return branch
    return default


def target_tip(repo: Repository, forge: Forge, into: str) -> str:
    if tip := forge.fetch(repo, into):
        return tip
    raise SetupError(f"The forge has no branch {into} for a pull request to go into. Push it, or give --base BRANCH.")


def require_public_base(repo: Repository, base: str, into: str, tip: str, name: str | None) -> None:
    """Refuse a base that is not on the forge. `name` is the ticket's, if it has work that could be moved."""
    if not (private := repo.commits(tip, base)):
        return
    instead = f"`scarsd run {name} --rebase --base {tip[:12]} --pr`" if name else f"--base {tip[:12]}"
    them = "it" if len(private) == 1 else "them"
    raise SetupError(
        f"The base {base[:12]} has {counted(len(private), 'commit')} that the forge's {into} lacks, and a pull request "
        f"would publish {them} too. Push {them} first, or stand on what the forge has: {instead}"
    )


def lost_commits(repo: Repository, remote: str | None, commit: str, ours: Container[str], into_tip: str) -> list[str]:
    """The commits of other people that the forge would lose if its branch went from `remote` to `commit`."""
    dropped = repo.commits(commit, remote) if remote else []
    unmerged = set(repo.commits(into_tip, remote)) if remote and dropped else set()
    return [each for each in dropped if each in unmerged and each not in ours]


def branch_in_use(branch: str, commit: str) -> BranchMoved:
    return BranchMoved(
        f"The forge has a branch {branch} with a commit that was not made here ({commit[:12]}), and scarsd overwrites "
        "nobody's work. Rename or delete that branch."
    )


def merge_pushed(repo: Repository, state: TicketState, remote: str | None) -> None:
    """Bring what people have pushed to the pull request into the branch here, where the next work builds on it."""
    branch, pull_request = state.ticket.branch, state.services.current
    local = repo.resolve(f"refs/heads/{branch}")
    if remote is None or pull_request is None or pull_request.pushed is None:
        return
    if local and (remote == pull_request.pushed or remote in state.services.authored):
        return
    if local and local != pull_request.pushed and repo.is_ancestor(remote, local):
        return
    is_behind = local is None or local == pull_request.pushed or repo.is_ancestor(local, remote)
    moved = remote if is_behind or local is None else _joined(repo, state, local, remote)
    if moved != local and not repo.swap_branch(branch, moved, local):
        raise SetupError(f"{branch} has just moved. Try again.")


def _joined(repo: Repository, state: TicketState, local: str, remote: str) -> str:
    branch, fork = state.ticket.branch, repo.merge_base(local, remote)
    if fork and not (merged := merge(repo, fork, remote, local)).conflicts:
        message = "\n\n".join([f"Merge what was pushed to {branch}", *sign_off(repo, state.settings.delivery)])
        return commit_as_user(repo, merged.tree, [local, remote], message).commit
    raise BranchMoved(
        f"Someone pushed {remote[:12]} to {branch}, and it conflicts with the branch here, so nothing was pushed. "
        f"Merge it: `git switch {branch} && git merge {remote[:12]}`. Then switch back, and "
        f"`scarsd run {state.ticket.id} --rebase --base {state.opened.base[:12]}` proves and pushes the result."
    )
