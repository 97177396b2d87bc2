"""`scarsd audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

_WHEN = "A date such as 2026-03-01, a time such as 2026-03-01T09:00, or an age such as 12h or 7d."


def audit(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"Where the window begins. {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Where it ends. A date includes that day.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Check five properties over every ticket in the ledger."""
    from scarsd.api.audit import audit
    from scarsd.cli.terminal.audit import print_audit
    from scarsd.cli.terminal.screen import new_console

    report = audit(Path.cwd(), since=since, until=until)
    if as_json:
        print(json.dumps(asdict(report), indent=2))
    else:
        print_audit(new_console(), report)
    raise typer.Exit(1 if report.violations else 0)
