"""What a tree that was handed in amounts to."""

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
    """The candidate that a TDD job left, and which of its edits were not its to make."""
    tests = state.settings.tests
    is_test, may_update = is_test_file(tests), is_snapshot(tests)
    edited = [change.path for change in repo.changes(record.commit, commit)]
    if record.job is Job.TESTS:
        forbidden_edits = [path for path in edited if not is_test(path)]
    else:
        forbidden_edits = [path for path in edited if is_test(path) and not may_update(path)]
    clean = (
        repo.candidate(repo.graft(commit, record.commit, forbidden_edits), record.base) if forbidden_edits else commit
    )
    return candidate_of(repo, state, commit, forbidden_edits=forbidden_edits, clean=clean)


def candidate_of(
    repo: Repository,
    state: TicketState,
    commit: str,
    *,
    forbidden_edits: Collection[str] = (),
    clean: str | None = None,
) -> Candidate:
    clean = clean or commit
    for kept in {commit, clean}:
        repo.keep(f"candidates/{kept}", kept)
    repros = {path: item.finding.repro.content for path, item in state.repairs.repros.items() if item.finding.repro}
    return Candidate(
        commit=commit,
        tree=repo.tree_of(commit),
        diff=summarize_diff(repo, state.opened.base, commit, state.settings.tests, state.gate.checking),
        forbidden_edits=tuple(map(storable, forbidden_edits)),
        clean=clean,
        altered_repros=tuple(path for path, content in repros.items() if repo.read(commit, path) != content.encode()),
        unresolved=unresolved(repo, state, state.delivery.branch_base, commit) if state.delivery.branch_base else {},
    )


def unresolved(repo: Repository, state: TicketState, branch_base: BranchBase, commit: str) -> dict[str, Job]:
    """The files that still hold a marker of the footing's conflicts, and the job that may change each."""
    if not branch_base.conflicts:
        return {}
    owner, conflicted = owner_of(state), {conflict.path for conflict in branch_base.conflicts}
    return {storable(path): owner(path) for path in marked(repo, commit, branch_base.sides, conflicted)}


def owner_of(state: TicketState) -> Callable[[str], Job]:
    is_test = is_test_file(state.settings.tests)
    return lambda path: Job.TESTS if is_test(path) else Job.FIX
