"""Checks a plan's citations against git, and picks the jobs that the plan needs."""

import posixpath
import re
from collections.abc import Collection

from scarsd.contracts.decoding import decode
from scarsd.contracts.results import Citation, Job, Plan
from scarsd.contracts.settings import Tests
from scarsd.contracts.ticket import ProofKind
from scarsd.ledger.state.ticket import TicketState
from scarsd.workspace.diff.split import is_test_file
from scarsd.workspace.git.repository import Repository


def check_citations(repo: Repository, state: TicketState, plan: Plan) -> tuple[Plan, tuple[str, ...]]:
    """Return the plan with only the citations that hold, and what was wrong with the others."""
    premises, unfounded = [], []
    for premise in plan.premises:
        citations = [each.model_copy(update={"path": _relative(repo, each.path)}) for each in premise.citations]
        flaws = [_flaw(repo, state, citation) for citation in citations]
        sound = tuple(citation for citation, flaw in zip(citations, flaws, strict=True) if flaw is None)
        unfounded += [flaw for flaw in flaws if flaw]
        status = premise.status if sound else "unknown"
        premises.append(premise.model_copy(update={"citations": sound, "status": status}))
    update = {
        "premises": tuple(premises),
        "files": tuple(_relative(repo, path) for path in plan.files if path.strip()),
        "failing_tests": tuple(_relative(repo, name) for name in plan.failing_tests),
        "changed_tests": tuple(_relative(repo, name) for name in plan.changed_tests),
    }
    return plan.model_copy(update=update), tuple(unfounded)


def jobs_for(proof: ProofKind, files: Collection[str], tests: Tests) -> tuple[Job, ...]:
    """Without a red proof, only the jobs that own the plan's files run."""
    if proof == "red_green":
        return (Job.TESTS, Job.FIX)
    is_test = is_test_file(tests)
    owners = {Job.TESTS if is_test(path) else Job.FIX for path in files}
    return tuple(job for job in (Job.TESTS, Job.FIX) if job in owners) or (Job.FIX,)


def _relative(repo: Repository, name: str) -> str:
    path, separator, test = name.strip().partition("::")
    return posixpath.normpath(path.removeprefix(f"{repo.root}/")) + separator + test


def _flaw(repo: Repository, state: TicketState, citation: Citation) -> str | None:
    if citation.path == state.ticket.source:
        return f"{citation.path} is the ticket itself"
    # The planning worker's HEAD was the base, wherever the user's is now.
    revision = re.sub(r"^(HEAD\b|@)", state.opened.base, citation.commit or "HEAD")
    where = f"{citation.path} at {citation.commit}" if citation.commit else citation.path
    commit = repo.resolve(revision) if citation.commit else revision
    if commit is None or (content := repo.read(commit, citation.path)) is None:
        return f"{where} does not exist"
    quote = " ".join(citation.quote.split())
    if not quote or quote not in " ".join(decode(content).text.split()):
        return f"{where} does not contain {citation.quote[:200]!r}"
    return None
