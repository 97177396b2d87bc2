"""Prints the inbox and the fleet's nodes."""

from rich.console import Console

from scarsd.api.nodes import FleetStatus
from scarsd.api.status import Inbox
from scarsd.cli.terminal.outcome import headline, print_answers, print_pull
from scarsd.cli.terminal.screen import hang
from scarsd.contracts.text import counted
from scarsd.contracts.transcript import Usage
from scarsd.views.outcome import situation
from scarsd.views.pull_request import pull_lines
from scarsd.views.text import one_line, spend


def print_inbox(console: Console, inbox: Inbox) -> None:
    if not inbox.tickets:
        if not inbox.unusable:
            hang(console, "", "No ticket has been run here. Write tickets/ID.md, then `scarsd run ID`.")
        return
    for view in inbox.tickets:
        summary, state = view.summary, view.state
        hang(console, "", headline(summary))
        if not state.delivery.end:
            hang(console, "  ", one_line(situation(summary, state), 300))
            for obligation in summary.open if summary.status in ("waiting", "refused") else ():
                hang(console, "  ", one_line(f"{obligation.condition}: {obligation.why}", 300))
        print_pull(console, "  ", pull_lines(state))
        branch = summary.branch
        if summary.branch_state and summary.branch_state != "unchanged":
            branch = f"{branch} ({summary.branch_state.replace('_', ' ')})"
        hang(console, "  ", f"{branch}, {spend(summary.spent)}" if branch else spend(summary.spent), "dim")
        if not state.delivery.end:
            print_answers(console, summary.next)
        console.print()
    total = sum((view.summary.spent for view in inbox.tickets), Usage())
    older = " --all adds older finished tickets." if inbox.has_older else ""
    hang(console, "", f"{counted(len(inbox.tickets), 'ticket')}: {spend(total)}.{older}", "dim")


def print_fleet(console: Console, fleet: FleetStatus | None) -> None:
    if fleet:
        console.print()
        hang(console, "", fleet.headline, "bold" if fleet.is_up else "yellow")
        for node in fleet.nodes:
            hang(console, "  ", node)
