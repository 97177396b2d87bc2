"""`scarsd approve`, `reject` and `close`. They only record: `run` or the daemon goes on from there."""

from pathlib import Path
from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(metavar="TICKET")]
Because = Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the record and the next worker.")]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="The SSH key for a sign-off. By default, git's.")]


def approve(
    ticket: Name,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="Let the pending tree through without it.")
    ] = None,
    because: Because = "",
    key: Key = None,
) -> None:
    """Accept the pending plan, sign off the pending tree, or waive a condition for it."""
    from scarsd.api import declare

    print(declare.approve(Path.cwd(), ticket, waive=waive or (), because=because, key=key).text)


def reject(ticket: Name, because: Because = "", key: Key = None) -> None:
    """Send the pending plan or tree back, with your reason."""
    from scarsd.api import declare

    print(declare.reject(Path.cwd(), ticket, because=because, key=key).text)


def close(ticket: Name, because: Because = "") -> None:
    """End a ticket without a branch."""
    from scarsd.api import declare

    print(declare.close(Path.cwd(), ticket, because=because).text)
