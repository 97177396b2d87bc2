"""`scarsd models`."""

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
    from scarsd.api.models import set_models, show_models
    from scarsd.api.track_record import track_records
    from scarsd.cli.terminal.models import print_change, print_models, print_records
    from scarsd.cli.terminal.screen import new_console, print_json
    from scarsd.contracts.base import SetupError

    if words and (words[0] != "set" or len(words) < 3 or stats):
        raise SetupError(
            "To change a role, write: scarsd models set ROLE MODEL, as in `scarsd models set critic local`."
        )
    if user and not words:
        raise SetupError("--user goes with set, as in `scarsd models set critic local --user`.")
    if words:
        print_change(new_console(stderr=as_json), set_models(Path.cwd(), words[1], words[2:], user=user))
    if as_json:
        print_json(track_records(Path.cwd()) if stats else show_models(Path.cwd()))
    elif stats:
        print_records(new_console(), track_records(Path.cwd()))
    else:
        print_models(new_console(), show_models(Path.cwd()))
