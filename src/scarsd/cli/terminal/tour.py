"""Prints the demo's explanations before, between and after its two runs."""

import shlex
import shutil
import sys
from pathlib import Path

from rich.console import Console

from scarsd.api.demo import demo
from scarsd.cli.terminal.outcome import print_answers
from scarsd.cli.terminal.screen import hang, new_console
from scarsd.demo.sample import BUG, STALE
from scarsd.views.next_commands import NextCommand

_PAUSE_S = 0.4
_SCRIPTED = (
    "Only the models' replies are scripted: a server on loopback plays them back through litellm. Everything "
    "else is real: git, the workers, the sandbox, the test runs and the ledger."
)


def tour(console: Console, folder: Path | None, tdd: str | None, critic: str | None) -> int:
    """Run the demo on this terminal, and return its exit status."""
    real = f"Nothing is scripted: {critic} reviews, {tdd} does the rest, and you pay for both."
    titles = {
        BUG: "1 of 2: a bug" if tdd else "1 of 2: a fix that passes its test by cheating",
        STALE: "2 of 2: a ticket that should not be built",
    }

    def introduce(sample: Path) -> None:
        hang(console, "", f"A sample repository with two tickets: {sample}", "bold")
        hang(console, "", real if tdd else _SCRIPTED)

    def announce(ticket: str) -> None:
        _chapter(console, titles[ticket])
        hang(console, "", f"$ scarsd run {ticket}", "bold cyan")

    pause = _PAUSE_S if console.is_terminal else 0
    end = demo(folder, tdd=tdd, critic=critic, pause_s=pause, show_runs=True, on_folder=introduce, on_ticket=announce)
    if end.failure:
        hang(new_console(stderr=True), "", end.failure, "red")
    if end.exit_code:
        return end.exit_code
    _suggest(console, end.folder)
    if not tdd:
        console.print()
        hang(console, "", "The scripted models are gone now. For the same tickets on real ones:")
        hang(console, "  ", "scarsd demo --tdd MODEL --critic MODEL", "cyan")
    return 0


def _chapter(console: Console, title: str) -> None:
    console.print()
    console.rule(f"── {title}", align="left", style="dim")


def _suggest(console: Console, folder: Path) -> None:
    _chapter(console, "Look around")
    commands = {
        "scarsd status": "what needs you",
        f"scarsd diff {BUG}": "the change",
        f"scarsd tail {BUG} --role critic": "what the critic did",
        f"scarsd log {BUG}": "every entry of the ledger",
        f"scarsd verify {BUG}": "recheck it all",
        f"scarsd report {BUG}": "one page for a reviewer",
    }
    setup = [f"cd {shlex.quote(str(folder))}"]
    if not shutil.which("scarsd"):
        setup.append(f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
    for command in setup:
        console.print(f"  {command}", style="cyan", soft_wrap=True)
    print_answers(console, [NextCommand(command=command, does=does) for command, does in commands.items()])
