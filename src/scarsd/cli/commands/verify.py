"""`scarsd verify`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def verify(
    name: Annotated[str, typer.Argument(metavar="TICKET|FILE", help="A ticket that was run here, or a receipt.")],
    allowed_signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require a signature by a key in this allowed-signers file.")
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Also run the record's tests and stages again, in your own sandbox.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Recheck a ticket's record or a receipt: its chain, its digests, and the gate from the raw reports."""
    from scarsd.api.verify import verify
    from scarsd.cli.terminal.screen import hang, new_console
    from scarsd.cli.terminal.verify import print_verification

    notify = partial(hang, new_console(stderr=True), "")
    result = verify(Path.cwd(), name, allowed_signers=allowed_signers, rerun=rerun, notify=notify)
    if as_json:
        print(json.dumps(result.model_dump(mode="json"), indent=2))
    else:
        print_verification(new_console(), result)
    raise typer.Exit(0 if result.verified else 1)
