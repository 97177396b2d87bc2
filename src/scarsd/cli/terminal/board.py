"""Draws `status --watch`: one row a ticket, redrawn as the ledger grows."""

import time
from collections import Counter

from rich.console import Console
from rich.live import Live
from rich.text import Text

from scarsd.api.status import Board, TicketView
from scarsd.cli.terminal.screen import STATUS_STYLES, hang, plain
from scarsd.contracts.transcript import Usage
from scarsd.views.outcome import situation
from scarsd.views.text import one_line, spend

_TICK_S = 0.5


def show_board(console: Console, board: Board) -> None:
    """Draw until interrupted. Where the output is no terminal, print a row whenever its status changes."""
    while not console.is_interactive:
        for view in board.poll():
            hang(console, "", _row(view, 0))
        time.sleep(_TICK_S)
    with Live(console=console, auto_refresh=False) as live:
        while True:
            board.poll()
            live.update(frame(board, console.width, console.height - 1), refresh=True)
            time.sleep(_TICK_S)


def frame(board: Board, width: int, height: int) -> Text:
    views, room = board.tickets, max(height - 3, 1)
    counts = Counter(view.summary.status for view in views)
    tally = ", ".join(f"{count} {status}" for status, count in counts.items()) or "No ticket is open"
    total = spend(sum((view.summary.spent for view in views), Usage()))
    daemon = "daemon up" if board.has_daemon else "no daemon"
    name_width = max((len(view.summary.ticket) for view in views[:room]), default=0)
    rows = [Text.assemble((tally, "bold"), (f"  {total}  {daemon}", "dim")), Text()]
    rows += [_row(view, name_width) for view in views[:room]]
    if len(views) > room:
        rows.append(Text(f"and {len(views) - room} more", "dim"))
    for row in rows:
        row.truncate(width, overflow="ellipsis")
    return Text("\n").join(rows)


def _row(view: TicketView, name_width: int) -> Text:
    summary = view.summary
    name = plain(summary.ticket.ljust(name_width), "bold")
    status = (f"  {summary.status:<9}  ", STATUS_STYLES[summary.status])
    return Text.assemble(name, status, one_line(situation(summary, view.state)))
