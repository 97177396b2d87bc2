"""`scarsd check`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer


class ProofChoice(StrEnum):
    AUTO = "auto"
    RED_GREEN = "red_green"
    NO_REGRESSION = "no_regression"


_PROOFS: dict[ProofChoice, Literal["red_green", "no_regression"]] = {
    ProofChoice.RED_GREEN: "red_green",
    ProofChoice.NO_REGRESSION: "no_regression",
}


def check(
    branch: Annotated[
        str | None, typer.Argument(metavar="[BRANCH]", help="A branch, a commit or A..B. By default, your checkout.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="What it would merge into. Usually main.")] = None,
    ticket: Annotated[str | None, typer.Option(metavar="T", help="Have a critic judge it against this.")] = None,
    critic: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Who reviews.")] = None,
    no_critic: Annotated[bool, typer.Option("--no-critic", help="Ask no critic, even with a ticket.")] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run the tests unconfined. Only for code that you trust.")
    ] = False,
    proof: Annotated[
        ProofChoice, typer.Option(help="With auto, a change that has no code in it needs no failing test.")
    ] = ProofChoice.AUTO,
    pinned: Annotated[
        bool, typer.Option("--pinned", help="Hold it if the tests accept a wrong version of a changed line.")
    ] = False,
    waive: Annotated[list[str] | None, typer.Option(metavar="CONDITION", help="Pass it without this.")] = None,
    because: Annotated[str, typer.Option(metavar="TEXT", help="The reason for a waiver.")] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a CI summary.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
    reports: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write JSON, Markdown and GitHub's annotations here.")
    ] = None,
) -> None:
    """Prove your uncommitted work, or a branch that anyone wrote."""
    import trio

    from scarsd.api.check import prepare_check, run_check
    from scarsd.cli.terminal.reports import clear_reports, write_reports
    from scarsd.cli.terminal.running import print_result, read_stdin, terminal_frontend
    from scarsd.contracts.base import SetupError
    from scarsd.views.markdown import as_markdown

    if markdown and as_json:
        raise SetupError("--markdown and --json both take standard output. Choose one.")
    if reports:
        clear_reports(reports)
    frontend = terminal_frontend(stderr=True)
    prepared = prepare_check(
        Path.cwd(),
        branch,
        base=base,
        ticket=ticket,
        stdin=read_stdin(ticket),
        critics=critic or (),
        with_critic=not no_critic,
        sandbox=not no_sandbox,
        proof=_PROOFS.get(proof),
        pinned=pinned,
        waive=waive or (),
        because=because,
        notify=frontend.notify,
    )
    result = trio.run(run_check, prepared, frontend)
    if reports and result.reports:
        write_reports(reports, result.reports[0].summary, result.states[0])
    if markdown and result.reports:
        print(as_markdown(result.reports[0].summary, result.states[0]))
    else:
        print_result(result, as_json=as_json)
    raise typer.Exit(result.exit_code)
