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
    from scarsd.api.evidence import add_evidence
    from scarsd.cli.terminal.explain import print_requirement
    from scarsd.cli.terminal.screen import hang, new_console

    added, console = add_evidence(Path.cwd(), ticket, values, commit=commit, key=key), new_console()
    hang(console, "", added.confirmation)
    for name in added.conditions:
        print_requirement(console, added.state, added.gate_status, name)
    print(added.what_follows)
