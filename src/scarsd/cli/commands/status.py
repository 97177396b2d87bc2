"""`scarsd status`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer


def status(
    ticket: Annotated[str | None, typer.Argument(metavar="[TICKET]", help="Leave it out for the inbox.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object, or a list for the inbox.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List every finished ticket, not the last ten.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep a live board up, until Ctrl-C.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Draw the ticket's gate, with all its evidence.")] = False,
) -> None:
    """Show where a ticket stands, or what needs you."""
    from scarsd.contracts.base import SetupError

    if explain and (ticket is None or as_json or everything or watch):
        raise SetupError("--explain draws one ticket's gate, and takes no other flag: scarsd status TICKET --explain")
    if watch and (as_json or everything):
        raise SetupError("--watch draws a board of the open tickets, and takes neither --json nor --all. Choose one.")
    if watch:
        _show_board(ticket)
    elif ticket is None:
        _show_inbox(as_json=as_json, everything=everything)
    else:
        _show_ticket(ticket, as_json=as_json, explain=explain)


def _show_ticket(ticket: str, *, as_json: bool, explain: bool) -> None:
    from scarsd.api import nodes, status
    from scarsd.cli.terminal.explain import print_gate
    from scarsd.cli.terminal.outcome import headline, print_outcome
    from scarsd.cli.terminal.screen import hang, new_console
    from scarsd.cli.terminal.status import print_fleet

    console = new_console()
    if as_json:
        print(json.dumps(status.status(Path.cwd(), ticket).summary.model_dump(mode="json"), indent=2))
    elif explain:
        view = status.status(Path.cwd(), ticket)
        hang(console, "", headline(view.summary))
        print_gate(console, view.state)
    else:
        report, fleet = status.full_status(Path.cwd(), ticket)
        print_outcome(console, report)
        if fleet:
            print_fleet(console, nodes.fleet_status(Path.cwd(), fleet))


def _show_inbox(*, as_json: bool, everything: bool) -> None:
    from scarsd.api import nodes, status
    from scarsd.cli.terminal.screen import new_console
    from scarsd.cli.terminal.status import print_fleet, print_inbox

    inbox = status.inbox(Path.cwd(), everything=everything)
    if inbox.polling_error:
        print(inbox.polling_error, file=sys.stderr)
    if as_json:
        print(json.dumps([view.summary.model_dump(mode="json") for view in inbox.tickets], indent=2))
    else:
        print_inbox(new_console(), inbox)
        print_fleet(new_console(), nodes.fleet_status(Path.cwd()))
    if inbox.unusable:
        raise inbox.unusable[0]


def _show_board(ticket: str | None) -> None:
    from scarsd.api.status import watch_board
    from scarsd.cli.terminal.board import show_board
    from scarsd.cli.terminal.screen import new_console

    with watch_board(Path.cwd(), ticket) as board, suppress(KeyboardInterrupt):
        show_board(new_console(), board)
