"""Finds where more work on a delivered branch starts. A person's commits are built on, and never rewritten."""

from dataclasses import replace

from scarsd.contracts.base import SetupError
from scarsd.contracts.text import storable
from scarsd.ledger.entries import BranchBase, Conflict
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.steps.candidates import candidate_of, owner_of, unresolved
from scarsd.orchestrator.steps.team_gate import pinned_signers, pinned_stages
from scarsd.workspace.git.merge import merge
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.unfetched import refuse_unfetched_changes


def current_branch_base(repo: Repository, state: TicketState, target: str | None) -> BranchBase:
    """Start from the branch with whatever people have added. `target` is the commit that it would merge into."""
    delivered = state.delivery.deliveries[-1].commit
    tip = _tip(repo, state, delivered)
    base = state.opened.base if tip == delivered else _base_under(repo, state, tip, target)
    if not repo.is_ancestor(base, tip):
        name, branch = state.ticket.id, state.ticket.branch
        raise SetupError(
            f"{branch} no longer grows from {base[:12]}, the base of {name}. Name what it grows from with --base REF, "
            f"or keep it under another name and put the delivery back: git branch -m {branch} NEW-NAME && "
            f"git branch {branch} {delivered[:12]}"
        )
    return _branch_base(repo, state, base, tip, (tip,), repo.tree_of(tip))


def rebased(repo: Repository, state: TicketState, target: str) -> BranchBase:
    """Move the change onto `target`. scarsd's own commits are replaced, and anyone else's are merged with it."""
    current = current_branch_base(repo, state, target)
    tip, branch = current.tip, state.ticket.branch
    if repo.is_ancestor(tip, target):
        raise SetupError(f"{branch} is merged into {target[:12]} already, so there is nothing to move. Delete it.")
    if repo.is_ancestor(target, tip):
        return current
    fork = repo.merge_base(tip, target)
    if fork is None:
        raise SetupError(
            f"{branch} and {target[:12]} have no commit in common. "
            "If this clone is shallow, run `git fetch --unshallow`. Otherwise name the right --base."
        )
    is_ahead = repo.is_ancestor(current.base, fork)
    ancestor = fork if is_ahead else current.base
    foreign = [commit for commit in repo.commits(ancestor, tip) if commit not in state.delivery.own_commits]
    if foreign and not is_ahead:
        raise SetupError(
            f"{branch} has a commit that scarsd did not make ({foreign[0][:12]}) and will not rewrite, and "
            f"{target[:12]} does not grow from its base. Move it yourself, then run this again: "
            f"git rebase --onto {target[:12]} {current.base[:12]} {branch}"
        )
    branch_base = _merged(repo, state, target, tip, (tip, target) if foreign else (target,), (ancestor, target, tip))
    if branch_base.candidate.tree == repo.tree_of(target) and not branch_base.conflicts:
        raise SetupError(f"{target[:12]} has all that {branch} changes, so there is nothing to move. Delete it.")
    return branch_base


def caught_up(repo: Repository, state: TicketState, branch_base: BranchBase) -> BranchBase:
    """Merge into the candidate what a person did to the branch while the candidate was being made."""
    assert state.change.candidate, "a reopened ticket always has one"
    tip = _tip(repo, state, branch_base.tip)
    base = _base_under(repo, state, tip, repo.resolve("HEAD"), must_grow=True)
    parents = (tip,) if repo.is_ancestor(base, tip) else (tip, base)
    return _merged(repo, state, base, tip, parents, (branch_base.tip, tip, state.change.candidate.commit))


def _tip(repo: Repository, state: TicketState, last: str) -> str:
    branch = state.ticket.branch
    if tip := repo.resolve(f"refs/heads/{branch}"):
        return tip
    raise SetupError(f"The branch {branch} is gone. Put it back with `git branch {branch} {last[:12]}`, and run again.")


def _base_under(repo: Repository, state: TicketState, tip: str, target: str | None, *, must_grow: bool = False) -> str:
    """Find the branch's base, which a person's merge or rebase moves: upstream's commits are no part of the change."""
    base = state.opened.base
    fork = repo.merge_base(tip, target) if target else None
    if fork is None or fork == tip or any(repo.is_ancestor(commit, fork) for commit in state.delivery.own_commits):
        return base
    was_left = not must_grow and not repo.is_ancestor(base, tip)
    return fork if was_left or repo.is_ancestor(base, fork) else base


def _merged(
    repo: Repository, state: TicketState, base: str, tip: str, parents: tuple[str, ...], commits: tuple[str, str, str]
) -> BranchBase:
    ancestor, theirs, ours = commits
    merged, owner = merge(repo, ancestor, theirs, ours), owner_of(state)
    conflicts = tuple(Conflict(path=storable(path), job=owner(path), why=why) for path, why in merged.conflicts.items())
    branch_base = _branch_base(repo, state, base, tip, parents, merged.tree)
    branch_base = branch_base.model_copy(update={"conflicts": conflicts, "sides": (theirs, ours)})
    marked = {"unresolved": unresolved(repo, state, branch_base, branch_base.candidate.commit)}
    return branch_base.model_copy(update={"candidate": branch_base.candidate.model_copy(update=marked)})


def _branch_base(
    repo: Repository, state: TicketState, base: str, tip: str, parents: tuple[str, ...], tree: str
) -> BranchBase:
    # As with any candidate, the branch's own commits stay out of it: their messages are an author's prose.
    commit = repo.candidate(tree, base)
    repo.refuse_unsupported(commit)
    refuse_unfetched_changes(repo, base, commit)
    repo.keep(f"candidates/{tip}", tip)
    stages = state.gate.stages if base == state.opened.base else pinned_stages(repo, base, state.settings)
    signers = None if base == state.opened.base else pinned_signers(repo, base, state.settings)
    moved = replace(state, opened=state.opened.moved(base, stages), delivery=replace(state.delivery, branch_base=None))
    candidate = candidate_of(repo, moved, commit)
    return BranchBase(base=base, stages=stages, signers=signers, tip=tip, parents=parents, candidate=candidate)
