"""`scarsd run`."""

import os
from pathlib import Path
from typing import Annotated

import typer

_TICKET = "An id, a file, a URL, or -."
_POOL = "A litellm id, claude-code, codex, or a name from [models]. Repeat it for a pool."


def run(
    tickets: Annotated[list[str] | None, typer.Argument(metavar="TICKET...", help=_TICKET)] = None,
    message: Annotated[list[str] | None, typer.Option("-m", metavar="TEXT", help="The ticket itself.")] = None,
    archaeologist: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Who checks and plans.")] = None,
    tdd: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Who writes the tests and the fix.")] = None,
    critic: Annotated[list[str] | None, typer.Option(metavar="MODEL", help=f"Who reviews. {_POOL}")] = None,
    triage: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="Who sorts the findings.")] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="Start from this commit, not HEAD.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="How many tries each job gets.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start over with today's ticket, base and settings.")] = False,
    feedback: Annotated[str | None, typer.Option(metavar="FILE", help="Reopen a delivered ticket with this.")] = None,
    rebase: Annotated[bool, typer.Option("--rebase", help="Move a delivered branch onto HEAD, or --base.")] = False,
    pr: Annotated[bool, typer.Option("--pr", help="Push the delivered branch, and open a pull request.")] = False,
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Stop once there is a plan to read.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would run, and spend nothing.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Return at once, and work in the background.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print an object, or a list for several tickets.")] = False,
) -> None:
    """Start or resume tickets."""
    import trio

    from scarsd.api.run import RunOptions, detach_tickets, plan_run, run_tickets, setting_flags
    from scarsd.cli.terminal import running
    from scarsd.cli.terminal.screen import print_notice
    from scarsd.contracts.base import SetupError

    typed = "\n\n".join(message or ()).strip()
    if message and (tickets or feedback is not None or not typed):
        raise SetupError("-m takes the whole text of a ticket. Say what should change, with no TICKET or --feedback.")
    if not (tickets or typed):
        raise SetupError('No ticket is named. Give an id, a file or a URL, or the ticket itself with -m "TEXT".')
    stdin = running.read_stdin(*tickets, feedback) if tickets else os.fsencode(typed)
    tickets = tickets or ["-"]
    flags = setting_flags(rounds, archaeologist=archaeologist, tdd=tdd, critic=critic, triage=triage)
    options = RunOptions(flags, base, fresh, plan_only, pr, rebase, feedback, stdin)
    if dry_run:
        running.print_planned(plan_run(Path.cwd(), tickets, options, print_notice), as_json=as_json)
        return
    if detach:
        summaries = detach_tickets(Path.cwd(), tickets, options, print_notice)
        running.print_detached(summaries, as_json=as_json)
        raise typer.Exit(max(summary.exit_code for summary in summaries))
    result = trio.run(run_tickets, Path.cwd(), tickets, options, running.terminal_frontend(stderr=as_json))
    running.print_result(result, as_json=as_json)
    raise typer.Exit(result.exit_code)
