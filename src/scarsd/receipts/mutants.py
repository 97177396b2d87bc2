"""Which mutants a candidate gets. A run tries them, and a rerun looks for any that the record left out."""

from scarsd.ledger.entries import Candidate
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.projects import is_inside
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.mutants import Found, find_mutants


def mutants_due(repo: Repository, state: TicketState, candidate: Candidate) -> Found:
    is_ignored = matcher(state.settings.mutants.ignore)
    # A project whose tests do not run would have nothing but survivors.
    folders = [each.folder for each in state.settings.tests.each]
    files = [
        path for path in candidate.diff.code_files if not is_ignored(path) and any(is_inside(path, f) for f in folders)
    ]
    # A refactor is meant to behave like the code that it replaces, so no test could object to undoing a part.
    return find_mutants(repo, state.opened.base, candidate.commit, files, undo=state.proof_kind == "red_green")
