"""Prints text to a terminal. Escape codes and markup from a model or a command are never obeyed."""

import json
import sys
import time
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from scarsd.contracts.base import Frozen
from scarsd.contracts.text import printable
from scarsd.views.text import one_line

STATUS_STYLES = {
    "delivered": "green",
    "passed": "green",
    "closed": "default",
    "running": "cyan",
    "waiting": "yellow",
    "stalled": "yellow",
    "refused": "red",
}


def new_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(result: Frozen) -> None:
    print(json.dumps(result.model_dump(mode="json"), indent=2))


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def hang(console: Console, lead: Text | str, text: Text | str, style: str = "", label: Text | None = None) -> None:
    """Print `text` after `lead` with a hanging indent, and `label` before every line. Only a terminal gets wrapping."""
    label = label or Text()
    lead = plain(lead) if isinstance(lead, str) else lead
    text = plain(text, style) if isinstance(text, str) else text
    width = max(console.width - label.cell_len - lead.cell_len, 20)
    lines = text.wrap(console, width, overflow="fold") if console.is_terminal else text.split()
    for line in lines:
        line.rstrip()
    console.print(
        Text.assemble(label, lead, Text.assemble("\n", label, " " * lead.cell_len).join(lines)), soft_wrap=True
    )


def say(text: str) -> None:
    """Print a timestamped line, for a command that runs until it is stopped."""
    with suppress(OSError):  # The work goes on though its terminal is gone, or the disk under its log is full.
        print(time.strftime("%H:%M:%S"), one_line(text, 500), flush=True)


def print_notice(text: str) -> None:
    with suppress(OSError):  # The work goes on though its terminal is gone.
        print(printable(text), file=sys.stderr, flush=True)
