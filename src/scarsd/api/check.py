"""Proves a branch that a person or another agent wrote.

`prepare_check` blocks, and `run_check` is async, so that a server can keep the first off its event loop.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path

from scarsd.api.driving import Frontend, RunResult, drive_tickets
from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.ticket import ProofKind
from scarsd.execution.environment import withhold_tokens
from scarsd.ledger.entries import Opened, Waived
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.intake.check import CheckRequest, advance_waivers, open_check, trusted_settings
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.trackers.lookup import find_ticket, ticket_notices
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class PreparedCheck:
    repo: Repository
    opened: Opened
    waivers: Sequence[Waived]


def prepare_check(
    folder: Path,
    branch: str,
    *,
    base: str | None = None,
    ticket: str | None = None,
    stdin: bytes = b"",
    critics: Sequence[str] = (),
    with_critic: bool = True,
    proof: ProofKind | None = None,
    waive: Sequence[str] = (),
    because: str = "",
    notify: Notify = ignore,
) -> PreparedCheck:
    """Refuse whatever cannot work, before anything is spent or recorded. `stdin` is the text of the ticket `-`."""
    if critics and not with_critic:
        raise SetupError("--critic and --no-critic contradict each other. Choose one.")
    repo = Repository.discover(folder)
    if not (commit := repo.resolve(branch)):
        raise SetupError(f"There is no branch or commit {branch}. `git branch --all` lists the branches.")
    request = CheckRequest(commit, branch, base, with_critic=with_critic, proof=proof, critics=critics)
    if ticket:
        # The base's tracker is used, so that a branch cannot choose where the token goes.
        found = find_ticket(repo, folder, ticket, BytesIO(stdin), lambda: trusted_settings(repo, request).tracker)
        request = replace(request, ticket=found)
        for notice in ticket_notices(found):
            notify(notice)
    opened = open_check(repo, request, notify)
    withhold_tokens(opened.config.settings)  # The base may name other tokens than the checkout does.
    waivers = advance_waivers(opened, waive, because)
    if commit == repo.resolve("HEAD") and repo.is_dirty():
        notify("Uncommitted changes are left out of the check.")
    return PreparedCheck(repo, opened, waivers)


async def run_check(check: PreparedCheck, frontend: Frontend | None = None) -> RunResult:
    """Run the tests, and the critic if there is one, and record the result."""
    with closing(Ledger(check.repo.state.ledger)) as ledger:
        journal = Journal(ledger, check.opened.ticket.id)
        ticket_run = TicketRun(journal, check.opened, fresh=True, waivers=check.waivers)
        return await drive_tickets(check.repo, [ticket_run], frontend or Frontend())
