"""`scarsd approve`, `reject` and `close`. They only record: `run` or the daemon goes on from there."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scarsd.ledger.journal import Journal
    from scarsd.workspace.git.repository import Repository

Name = Annotated[str, typer.Argument(metavar="TICKET")]
Because = Annotated[str, typer.Option(metavar="TEXT", help="Your reason, for the record and the next worker.")]
Key = Annotated[Path | None, typer.Option(metavar="FILE", help="The SSH key for a sign-off. By default, git's.")]


def approve(
    ticket: Name,
    waive: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="Let the pending tree through without it.")
    ] = None,
    because: Because = "",
    key: Key = None,
) -> None:
    """Accept the pending plan, sign off the pending tree, or waive a condition for it."""
    from scarsd.api.journals import read_journal
    from scarsd.contracts.text import storable
    from scarsd.orchestrator.declarations import approval, declare
    from scarsd.orchestrator.statements import takes_sign_offs

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        if takes_sign_offs(journal.state) and not waive:
            _give_word(repo, journal, approves=True, because=storable(because), key=key)
            return
        declared = approval(journal.state, waive or (), storable(because))
        _refuse_key(key)
        declare(repo, journal, *declared)
    done = f"Waived {', '.join(waive)} for this tree" if waive else "Approved the plan"
    print(f"{done}. {what_follows(repo, journal)}")


def reject(ticket: Name, because: Because = "", key: Key = None) -> None:
    """Send the pending plan or tree back, with your reason."""
    from scarsd.api.journals import read_journal
    from scarsd.contracts.text import storable
    from scarsd.orchestrator.declarations import declare, rejection
    from scarsd.orchestrator.statements import signatory, takes_sign_offs

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        if takes_sign_offs(journal.state) and signatory(repo, journal.state):
            _give_word(repo, journal, approves=False, because=storable(because), key=key)
            return
        rejected = rejection(journal.state, storable(because))
        _refuse_key(key)
        declare(repo, journal, rejected)
    print(f"Sent back. {what_follows(repo, journal)}")


def close(ticket: Name, because: Because = "") -> None:
    """End a ticket without a branch."""
    from scarsd.api.journals import read_journal
    from scarsd.contracts.text import storable
    from scarsd.orchestrator.declarations import closure, declare

    with read_journal(Path.cwd(), ticket) as (repo, journal):
        declare(repo, journal, closure(journal.state, storable(because)))
    print(f"Closed {journal.ticket}.")


def _give_word(repo: "Repository", journal: "Journal", *, approves: bool, because: str, key: Path | None) -> None:
    from scarsd.gate.team import SIGNED_OFF
    from scarsd.ledger.state.gate_status import GateStatus
    from scarsd.orchestrator.statements import sign_off_or_object
    from scarsd.views.narration import identity_words

    word = sign_off_or_object(repo, journal, approves=approves, because=because, key=key)
    gate_status = GateStatus(journal.state)
    print(f"{'Signed off' if approves else 'Objected to'} tree {word.tree[:12]} ({identity_words(word)}).")
    if not gate_status.holds(SIGNED_OFF):
        print(f"{gate_status.why(SIGNED_OFF)}.")
    if gate_status.complete or journal.state.repairs.owed:
        print(what_follows(repo, journal))


def _refuse_key(key: Path | None) -> None:
    from scarsd.contracts.base import SetupError

    if key:
        raise SetupError("Only the word of one of approvals.people on a finished tree is signed. Leave out --key.")


def what_follows(repo: "Repository", journal: "Journal") -> str:
    from scarsd.ledger.switch import has_work
    from scarsd.views.summary import is_served

    if journal.state.is_check:
        return f"Next: {journal.state.opened.command}"
    if is_served(repo, journal.state) and has_work(journal.state):
        return "The daemon goes on from here."
    return f"Next: scarsd run {journal.ticket}"
