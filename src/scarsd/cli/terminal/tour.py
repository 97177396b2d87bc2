"""What the demo says around its two runs."""

import shlex
import shutil
import sys
from pathlib import Path

from rich.console import Console

from scarsd.cli.terminal.outcome import print_answers
from scarsd.cli.terminal.screen import hang, new_console
from scarsd.demo.playground import Playground, real_playground, scripted_playground
from scarsd.demo.sample import BUG, STALE
from scarsd.views.next_commands import NextCommand

_PAUSE_S = 0.4
_DELIVERED, _BAD_SETUP, _WAITING, _STALLED = 0, 2, 3, 4


def tour_scripted(console: Console, folder: Path) -> int:
    """Returns the exit status, which is 0 only if both tickets went as scripted."""
    _introduce(
        console,
        folder,
        "Only the models' replies are scripted: a server on loopback plays them back through litellm. Everything "
        "else is real: git, the workers, the sandbox, the test runs and the ledger.",
    )
    with scripted_playground(folder, _PAUSE_S if console.is_terminal else 0) as playground:
        code = _run(console, playground, BUG, "1 of 2: a fix that passes its test by cheating")
        if code != _DELIVERED or playground.roles_heard(BUG).count("critic") != 2:
            return _off_script(BUG, "rejected, repaired and delivered", code)
        code = _run(console, playground, STALE, "2 of 2: a ticket that should not be built")
        if code != _WAITING or playground.roles_heard(STALE) != ["archaeologist"]:
            return _off_script(STALE, "answered with a counter-offer", code)
    _suggest(console, folder)
    console.print()
    hang(console, "", "The scripted models are gone now. For the same tickets on real ones:")
    hang(console, "  ", "scarsd demo --tdd MODEL --critic MODEL", "cyan")
    return 0


def tour_real(console: Console, folder: Path, tdd: str, critic: str) -> int:
    """Real models may end a ticket in any way, so only what keeps them from working is a failure."""
    _introduce(console, folder, f"Nothing is scripted: {critic} reviews, {tdd} does the rest, and you pay for both.")
    playground = real_playground(folder, tdd, critic)
    for ticket, title in ((BUG, "1 of 2: a bug"), (STALE, "2 of 2: a ticket that should not be built")):
        if (code := _run(console, playground, ticket, title)) in (_BAD_SETUP, _STALLED):
            return code
    _suggest(console, folder)
    return 0


def _introduce(console: Console, folder: Path, models: str) -> None:
    hang(console, "", f"A sample repository with two tickets: {folder}", "bold")
    hang(console, "", models)


def _chapter(console: Console, title: str) -> None:
    console.print()
    console.rule(f"── {title}", align="left", style="dim")


def _run(console: Console, playground: Playground, ticket: str, title: str) -> int:
    _chapter(console, title)
    hang(console, "", f"$ scarsd run {ticket}", "bold cyan")
    return playground.run(ticket)


def _off_script(ticket: str, expected: str, code: int) -> int:
    if code != _BAD_SETUP:  # That one has named its own cause.
        complaint = f"The demo failed: {ticket} should have been {expected}. `scarsd log {ticket}` shows what happened."
        hang(new_console(stderr=True), "", complaint, "red")
    return code if code > 0 else 1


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
