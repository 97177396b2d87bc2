"""`scarsd status`."""

import json
import sys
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
    from scarsd.api.inbox import print_inbox, read_inbox
    from scarsd.api.journals import read_journal
    from scarsd.cli.terminal.nodes import print_nodes
    from scarsd.cli.terminal.outcome import print_outcome
    from scarsd.cli.terminal.screen import new_console
    from scarsd.ledger.switch import has_work
    from scarsd.views.outcome import describe
    from scarsd.views.summary import summarize
    from scarsd.workspace.git.repository import Repository

    if explain:
        _explain(ticket, has_other_flags=as_json or everything or watch)
        return
    if watch:
        _watch(ticket, has_other_flags=as_json or everything)
        return
    if ticket is not None:
        with read_journal(Path.cwd(), ticket) as (repo, journal):
            if as_json:
                print(json.dumps(summarize(repo, journal.state).model_dump(mode="json"), indent=2))
            else:
                print_outcome(new_console(), describe(repo, journal.state))
                if has_work(journal.state):
                    print_nodes(new_console(), repo, journal.state.settings.fleet)
        return
    repo = Repository.discover(Path.cwd())
    inbox = read_inbox(repo, everything=everything)
    if inbox.deafness:
        print(inbox.deafness, file=sys.stderr)
    if as_json:
        print(json.dumps([summary.model_dump(mode="json") for summary, _ in inbox.tickets], indent=2))
    else:
        print_inbox(new_console(), inbox)
        print_nodes(new_console(), repo)
    if inbox.broken:
        raise inbox.broken[0]


def _explain(ticket: str | None, *, has_other_flags: bool) -> None:
    from scarsd.api.journals import read_journal
    from scarsd.cli.terminal.explain import print_gate
    from scarsd.cli.terminal.outcome import headline
    from scarsd.cli.terminal.screen import hang, new_console
    from scarsd.contracts.base import SetupError
    from scarsd.views.summary import summarize

    if ticket is None or has_other_flags:
        raise SetupError("--explain draws one ticket's gate, and takes no other flag: scarsd status TICKET --explain")
    with read_journal(Path.cwd(), ticket) as (repo, journal):
        hang(console := new_console(), "", headline(summarize(repo, journal.state)))
        print_gate(console, journal.state)


def _watch(ticket: str | None, *, has_other_flags: bool) -> None:
    from pathlib import Path

    from scarsd.api.journals import watch_ledger
    from scarsd.cli.terminal.board import Board
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.base import SetupError
    from scarsd.trackers.lookup import id_for

    if has_other_flags:
        raise SetupError("--watch draws a board of the open tickets, and takes neither --json nor --all. Choose one.")
    with watch_ledger(Path.cwd()) as (repo, ledger):
        Board(repo, ledger, ticket and id_for(repo, Path.cwd(), ticket)).watch(new_console())
