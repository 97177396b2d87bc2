"""Putting text on a terminal. What a model or a command wrote is shown, and never obeyed as a code or as markup."""

import time
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from scarsd.contracts.text import printable
from scarsd.contracts.transcript import Usage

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


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def hang(console: Console, lead: Text | str, text: Text | str, style: str = "", label: Text | None = None) -> None:
    """Print text after a lead, and keep its further lines clear of the lead. Only a terminal's lines are wrapped.

    A label goes before every line.
    """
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


def spend(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, {'price unknown' if usage.usd is None else dollars(usage.usd)}"


def dollars(usd: float) -> str:
    return "under $0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"


def clock(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def say(text: str) -> None:
    """A line in the log of a command that runs until it is stopped."""
    with suppress(OSError):  # The work goes on though its terminal is gone, or the disk under its log is full.
        print(time.strftime("%H:%M:%S"), one_line(text, 500), flush=True)
