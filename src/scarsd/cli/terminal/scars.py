"""Prints scars, and the commands that keep or dismiss them."""

import os
import shlex

from rich.console import Console
from rich.text import Text

from scarsd.api.scars import ScarFile, ScarList
from scarsd.cli.terminal.outcome import print_answers
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.scar import ProposedScar, Scar
from scarsd.contracts.text import listed
from scarsd.settings.scars import stage_of
from scarsd.views.next_commands import NextCommand
from scarsd.views.text import one_line


def print_scars(console: Console, scars: ScarList) -> None:
    if not (scars.kept or scars.proposed or scars.dismissed or scars.broken):
        hang(console, "", "No scars yet. Triage proposes one when it accepts a finding that is likely to come again.")
    if scars.kept:
        hang(console, "", "Kept", "bold")
    for kept in scars.kept:
        _print_scar(console, kept.name, kept, plain("" if kept.committed else "  not committed yet", "yellow"))
    if scars.proposed:
        hang(console, "", "Proposed", "bold")
    for proposal in scars.proposed:
        _print_scar(console, proposal.id, proposal, plain(f"  from {proposal.ticket}, by {proposal.model}", "dim"))
    if scars.dismissed:
        hang(console, "", f"Dismissed: {listed([each.id for each in scars.dismissed])}", "dim")
    if scars.proposed:
        command = f"scarsd scars keep {scars.proposed[0].id}"
        answers = {command: "tell later workers", f"{command} --check COMMAND": "and hold later changes to it"}
        answers[f"scarsd scars dismiss {scars.proposed[0].id}"] = "stop listing it"
        print_answers(console, [NextCommand(command=command, does=does) for command, does in answers.items()])


def print_kept(console: Console, written: ScarFile) -> None:
    kept = written.scar
    hang(console, "", f"Wrote {kept.file}. It applies to each ticket whose base has it.")
    if kept.check:
        hang(console, "", f"Its check will be the stage {stage_of(kept.name)}.")
    console.print()
    ignored = " -f" if written.is_ignored else ""
    file = shlex.quote(os.path.relpath(written.path))
    print_answers(console, [NextCommand(command=f"git add{ignored} {file}", does="then commit it")])


def _print_scar(console: Console, name: str, scar: ProposedScar, note: Text) -> None:
    hang(console, "  ", Text.assemble(plain(name, "cyan"), note))
    rows = {"paths": one_line(" ".join(scar.paths), 600), "wound": scar.wound, "trap": scar.trap, "reflex": scar.reflex}
    if isinstance(scar, Scar) and scar.check:
        rows["check"] = scar.check
    for label, text in rows.items():
        hang(console, plain(f"    {label:<8}", "dim"), text)
    console.print()
