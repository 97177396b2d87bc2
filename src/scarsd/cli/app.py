"""Lists the commands, and builds the typer app from them."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from scarsd import __version__

# Each command is the function of its name in this module of `cli/commands`. The help lists them in this order.
COMMANDS = {
    "run": "run",
    "check": "check",
    "hook": "hook",
    "status": "status",
    "diff": "diff",
    "log": "log",
    "tail": "tail",
    "approve": "declare",
    "reject": "declare",
    "close": "declare",
    "evidence": "evidence",
    "stop": "stop",
    "serve": "serve",
    "mcp": "mcp",
    "node": "node",
    "gc": "gc",
    "verify": "verify",
    "export": "export",
    "report": "report",
    "audit": "audit",
    "init": "init",
    "doctor": "doctor",
    "models": "models",
    "demo": "demo",
    "battery": "battery",
    "scars": "scars",
}


def build(arguments: Sequence[str]) -> typer.Typer:
    """Build the app for these arguments. Where they name a command, no other is imported."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="New here? `scarsd demo` needs no key.",
    )
    app.callback()(_scarsd)
    for name in [word for word in arguments[:1] if word in COMMANDS] or COMMANDS:
        command = getattr(import_module(f"scarsd.cli.commands.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=command.info.help)
            continue
        # Left to itself, the list of commands cuts a summary short rather than wrap it.
        app.command(name, short_help=command.__doc__)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"scarsd {__version__}")
        raise typer.Exit


def _scarsd(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Turn a ticket into a git branch that comes with proof, or learn exactly what is still open."""
