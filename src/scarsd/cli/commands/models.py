"""`scarsd models`."""

import json
from pathlib import Path
from typing import Annotated

import typer

_WORDS = typer.Argument(metavar="set ROLE MODEL", help="Change who plays a role. Several models are a pool.")


def models(
    words: Annotated[list[str] | None, _WORDS] = None,
    stats: Annotated[bool, typer.Option("--stats", help="Show each model's record in each role.")] = False,
    user: Annotated[bool, typer.Option("--user", help="With set: change your own file, not the repository's.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object.")] = False,
) -> None:
    """Show or change who plays each role, or how well each model has played it."""
    from scarsd.cli.terminal.screen import new_console
    from scarsd.contracts.base import SetupError
    from scarsd.workspace.git.repository import Repository

    if words and (words[0] != "set" or len(words) < 3 or stats):
        raise SetupError(
            "To change a role, write: scarsd models set ROLE MODEL, as in `scarsd models set critic local`."
        )
    if user and not words:
        raise SetupError("--user goes with set, as in `scarsd models set critic local --user`.")
    repo, console = Repository.discover(Path.cwd()), new_console()
    if stats:
        from scarsd.api.track_record import print_records, read_records

        records = read_records(repo)
        if as_json:
            print(json.dumps(records.model_dump(mode="json"), indent=2))
        else:
            print_records(console, records)
        return

    from scarsd.api.models import change_cast, print_cast, read_cast

    if words:
        new_console(stderr=as_json).print(change_cast(repo, words[1], words[2:], user=user), soft_wrap=True)
    cast = read_cast(repo)
    if as_json:
        print(json.dumps(cast.model_dump(mode="json"), indent=2))
    else:
        print_cast(console, cast)
