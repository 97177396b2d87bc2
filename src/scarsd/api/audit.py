"""Putting the whole ledger through the audit, and saying what it found."""

import json
import math
import re
import time
from contextlib import closing
from dataclasses import asdict
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from rich.text import Text

from scarsd.cli.terminal.screen import hang, new_console
from scarsd.contracts.base import SetupError
from scarsd.contracts.text import counted
from scarsd.contracts.transcript import End
from scarsd.ledger.audit import TURNS_NEEDED, Audit, Property, Violation, Window
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.storage.state_dir import StateDir
from scarsd.storage.transcripts import first_line, last_line
from scarsd.workspace.git.repository import Repository

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_WORDS = {
    Property.LIVENESS: ("No job is open past its deadline", "job"),
    Property.SAFETY: (
        "No gate was skipped, no work self-approved, no critic stopped",
        "decision",
    ),
    Property.DEADLOCK_FREEDOM: ("No model appears twice in a chain of handoffs", "handoff"),
    Property.FAIRNESS: ("Critics are chosen evenly from their pools", "choice"),
    Property.EVIDENCE_COMPLETENESS: ("Each fulfilled job of a finished ticket has one attestation", "job"),
}


def run_audit(since: str | None, until: str | None, *, as_json: bool) -> int:
    now = time.time()
    window = Window(
        -math.inf if since is None else _moment("--since", since, now),
        math.inf if until is None else _moment("--until", until, now),
    )
    if window.since >= window.until:
        raise SetupError(f"--since {since} is not before --until {until}, so the window is empty. Swap them.")
    state = Repository.discover(Path.cwd()).state
    audit = Audit(window, now, partial(_clock, state))
    unreadable = _read(state, audit) if state.ledger.exists() else []
    total = len(unreadable) + sum(len(finding.violations) for finding in audit.findings.values())
    if as_json:
        print(json.dumps(_as_json(audit, window, unreadable, total), indent=2))
    else:
        _print(audit, window, unreadable, total)
    return 1 if total else 0


def _moment(flag: str, text: str, now: float) -> float:
    try:
        if age := re.fullmatch(r"(\d{1,5})([mhdw])", text):
            return max(now - int(age[1]) * _SECONDS[age[2]], 0)
        moment = datetime.fromisoformat(text)
        whole_day = flag == "--until" and text == date.isoformat(moment)
        return (moment + timedelta(days=whole_day)).timestamp()
    except (ValueError, OverflowError):
        raise SetupError(f"{flag} {text} is not a time. Write 2026-03-01, 2026-03-01T09:00, 12h or 7d.") from None


def _clock(state: StateDir, worker: Worker) -> float | None:
    """A critic that outlived its run has handed in, though the ledger hears of it only at the next."""
    transcript = state.worker(worker.record.id).transcript
    if isinstance(last_line(transcript), End):
        return None
    start = first_line(transcript)
    return start.at if start else worker.started


def _read(state: StateDir, audit: Audit) -> list[Violation]:
    unreadable = []
    with closing(Ledger(state.ledger)) as ledger:
        for ticket in ledger.every_ticket():
            try:
                audit.add([link.entry for link in ledger.chain(ticket)])
            except UnusableRecord as error:
                unreadable.append(Violation(str(error), ticket))
            except (LookupError, ValueError):
                unreadable.append(Violation("Its entries refer to something that they never recorded.", ticket))
    return unreadable


def _stamp(moment: float) -> str | None:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds") if math.isfinite(moment) else None


def _as_json(audit: Audit, window: Window, unreadable: list[Violation], total: int) -> dict[str, object]:
    return {
        "since": _stamp(window.since),
        "until": _stamp(window.until),
        "tickets": audit.tickets,
        "violations": total,
        "properties": {name: asdict(finding) for name, finding in audit.findings.items()},
        "pools": [{"chosen": pool.chosen, "gini": float(pool.gini), "judged": pool.judged} for pool in audit.pools],
        "unreadable": list(map(asdict, unreadable)),
    }


def _print(audit: Audit, window: Window, unreadable: list[Violation], total: int) -> None:
    console = new_console()
    bounds = {"since": _stamp(window.since), "until": _stamp(window.until)}
    span = " ".join(f"{word} {stamp}" for word, stamp in bounds.items() if stamp) or "in the whole ledger"
    hang(console, "", f"{counted(audit.tickets, 'ticket')} {span}", "bold")
    console.print()
    for name, finding in audit.findings.items():
        claim, noun = _WORDS[name]
        mark = ("✗", "red") if finding.violations else ("✓", "green") if finding.examined else ("·", "dim")
        lead = Text.assemble("  ", mark, f" {name.replace('_', ' '):<23}")
        if finding.violations:
            for each in finding.violations:
                place = ", entry ".join(str(part) for part in (each.ticket, each.entry) if part is not None)
                hang(console, lead, f"{place}: {each.problem}".removeprefix(": "))
                lead = Text(" " * lead.cell_len)
        elif finding.examined:
            hang(console, lead, Text.assemble(claim, (f" ({counted(finding.examined, noun)})", "dim")))
        elif name is Property.FAIRNESS and audit.pools:
            hang(console, lead, f"Too few reviews to judge: a pool needs {TURNS_NEEDED} for each of its models", "dim")
        else:
            hang(console, lead, f"No {noun} to look at", "dim")
    for each in unreadable:
        hang(console, Text.assemble("  ", ("✗", "red"), " "), f"{each.ticket} could not be audited. {each.problem}")
    console.print()
    if total:
        hang(console, "", f"{counted(total, 'violation')} observed.", "bold red")
    else:
        hang(console, "", "No violation was observed in this history. That is not a proof that none can happen.")
