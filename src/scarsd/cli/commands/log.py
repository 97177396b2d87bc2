"""`scarsd log`."""

import json
import time
from pathlib import Path
from typing import Annotated

import typer

_ACT_STYLES = {"command": "cyan", "decline": "yellow", "failure": "red", "done": "green", "event": "dim"}


def log(
    ticket: Annotated[str, typer.Argument(metavar="TICKET", help="The ticket's id or file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of the entries, whole.")] = False,
) -> None:
    """Show a ticket's ledger: who said what, and when."""
    from rich.text import Text

    from scarsd.api.log import log
    from scarsd.cli.terminal.screen import hang, new_console, plain
    from scarsd.views.narration import narrate

    links = log(Path.cwd(), ticket)
    if as_json:
        print(json.dumps([{**json.loads(link.text), "hash": link.hash} for link in links], indent=2))
        return
    console, today = new_console(), ""
    for entry in (link.entry for link in links):
        moment = time.localtime(entry.at)
        if (day := time.strftime("%Y-%m-%d %Z", moment)) != today:
            hang(console, "", today := day, "bold")
        when = (f"{entry.seq:>3} {time.strftime('%H:%M:%S', moment)} ", "dim")
        act = (f"{entry.act:<9}", _ACT_STYLES.get(entry.act, ""))
        said = Text.assemble(plain(f"{entry.actor}: ", "bold"), plain(narrate(entry.body)))
        hang(console, Text.assemble(when, act), said)
