"""Records a person's decision on a ticket. `run` or the daemon goes on from there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scarsd.api.journals import read_journal
from scarsd.contracts.base import SetupError
from scarsd.contracts.text import storable
from scarsd.gate.team import SIGNED_OFF
from scarsd.ledger.journal import Journal
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.switch import has_work
from scarsd.orchestrator.declarations import approval, closure, declare, rejection
from scarsd.orchestrator.statements import sign_off_or_object, signatory, takes_sign_offs
from scarsd.views.narration import identity_words
from scarsd.views.summary import is_served
from scarsd.workspace.git.repository import Repository


@dataclass(frozen=True)
class Confirmation:
    ticket: str
    text: str
    """What was recorded, and what happens next."""


def approve(
    folder: Path, name: str, *, waive: Sequence[str] = (), because: str = "", key: Path | None = None
) -> Confirmation:
    """Accept the pending plan, sign off the pending tree, or waive conditions for it. `key` signs a sign-off."""
    with read_journal(folder, name) as (repo, journal):
        if takes_sign_offs(journal.state) and not waive:
            return _sign_off(repo, journal, approves=True, because=because, key=key)
        declared = approval(journal.state, waive, storable(because))
        _refuse_key(key)
        declare(repo, journal, *declared)
    done = f"Waived {', '.join(waive)} for this tree" if waive else "Approved the plan"
    return Confirmation(journal.ticket, f"{done}. {what_follows(repo, journal.state)}")


def reject(folder: Path, name: str, *, because: str, key: Path | None = None) -> Confirmation:
    """Send the pending plan or tree back."""
    with read_journal(folder, name) as (repo, journal):
        if takes_sign_offs(journal.state) and signatory(repo, journal.state):
            return _sign_off(repo, journal, approves=False, because=because, key=key)
        rejected = rejection(journal.state, storable(because))
        _refuse_key(key)
        declare(repo, journal, rejected)
    return Confirmation(journal.ticket, f"Sent back. {what_follows(repo, journal.state)}")


def close(folder: Path, name: str, *, because: str = "") -> Confirmation:
    """End a ticket without a branch."""
    with read_journal(folder, name) as (repo, journal):
        declare(repo, journal, closure(journal.state, storable(because)))
    return Confirmation(journal.ticket, f"Closed {journal.ticket}.")


def what_follows(repo: Repository, state: TicketState) -> str:
    if state.is_check:
        return f"Next: {state.opened.command}"
    if is_served(repo, state) and has_work(state):
        return "The daemon goes on from here."
    return f"Next: scarsd run {state.ticket.id}"


def _sign_off(repo: Repository, journal: Journal, *, approves: bool, because: str, key: Path | None) -> Confirmation:
    entry = sign_off_or_object(repo, journal, approves=approves, because=storable(because), key=key)
    gate_status = GateStatus(journal.state)
    lines = [f"{'Signed off' if approves else 'Objected to'} tree {entry.tree[:12]} ({identity_words(entry)})."]
    if not gate_status.holds(SIGNED_OFF):
        lines.append(f"{gate_status.why(SIGNED_OFF)}.")
    if gate_status.complete or journal.state.repairs.owed:
        lines.append(what_follows(repo, journal.state))
    return Confirmation(journal.ticket, "\n".join(lines))


def _refuse_key(key: Path | None) -> None:
    if key:
        raise SetupError("Only the word of one of approvals.people on a finished tree is signed. Leave out --key.")
