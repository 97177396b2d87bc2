"""`scarsd check`."""

from enum import StrEnum
from typing import Annotated

import typer


class ProofChoice(StrEnum):
    AUTO = "auto"
    RED_GREEN = "red_green"
    NO_REGRESSION = "no_regression"


def check(
    branch: Annotated[str, typer.Argument(metavar="BRANCH", help="A branch or commit, by anyone.")],
    base: Annotated[str | None, typer.Option(metavar="REF", help="What it would merge into. Usually main.")] = None,
    ticket: Annotated[str | None, typer.Option(metavar="T", help="What the critic judges it against.")] = None,
    critic: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Who reviews.")] = None,
    no_critic: Annotated[bool, typer.Option("--no-critic", help="Tests only: no key, ticket or settings.")] = False,
    proof: Annotated[
        ProofChoice, typer.Option(help="With auto, a change that has no code in it needs no failing test.")
    ] = ProofChoice.AUTO,
    waive: Annotated[list[str] | None, typer.Option(metavar="CONDITION", help="Pass it without this.")] = None,
    because: Annotated[str, typer.Option(metavar="TEXT", help="The reason for a waiver.")] = "",
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a CI summary.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Prove a branch that a person or another agent wrote."""
    import os
    import sys
    from contextlib import closing
    from dataclasses import replace
    from functools import partial
    from pathlib import Path

    from scarsd.api.run import exit_code, report, watch
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.base import SetupError
    from scarsd.ledger.journal import Journal
    from scarsd.ledger.store import Ledger
    from scarsd.orchestrator.intake.check import CheckRequest, advance_waivers, open_check, trusted_tracker
    from scarsd.orchestrator.intake.ticket_run import TicketRun
    from scarsd.trackers.lookup import find_ticket, ticket_notices
    from scarsd.views.markdown import as_markdown
    from scarsd.views.summary import summarize
    from scarsd.workspace.git.repository import Repository

    if markdown and as_json:
        raise SetupError("--markdown and --json both take standard output. Choose one.")
    if critic and no_critic:
        raise SetupError("--critic and --no-critic contradict each other. Choose one.")
    repo = Repository.discover(Path.cwd())
    asked = CheckRequest(
        branch=branch,
        base=base,
        ticket=None,
        with_critic=not no_critic,
        proof=None if proof is ProofChoice.AUTO else "red_green" if proof is ProofChoice.RED_GREEN else "no_regression",
        flags={"roles.critic": critic} if critic else {},
    )
    if ticket:
        tracker = partial(trusted_tracker, repo, asked)
        found = find_ticket(repo, Path.cwd(), ticket, sys.stdin.buffer, tracker)
        asked = replace(asked, ticket=found)
        sys.stderr.writelines(f"{notice}\n" for notice in ticket_notices(found))
        if found.key:
            # Workers are spared the checkout's tokens, and the base may have named another.
            os.environ.pop(tracker().token_env or "", None)
    opened = open_check(repo, asked)
    waivers = advance_waivers(opened, waive or [], because)
    if repo.resolve(branch) == repo.resolve("HEAD") and repo.is_dirty():
        print("Uncommitted changes are left out of the check.", file=sys.stderr)
    with closing(Ledger(repo.state.ledger)) as ledger:
        journal = Journal(ledger, opened.ticket.id)
        ticket_run = TicketRun(journal, opened, fresh=True, waivers=waivers)
        watch(repo, ledger, [ticket_run], new_console(stderr=True))
        if not markdown or not journal.links:
            raise typer.Exit(report(repo, [journal], as_json=as_json))
        summary = summarize(repo, journal.state)
        print(as_markdown(summary, journal.state))
        raise typer.Exit(exit_code([summary]))
