"""Prints what `audit` found."""

from rich.console import Console
from rich.text import Text

from scarsd.api.audit import AuditReport
from scarsd.cli.terminal.screen import hang
from scarsd.contracts.text import counted
from scarsd.ledger.audit import TURNS_NEEDED, Property

_CLAIMS = {
    Property.LIVENESS: ("No job is open past its deadline", "job"),
    Property.SAFETY: (
        "No gate was skipped, no work self-approved, no critic stopped",
        "decision",
    ),
    Property.DEADLOCK_FREEDOM: ("No model appears twice in a chain of handoffs", "handoff"),
    Property.FAIRNESS: ("Critics are chosen evenly from their pools", "choice"),
    Property.EVIDENCE_COMPLETENESS: ("Each fulfilled job of a finished ticket has one attestation", "job"),
}


def print_audit(console: Console, report: AuditReport) -> None:
    bounds = {"since": report.since, "until": report.until}
    span = " ".join(f"{word} {stamp}" for word, stamp in bounds.items() if stamp) or "in the whole ledger"
    hang(console, "", f"{counted(report.tickets, 'ticket')} {span}", "bold")
    console.print()
    for name, finding in report.properties.items():
        claim, noun = _CLAIMS[name]
        mark = ("✓", "green") if finding.examined else ("·", "dim")
        lead = Text.assemble("  ", ("✗", "red") if finding.violations else mark, f" {name.replace('_', ' '):<23}")
        if finding.violations:
            for each in finding.violations:
                place = ", entry ".join(str(part) for part in (each.ticket, each.entry) if part is not None)
                hang(console, lead, f"{place}: {each.problem}".removeprefix(": "))
                lead = Text(" " * lead.cell_len)
        elif finding.examined:
            hang(console, lead, Text.assemble(claim, (f" ({counted(finding.examined, noun)})", "dim")))
        elif name is Property.FAIRNESS and report.pools:
            hang(console, lead, f"Too few reviews to judge: a pool needs {TURNS_NEEDED} for each of its models", "dim")
        else:
            hang(console, lead, f"No {noun} to look at", "dim")
    for each in report.unreadable:
        hang(console, Text.assemble("  ", ("✗", "red"), " "), f"{each.ticket} could not be audited. {each.problem}")
    console.print()
    if report.violations:
        hang(console, "", f"{counted(report.violations, 'violation')} observed.", "bold red")
    else:
        hang(console, "", "No violation was observed in this history. That is not a proof that none can happen.")
