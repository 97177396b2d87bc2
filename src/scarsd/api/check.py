"""Proves a change that a person or another agent wrote.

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
from scarsd.contracts.text import printable
from scarsd.contracts.ticket import ProofKind
from scarsd.execution.environment import withhold_tokens
from scarsd.ledger.entries import Opened, Waived
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.intake.check import CheckRequest, advance_waivers, open_check, trusted_settings
from scarsd.orchestrator.intake.pictures import with_pictures
from scarsd.orchestrator.intake.revisions import find_revisions, require_own_settings
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.settings.files import FILE_NAME
from scarsd.trackers.lookup import find_ticket, ticket_notices
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class PreparedCheck:
    repo: Repository
    opened: Opened
    waivers: Sequence[Waived]


def prepare_check(
    folder: Path,
    branch: str | None = None,
    *,
    base: str | None = None,
    ticket: str | None = None,
    stdin: bytes = b"",
    critics: Sequence[str] = (),
    with_critic: bool = True,
    sandbox: bool = True,
    proof: ProofKind | None = None,
    pinned: bool = False,
    waive: Sequence[str] = (),
    because: str = "",
    by_agent: bool = False,
    notify: Notify = ignore,
) -> PreparedCheck:
    """Refuse whatever cannot work, before anything is spent or recorded.

    Without a `branch`, the checkout is taken as it stands. Without a `ticket`, no critic is asked.
    `stdin` is the text of the ticket `-`.
    """
    if critics and not with_critic:
        raise SetupError("--critic and --no-critic contradict each other. Choose one.")
    if critics and not ticket:
        raise SetupError("A critic judges a change against its ticket. Add --ticket FILE, or leave out --critic.")
    repo = Repository.discover(folder)
    for unread in _settings_below_top(repo, folder):
        notify(printable(f"{unread} is not read. Settings go in {FILE_NAME} at the top of the repository."))
    revisions = find_revisions(repo, branch, base, notify)
    if by_agent:
        require_own_settings(repo, revisions.base)
    with_critic = with_critic and bool(ticket)
    request = CheckRequest(
        revisions, with_critic=with_critic, proof=proof, critics=critics, sandbox=sandbox, pinned=pinned
    )
    if ticket:
        # The base's tracker is used, so that a branch cannot choose where the token goes.
        found = find_ticket(repo, folder, ticket, BytesIO(stdin), lambda: trusted_settings(repo, request).tracker)
        request = replace(request, ticket=found)
        for notice in ticket_notices(found):
            notify(notice)
    opened = open_check(repo, request, notify)
    if with_critic:
        opened = with_pictures(repo, opened, notify)
    withhold_tokens(opened.config.settings)  # The base may name other tokens than the checkout does.
    return PreparedCheck(repo, opened, advance_waivers(opened, waive, because))


def _settings_below_top(repo: Repository, folder: Path) -> list[Path]:
    """List the settings files between `folder` and the top of the repository, which a person may expect to count."""
    files = (each / FILE_NAME for each in (folder.resolve(), *folder.resolve().parents) if repo.root in each.parents)
    return [file.relative_to(repo.root) for file in files if file.exists()]


async def run_check(check: PreparedCheck, frontend: Frontend | None = None, agent: str | None = None) -> RunResult:
    """Run the tests, and the critic if there is one, and record the result."""
    with closing(Ledger(check.repo.state.ledger)) as ledger:
        journal = Journal(ledger, check.opened.ticket.id)
        ticket_run = TicketRun(journal, check.opened, fresh=True, waivers=check.waivers, agent=agent)
        return await drive_tickets(check.repo, [ticket_run], frontend or Frontend())
