"""Picks the scars for a worker's brief: those about the files that it works on, as many as fit."""

import posixpath
import re
from dataclasses import dataclass, field

from scarsd.contracts.results import Job
from scarsd.contracts.scar import Scar
from scarsd.ledger.state.ticket import TicketState
from scarsd.settings.scars import concerning, scars_at
from scarsd.workspace.git.repository import Repository

SCARS_LIMIT = 8_000


@dataclass
class ScarSelection:
    commit: str
    given: dict[str, Scar] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)
    others: int = 0
    """How many concern other files."""


def scars_for(repo: Repository, state: TicketState, job: Job) -> ScarSelection:
    """Read them from the base, where no job can have changed them, or from a check's target, which may be newer."""
    scars = scars_at(repo, commit := state.opened.target or state.opened.base)
    names = concerning(scars, relevant_files(repo, state, job)) if scars else []
    found, room = ScarSelection(commit, others=len(scars) - len(names)), SCARS_LIMIT
    for name in names:
        scar = scars[name]
        size = sum(map(len, (name, *scar.paths, scar.wound, scar.trap, scar.reflex, scar.check or "")))
        if size <= room:
            found.given[name], room = scar, room - size
        else:
            found.cut.append(name)
    return found


def relevant_files(repo: Repository, state: TicketState, job: Job) -> set[str]:
    if job is Job.PLAN:
        # There is no plan yet to name any, so they are the files that the ticket names.
        words = {word.strip(".").removeprefix("/") for word in re.findall(r"[\w./-]+", state.ticket.text)}
        return {path for path in repo.files(state.opened.base) if {path, posixpath.basename(path)} & words}
    diff = state.change.candidate.diff if state.change.candidate else None
    files = {*diff.test_files, *diff.code_files} if diff else set()
    if job in (Job.TESTS, Job.FIX):
        files.update(state.planning.plan.plan.files if state.planning.plan else ())
        findings = (item.finding for item, _ in state.repairs.accepted if not item.condition)
        files.update(finding.path for finding in findings if finding.path)
    return files
