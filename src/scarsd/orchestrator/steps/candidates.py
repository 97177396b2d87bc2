"""Turns a commit into a candidate: its diff, its forbidden edits and its conflict markers."""

from collections.abc import Callable, Collection

from scarsd.contracts.record import Record
from scarsd.contracts.results import Job
from scarsd.contracts.text import storable
from scarsd.ledger.entries import BranchBase, Candidate
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.diff.split import Split, is_snapshot, is_test_file
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.git.merge import marked
from scarsd.workspace.git.repository import Repository


def hand_in(repo: Repository, state: TicketState, record: Record, commit: str) -> Candidate:
    """Make a candidate of what a tests job or a fix job left, noting the edits that the job had no right to make."""
    tests = state.settings.tests
    split = Split(repo, record.commit, commit, tests, state.opened.rules)
    if record.job is Job.TESTS:
        forbidden = list(split.code_files)
        tree = split.new_tests_on_old_code() if forbidden else None
    else:
        # Tests inside the source may follow the code in a refactor, or into a new file. Replay still runs the old ones.
        edited = {change.path for change in split.changes if change.status == "M" and state.proof_kind == "red_green"}
        frozen, may_update = {*split.whole_test_files, *edited}, is_snapshot(tests)
        forbidden = [path for path in split.test_files if path in frozen and not may_update(path)]
        tree = repo.graft(commit, split.old_tests_on_new_code(), forbidden) if forbidden else None
    clean = repo.candidate(tree, record.base) if tree else commit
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
        diff=summarize_diff(
            repo, state.opened.base, commit, state.settings.tests, state.gate.checking, state.opened.rules
        ),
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
