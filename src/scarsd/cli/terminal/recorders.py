"""Reading flight recorders as they grow, and showing what they hold."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import assert_never

from pydantic import JsonValue
from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.transcript import Call, End, Line, Note, Output, Reply, Start
from scarsd.views.text import spend
from scarsd.views.tool_calls import action, details


def print_line(console: Console, line: Line, label: Text | None = None) -> None:
    say = partial(hang, console, label=label)
    match line:
        case Start():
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
        case _:
            assert_never(line)


def _print_fields(say: Callable[..., None], fields: Mapping[str, JsonValue], indent: str) -> None:
    """An outline, because a plan's or a verdict's prose is unreadable as JSON."""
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
