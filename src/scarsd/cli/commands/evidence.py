"""`scarsd evidence add`."""

from pathlib import Path
from typing import Annotated

import typer

evidence = typer.Typer(
    help="Hand in what scarsd cannot observe, such as a result of outside CI.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@evidence.command(short_help="Record values for a ticket's conditions.")
def add(
    ticket: Annotated[str, typer.Argument(metavar="TICKET")],
    values: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help="As in ci.passed=true ci.coverage=93.0")],
    commit: Annotated[
        str | None, typer.Option(metavar="REF", help="What they were measured on. By default, the latest candidate.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Sign them with this SSH key.")] = None,
) -> None:
    """Record values for the ticket's conditions, and say what each condition makes of them."""
    from scarsd.api.journals import read_journal
    from scarsd.cli.commands.declare import what_follows
    from scarsd.cli.terminal.explain import print_requirement
    from scarsd.cli.terminal.screen import hang, new_console
    from scarsd.gate.conditions import leaves
    from scarsd.gate.expressions import TEAM
    from scarsd.ledger.state.gate_status import GateStatus
    from scarsd.orchestrator.statements import submit
    from scarsd.views.narration import identity_words

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        submitted = submit(repo, journal, values, commit, key)
    console, gate_status = new_console(), GateStatus(journal.state)
    hang(console, "", f"Recorded for tree {submitted.tree[:12]} ({identity_words(submitted)}).")
    keys = {TEAM + each for each in submitted.values}
    for name in gate_status.team:
        if any(leaf.key in keys for leaf in leaves(gate_status.conditions[name].requirement)):
            print_requirement(console, journal.state, gate_status, name)
    print(what_follows(repo, journal))
