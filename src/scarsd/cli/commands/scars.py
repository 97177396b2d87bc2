"""`scarsd scars`."""

import json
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
    from scarsd.api.scars import dismiss, keep, print_book, print_kept, read_book
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.base import SetupError
    from scarsd.workspace.git.repository import Repository

    verb, wanted, extra, *_ = [*(words or []), None, None, None]
    if verb not in (None, "keep", "dismiss") or extra is not None:
        raise SetupError("Write scarsd scars keep ID, or scarsd scars dismiss ID. `scarsd scars` lists the ids.")
    if verb != "keep" and (name is not None or check is not None):
        raise SetupError("--name and --check go with keep, as in `scarsd scars keep ID --check COMMAND`.")
    repo = Repository.discover(Path.cwd())
    book = read_book(repo)
    if verb == "dismiss":
        proposal = dismiss(repo, book, wanted)
        said = f"Dismissed {proposal.id}. `scarsd scars keep {proposal.id}` would still keep it."
        print(json.dumps(proposal.model_dump(mode="json"), indent=2) if as_json else said)
        return
    kept = keep(repo, book, wanted, name, check) if verb else None
    if as_json:
        print(json.dumps((kept or book).model_dump(mode="json"), indent=2))
    elif kept:
        print_kept(new_console(), repo, kept)
    else:
        print_book(new_console(), book)
    if book.broken and not kept:
        raise SetupError("\n".join(book.broken))
