"""`scarsd audit`."""

from typing import Annotated

import typer

_WHEN = "A date such as 2026-03-01, a time such as 2026-03-01T09:00, or an age such as 12h or 7d."


def audit(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"Where the window begins. {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Where it ends. A date includes that day.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Check five properties over every ticket in the ledger."""
    from scarsd.api.audit import run_audit

    raise typer.Exit(run_audit(since, until, as_json=as_json))
