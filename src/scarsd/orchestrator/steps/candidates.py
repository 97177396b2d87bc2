"""Turns a commit into a candidate: its diff, its forbidden edits and its conflict markers."""

from collections.abc import Callable, Collection

from scarsd.contracts.record import Record
from scarsd.contracts.results import Job
from scarsd.contracts.text import storable
from scarsd.ledger.entries import BranchBase, Candidate
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.diff.split import is_snapshot, is_test_file
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.git.merge import marked
from scarsd.workspace.git.repository import Repository


def hand_in(repo: Repository, state: TicketState, record: Record, commit: str) -> Candidate:
    """Make a candidate of what a tests job or a fix job left, noting the edits that the job had no right to make."""
    tests = state.settings.tests
    is_test, may_update = is_test_file(tests), is_snapshot(tests)
    edited = [change.path for change in repo.changes(record.commit, commit)]
    if record.job is Job.TESTS:
        forbidden = [path for path in edited if not is_test(path)]
    else:
        forbidden = [path for path in edited if is_test(path) and not may_update(path)]
    clean = repo.candidate(repo.graft(commit, record.commit, forbidden), record.base) if forbidden else commit
    return candidate_of(repo, state, commit, forbidden=forbidden, clean=clean)


def candidate_of(
    repo: Repository, state: TicketState, commit: str, *, forbidden: Collection[str] = (), clean: str | None = None
) -> Candidate:
    clean = clean or commit
    for kept in {commit, clean}:
        repo.keep(f"candidates/{kept}", kept)
    repros = state.repairs.repro_files
    return Candidate(
        commit=commit,
        tree=repo.tree_of(commit),
        diff=summarize_diff(repo, state.opened.base, commit, state.settings.tests, state.gate.checking),
        forbidden_edits=tuple(map(storable, forbidden)),
        clean=clean,
        altered_repros=tuple(path for path, content in repros.items() if repo.read(commit, path) != content),
        unresolved=unresolved(repo, state, state.delivery.branch_base, commit) if state.delivery.branch_base else {},
    )


def unresolved(repo: Repository, state: TicketState, branch_base: BranchBase, commit: str) -> dict[str, Job]:
    """The files that still hold a marker from the merge's conflicts, and the job that may change each."""
    if not branch_base.conflicts:
        return {}
    owner, conflicted = owner_of(state), {conflict.path for conflict in branch_base.conflicts}
    return {storable(path): owner(path) for path in marked(repo, commit, branch_base.sides, conflicted)}


def owner_of(state: TicketState) -> Callable[[str], Job]:
    is_test = is_test_file(state.settings.tests)
    return lambda path: Job.TESTS if is_test(path) else Job.FIX
