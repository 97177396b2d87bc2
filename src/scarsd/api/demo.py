"""Runs two tickets in a sample repository, on scripted models or on real ones."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.demo.playground import real_playground, scripted_playground
from scarsd.demo.sample import BUG, STALE

_DELIVERED, _BAD_SETUP, _WAITING, _STALLED = 0, 2, 3, 4


@dataclass(frozen=True)
class DemoResult:
    folder: Path
    exit_code: int = 0
    failure: str | None = None  # How a ticket left the script, unless its run has named the cause itself.


def demo(
    folder: Path | None,
    *,
    tdd: str | None = None,
    critic: str | None = None,
    pause_s: float = 0,
    show_runs: bool = False,
    on_folder: Callable[[Path], None] = lambda _: None,
    on_ticket: Callable[[str], None] = lambda _: None,
) -> DemoResult:
    """Build the sample in an empty or a temporary folder, and start `scarsd run` for each of its tickets.

    With `show_runs`, those processes write to this one's terminal. Each scripted reply takes `pause_s`.
    """
    if (tdd, critic) != (None, None) and not (tdd and critic):
        raise SetupError("Real models take both --tdd and --critic. Give both, or neither for the scripted demo.")
    folder = _empty_folder(folder)
    on_folder(folder)
    if tdd and critic:
        playground = real_playground(folder, tdd, critic)
        for ticket in (BUG, STALE):
            on_ticket(ticket)
            # Real models may end a ticket in any way, so only what keeps them from working is a failure.
            if (code := playground.run(ticket, show_runs)) in (_BAD_SETUP, _STALLED):
                return DemoResult(folder, code)
        return DemoResult(folder)
    with scripted_playground(folder, pause_s) as playground:
        on_ticket(BUG)
        if (code := playground.run(BUG, show_runs)) != _DELIVERED or playground.roles(BUG).count("critic") != 2:
            return _off_script(folder, BUG, "rejected, repaired and delivered", code)
        on_ticket(STALE)
        if (code := playground.run(STALE, show_runs)) != _WAITING or playground.roles(STALE) != ["archaeologist"]:
            return _off_script(folder, STALE, "answered with a counter-offer", code)
    return DemoResult(folder)


def _off_script(folder: Path, ticket: str, expected: str, code: int) -> DemoResult:
    failure = f"The demo failed: {ticket} should have been {expected}. `scarsd log {ticket}` shows what happened."
    return DemoResult(folder, max(code, 1), None if code == _BAD_SETUP else failure)


def _empty_folder(chosen: Path | None) -> Path:
    if chosen is None:
        return Path(tempfile.mkdtemp(prefix="scarsd-demo-"))
    if chosen.exists() and (not chosen.is_dir() or any(chosen.iterdir())):
        raise SetupError(f"{chosen} is not an empty folder. Give --dir a new or empty one, or leave it out.")
    chosen.mkdir(parents=True, exist_ok=True)
    return chosen.resolve()
