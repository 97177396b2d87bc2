"""Every ticket at a glance, with those that need a person first."""

from contextlib import closing, suppress
from dataclasses import dataclass, field

from rich.console import Console

from scarsd.cli.terminal.outcome import headline, print_answers, print_pull
from scarsd.cli.terminal.screen import hang
from scarsd.contracts.text import counted
from scarsd.contracts.transcript import Usage
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.storage.locks import is_held
from scarsd.views.outcome import situation
from scarsd.views.pull_request import pull_lines
from scarsd.views.summary import URGENCY, Summary, summarize
from scarsd.views.text import one_line, spend
from scarsd.workspace.git.repository import Repository

_FINISHED_SHOWN = 10


@dataclass
class Inbox:
    tickets: list[tuple[Summary, TicketState]] = field(default_factory=list)
    has_older: bool = False
    deafness: str = ""
    """Why the daemon cannot read its label, which must not look like having no work."""
    # One damaged record must not hide the others.
    broken: list[UnusableRecord] = field(default_factory=list)


def read_inbox(repo: Repository, *, everything: bool) -> Inbox:
    inbox = Inbox()
    with suppress(OSError):
        inbox.deafness = repo.state.polling.read_text() if is_held(repo.state.daemon_lock) else ""
    if not repo.state.ledger.exists():
        return inbox
    with closing(Ledger(repo.state.ledger)) as ledger:
        finished = ledger.tickets(live=False, limit=-1 if everything else _FINISHED_SHOWN + 1)
        shown = finished if everything else finished[:_FINISHED_SHOWN]
        inbox.has_older = len(shown) < len(finished)
        for ticket in ledger.tickets(live=True) + shown:
            try:
                state = Journal(ledger, ticket).state
            except UnusableRecord as error:
                inbox.broken.append(error)
            else:
                inbox.tickets.append((summarize(repo, state), state))
    inbox.tickets.sort(key=lambda each: _urgency(each[0]))
    return inbox


def _urgency(summary: Summary) -> int:
    needs_person = summary.service_error or (summary.pull_request and summary.pull_request.needs_person)
    return URGENCY.get("waiting" if needs_person else summary.status, len(URGENCY))


def print_inbox(console: Console, inbox: Inbox) -> None:
    if not inbox.tickets:
        if not inbox.broken:
            hang(console, "", "No ticket has been run here. Write tickets/ID.md, then `scarsd run ID`.")
        return
    for summary, state in inbox.tickets:
        hang(console, "", headline(summary))
        if not state.delivery.end:
            hang(console, "  ", one_line(situation(summary, state), 300))
            for obligation in summary.open if summary.status in ("waiting", "refused") else ():
                hang(console, "  ", one_line(f"{obligation.condition}: {obligation.why}", 300))
        print_pull(console, "  ", pull_lines(state))
        hang(console, "  ", f"{summary.branch}, " * bool(summary.branch) + spend(summary.spent), "dim")
        if not state.delivery.end:
            print_answers(console, summary.next)
        console.print()
    total = sum((summary.spent for summary, _ in inbox.tickets), Usage())
    older = " --all adds older finished tickets." if inbox.has_older else ""
    hang(console, "", f"{counted(len(inbox.tickets), 'ticket')}: {spend(total)}.{older}", "dim")
