"""`scarsd scars`."""

from pathlib import Path
from typing import Annotated

import typer

_WORDS = typer.Argument(
    metavar="keep|dismiss ID", help="Write a proposed scar under .scarsd/scars/, or stop listing it."
)
_CHECK = typer.Option(metavar="COMMAND", help="With keep: a command that must exit 0 on every later change.")


def scars(
    words: Annotated[list[str] | None, _WORDS] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="With keep: its file's name.")] = None,
    check: Annotated[str | None, _CHECK] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """List the rules learnt from mistakes, or keep or dismiss one that was proposed."""
    from scarsd.api.scars import dismiss_scar, keep_scar, list_scars
    from scarsd.cli.terminal.scars import print_kept, print_scars
    from scarsd.cli.terminal.screen import new_console, print_json
    from scarsd.contracts.base import SetupError

    verb, wanted, extra, *_ = [*(words or []), None, None, None]
    if verb not in (None, "keep", "dismiss") or extra is not None:
        raise SetupError("Write scarsd scars keep ID, or scarsd scars dismiss ID. `scarsd scars` lists the ids.")
    if verb != "keep" and (name is not None or check is not None):
        raise SetupError("--name and --check go with keep, as in `scarsd scars keep ID --check COMMAND`.")
    if verb == "dismiss":
        proposal = dismiss_scar(Path.cwd(), wanted)
        if as_json:
            print_json(proposal)
        else:
            print(f"Dismissed {proposal.id}. `scarsd scars keep {proposal.id}` would still keep it.")
    elif verb == "keep":
        written = keep_scar(Path.cwd(), wanted, name=name, check=check)
        if as_json:
            print_json(written.scar)
        else:
            print_kept(new_console(), written)
    else:
        found = list_scars(Path.cwd())
        if as_json:
            print_json(found)
        else:
            print_scars(new_console(), found)
        if found.broken:
            raise SetupError("\n".join(found.broken))
