"""Decides what `run` does with each name that it is given: start, resume, reopen or leave the ticket."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import read_file, read_stream
from scarsd.contracts.feedback import Feedback, split_feedback
from scarsd.contracts.ticket import Ticket
from scarsd.ledger.entries import Reopened
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.declarations import person
from scarsd.orchestrator.intake.reopen import for_feedback, for_rebase
from scarsd.orchestrator.intake.ticket import Opener, RunRequest, drift_notice, resolve_base, resumption
from scarsd.orchestrator.intake.ticket_run import TicketRun
from scarsd.storage.locks import is_held
from scarsd.trackers.files import existing_file
from scarsd.trackers.lookup import (
    closed_notice,
    find_ticket,
    id_for,
    is_one_source,
    require_one_source,
    require_same_ticket,
    ticket_notices,
)
from scarsd.workspace.git.repository import Repository


class Intake:
    """Serves one command. File names are relative to `folder`, and `stdin` is the text of the one named `-`."""

    def __init__(self, repo: Repository, ledger: Ledger, folder: Path, request: RunRequest, stdin: bytes) -> None:
        self._repo, self._ledger, self._folder, self._request, self._stdin = repo, ledger, folder, request, stdin
        self._opener = Opener(repo, request)
        self._started: dict[str, Ticket] = {}

    def journal(self, name: str) -> Journal:
        """Find the ticket's journal, and refuse a ticket that this command cannot run."""
        repo, request = self._repo, self._request
        journal = Journal(self._ledger, self._read(name).id if name == "-" else id_for(repo, self._folder, name))
        if (request.fresh or request.flags) and is_held(repo.state.ticket_lock(journal.ticket)):
            raise SetupError(
                f"{journal.ticket} is running in another process, so these flags would not apply. "
                "Leave them out to follow that run, or stop it first."
            )
        if journal.links and journal.state.is_check:
            raise SetupError(f"{journal.ticket} is a check, not a ticket. Repeat it: {journal.state.opened.command}")
        if journal.links and not request.fresh:
            require_same_ticket(repo, self._folder, name, journal.state.ticket)
        return journal

    def start_or_resume(self, journal: Journal, name: str) -> TicketRun:
        if self._request.fresh or not journal.links:
            return self._start(journal, self._read(name))
        state = journal.state
        if state.delivery.end or (self._request.plan_only and state.planning.plan):
            with suppress(SetupError):
                if existing_file(self._repo, self._folder, name) and self._read(name).text != state.ticket.text:
                    self._request.notify(drift_notice(journal.ticket, ["the ticket's text"]))
            return TicketRun(journal, None)
        return self._resume(journal, name)

    def reopen(self, journal: Journal, feedback_file: str | None) -> TicketRun:
        """Reopen a delivered ticket for the feedback in a file or, without one, to rebase it."""
        repo, request, name = self._repo, self._request, journal.ticket
        if not journal.links:
            raise SetupError(f"{name} has not been delivered here. Start it with `scarsd run {name}`.")
        if feedback_file is None:
            if (body := for_rebase(repo, journal.state, request)) is None:
                request.notify(f"{name} is up to date with {request.base or 'HEAD'}.")
            return TicketRun(journal, body)
        body = for_feedback(repo, journal.state, self._feedback(feedback_file), request)
        base = journal.state.opened.base
        has_moved = isinstance(body, Reopened) and body.branch_base.base != base
        if request.base and not has_moved and base != resolve_base(repo, request.base):
            raise SetupError(f"--feedback leaves {name} on {base[:12]}. To move it to {request.base}, use --rebase.")
        return TicketRun(journal, body)

    def _start(self, journal: Journal, ticket: Ticket) -> TicketRun:
        require_one_source(self._repo, self._started.setdefault(journal.ticket, ticket), ticket.source)
        opened = self._opener.open(ticket)
        if journal.links and not is_one_source(self._repo, earlier := journal.state.ticket.source, ticket.source):
            self._request.notify(f"{journal.ticket} was {earlier}, and starts over as {ticket.source}.")
        for notice in ticket_notices(ticket):
            self._request.notify(notice)
        return TicketRun(journal, opened, self._request.fresh)

    def _resume(self, journal: Journal, name: str) -> TicketRun:
        ticket = None
        try:
            ticket = self._read(name)
        except SetupError as error:  # The text is pinned, so a ticket outlives its file and its tracker.
            if journal.state.ticket.key:
                self._request.notify(f"Going on with {journal.ticket} as it was first read. {error}")
        resumed = resumption(self._repo, journal.state, ticket, self._request)
        if ticket and ticket.is_closed and journal.state.is_from(resumed.config.settings.tracker):
            self._request.notify(closed_notice(ticket))
        return TicketRun(journal, resumed)

    def _read(self, name: str) -> Ticket:
        return find_ticket(self._repo, self._folder, name, BytesIO(self._stdin))

    def _feedback(self, file: str) -> list[Feedback]:
        name = "The feedback on standard input" if file == "-" else f"The feedback in {file}"
        text = read_stream(BytesIO(self._stdin), name) if file == "-" else read_file(self._folder / file, name)
        if feedback := split_feedback(text, self._request.agent or person(self._repo).removeprefix("person ")):
            return feedback
        raise SetupError(
            f"{name} is empty. Write what should change, as prose or as a list with an entry for each point."
        )
