"""`scarsd run`."""

from typing import Annotated

import typer

_POOL = "A litellm id or a name from [models]. Repeat it for a pool."


def run(
    tickets: Annotated[list[str], typer.Argument(metavar="TICKET...", help="An id, a file, a URL, or -.")],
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
    from scarsd.api.reopen import ReopenRequest
    from scarsd.api.run import run_tickets
    from scarsd.orchestrator.intake.ticket import RunRequest

    given = {
        "roles.archaeologist": archaeologist,
        "roles.tdd": tdd,
        "roles.critic": critic,
        "roles.triage": triage,
        "budget.rounds": rounds,
    }
    flags = {key: value for key, value in given.items() if value not in (None, [])}
    request = RunRequest(flags=flags, base=base, fresh=fresh, plan_only=plan_only, pull=pr)
    again = ReopenRequest.asked(tickets, request, feedback, rebase=rebase)
    raise typer.Exit(run_tickets(tickets, request, again, dry_run=dry_run, detach=detach, as_json=as_json))
