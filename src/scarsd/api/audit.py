"""Audits every ticket in the ledger."""

import math
import re
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.transcript import End
from scarsd.ledger.audit import Audit, Property, PropertyResult, Violation, Window
from scarsd.ledger.state.workers import Worker
from scarsd.ledger.store import Ledger, UnusableRecord
from scarsd.storage.state_dir import StateDir
from scarsd.storage.transcripts import first_line, last_line
from scarsd.workspace.git.repository import Repository

_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


@dataclass(frozen=True)
class AuditReport:
    """Its fields are the keys of `audit --json`."""

    since: str | None
    until: str | None
    tickets: int
    violations: int
    properties: dict[Property, PropertyResult]
    pools: list[dict[str, object]]
    unreadable: list[Violation]


def audit(folder: Path, *, since: str | None = None, until: str | None = None) -> AuditReport:
    """`since` and `until` are each a date, a time, or an age such as `12h`."""
    now = time.time()
    window = Window(
        -math.inf if since is None else _parse_time("--since", since, now),
        math.inf if until is None else _parse_time("--until", until, now),
    )
    if window.since >= window.until:
        raise SetupError(f"--since {since} is not before --until {until}, so the window is empty. Swap them.")
    state = Repository.discover(folder).state
    auditor = Audit(window, now, partial(_running_since, state))
    unreadable = _add_tickets(state, auditor) if state.ledger.exists() else []
    total = len(unreadable) + sum(len(finding.violations) for finding in auditor.findings.values())
    pools = [{"chosen": dict(pool.chosen), "gini": float(pool.gini), "judged": pool.judged} for pool in auditor.pools]
    start, end = _format_time(window.since), _format_time(window.until)
    return AuditReport(start, end, auditor.tickets, total, auditor.findings, pools, unreadable)


def _parse_time(flag: str, text: str, now: float) -> float:
    try:
        if age := re.fullmatch(r"(\d{1,5})([mhdw])", text):
            return max(now - int(age[1]) * _SECONDS[age[2]], 0)
        moment = datetime.fromisoformat(text)
        if flag == "--until" and text == date.isoformat(moment):
            moment += timedelta(days=1)  # A date includes that whole day.
        return moment.timestamp()
    except (ValueError, OverflowError):
        raise SetupError(f"{flag} {text} is not a time. Write 2026-03-01, 2026-03-01T09:00, 12h or 7d.") from None


def _running_since(state: StateDir, worker: Worker) -> float | None:
    """Return None for a worker that has ended. A critic can outlive its run, and the ledger learns that only later."""
    transcript = state.worker(worker.record.id).transcript
    if isinstance(last_line(transcript), End):
        return None
    start = first_line(transcript)
    return start.at if start else worker.started


def _add_tickets(state: StateDir, auditor: Audit) -> list[Violation]:
    """Give every ticket to the audit, and return those that could not be read."""
    unreadable = []
    with closing(Ledger(state.ledger)) as ledger:
        for ticket in ledger.every_ticket():
            try:
                auditor.add([link.entry for link in ledger.chain(ticket)])
            except UnusableRecord as error:
                unreadable.append(Violation(str(error), ticket))
            except (LookupError, ValueError):
                unreadable.append(Violation("Its entries refer to something that they never recorded.", ticket))
    return unreadable


def _format_time(moment: float) -> str | None:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds") if math.isfinite(moment) else None
