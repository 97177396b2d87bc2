"""Prints workers' transcripts."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import assert_never

from pydantic import JsonValue
from rich.console import Console
from rich.text import Text

from scarsd.api.tail import TailNotice, WorkerLine
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.record import Record
from scarsd.contracts.settings import Role
from scarsd.contracts.transcript import Call, End, Line, Note, Output, Reply, Start
from scarsd.ledger.entries import Failed
from scarsd.views.text import spend
from scarsd.views.tool_calls import action, details

_TICKET_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "bright_cyan", "bright_magenta", "bright_green")
_ROLE_COLOURS = {Role.ARCHAEOLOGIST: "yellow", Role.TDD: "green", Role.CRITIC: "red", Role.TRIAGE: "blue"}


def print_tail(console: Console, events: Iterable[WorkerLine | TailNotice], *, labelled: bool) -> None:
    """Label every line with its ticket and role, or else print a heading whenever the worker changes."""
    tickets: list[str] = []
    previous = None
    for event in events:
        if isinstance(event, TailNotice):
            if event.is_last:
                console.print()
            hang(console, "", event.text, "bold" if event.is_last else "dim")
            continue
        record, label = event.record, None
        if labelled:
            if record.ticket not in tickets:
                tickets.append(record.ticket)
            label = _label(record, tickets)
            if event.line is None:
                hang(console, "", f"{record.job} job, on {record.model.id}", "bold", label=label)
        elif record.id != previous:
            if previous:
                console.print()
            name = (f" {record.job.role}: {record.job} ", "bold reverse")
            hang(console, "──", Text.assemble(name, plain(f" {record.model.id} "), plain(record.id, "dim")))
        previous = record.id
        _print_line(partial(hang, console, label=label), event.line)


def _label(record: Record, tickets: list[str]) -> Text:
    colour = _TICKET_COLOURS[tickets.index(record.ticket) % len(_TICKET_COLOURS)]
    name = plain(record.ticket.ljust(max(map(len, tickets))), f"bold {colour}")
    return Text.assemble(name, " ", (f"{record.job.role:<13}", _ROLE_COLOURS[record.job.role]), (" │ ", "dim"))


def _print_line(say: Callable[..., None], line: Line | Failed | None) -> None:
    match line:
        case Start() | None:
            pass  # The heading of each worker comes from the ledger, which also knows those that never started.
        case Reply():
            for text, style in ((line.reasoning, "dim italic"), (line.text, "italic")):
                if text.strip():
                    say("", text.strip(), style)
        case Call():
            say("", action(line), "bold cyan")
            _print_fields(say, details(line), "  ")
        case Output():
            say("  ", line.text.rstrip(), "dim")
        case Note():
            say(plain("! ", "yellow"), line.text, "yellow")
        case End():
            outcome = (line.outcome, "green" if line.outcome == "exited" else "red")
            reason = plain(f": {line.reason}" if line.reason else "")
            say("", Text.assemble(outcome, reason, (f" ({spend(line.usage)})", "dim")))
        case Failed():
            say("", f"{line.outcome}: {line.reason}", "red")
        case _:
            assert_never(line)


def _print_fields(say: Callable[..., None], fields: Mapping[str, JsonValue], indent: str) -> None:
    """Print an outline, because a plan's or a verdict's prose is unreadable as JSON."""
    for name, value in fields.items():
        for item in value if isinstance(value, list) and value else [value]:
            text = item.rstrip() if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
            if isinstance(item, dict):
                say(indent, f"{name}:", "cyan")
                _print_fields(say, item, f"{indent}  ")
            elif "\n" in text:
                say(indent, f"{name}:", "cyan")
                say(f"{indent}  ", text)
            else:
                say(plain(f"{indent}{name}: ", "cyan"), text)
