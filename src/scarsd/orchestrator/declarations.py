"""Builds the entries for `approve`, `reject` and `close`. Each applies to what is pending, and fails if nothing is."""

import getpass
from collections.abc import Sequence

from scarsd.contracts.base import SetupError
from scarsd.ledger.entries import Body, Closed, Declared, Rejected, Waived
from scarsd.ledger.journal import Journal
from scarsd.ledger.next_step import Question, Reason
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import HeadMoved
from scarsd.ledger.switch import AwaitingDeclaration, switch
from scarsd.workspace.git.repository import Repository


def person(repo: Repository) -> str:
    """Who is at the keyboard, as the ledger names them."""
    return f"person {repo.email() or getpass.getuser()}"


def declare(repo: Repository, journal: Journal, *bodies: Body, agent: str | None = None) -> None:
    """Record what a person, or else `agent`, said about the ticket as it was just read."""
    try:
        journal.decide(*bodies, seen=journal.head, actor=agent or person(repo))
    except HeadMoved:
        name = journal.ticket
        raise SetupError(f"{name} has just moved on. Look at `scarsd status {name}`, and decide again.") from None


def approval(state: TicketState, waive: Sequence[str], because: str) -> list[Body]:
    question = _pending(state, "approve")
    if waive:
        return [*waivers(state, waive, because)]
    if question.reason is Reason.PLAN and state.planning.offer:
        return [Declared(worker=state.planning.offer.worker, because=because)]
    name, held = state.ticket.id, _waivable(state)
    remedy = f"To let it through, add --waive {held[0]} --because TEXT." if held else f"See `scarsd status {name}`."
    raise SetupError(f"{name} has no plan that waits for approval. {remedy}")


def waivers(state: TicketState, names: Sequence[str], because: str) -> list[Waived]:
    """Only a condition that holds the ticket now can be waived: nobody waives what they have not seen."""
    if state.change.candidate is None:
        raise SetupError(f"{state.ticket.id} has no tree yet, so nothing can be waived. See `scarsd status`.")
    if not because.strip():
        raise SetupError("A waiver goes on the receipt with its reason. Add --because TEXT.")
    gate_status, held = GateStatus(state), _waivable(state)
    for name in names:
        if name in gate_status.conditions and not gate_status.conditions[name].waivable:
            raise SetupError(f"{name} cannot be waived. See `scarsd status {state.ticket.id}` for what can be done.")
        if name not in held:
            remedy = f"What does: {', '.join(held)}." if held else f"See `scarsd status {state.ticket.id}`."
            raise SetupError(f"{name} is not what holds {state.ticket.id}. {remedy}")
    return [Waived(condition=name, tree=state.change.candidate.tree, because=because) for name in dict.fromkeys(names)]


def rejection(state: TicketState, because: str) -> Rejected:
    question = _pending(state, "reject")
    if not state.is_repairable or (question.status != "waiting" and state.change.candidate is None):
        raise SetupError(f"{state.ticket.id} has no plan or tree to send back. To end it, use `scarsd close`.")
    if not because.strip():
        raise SetupError("The next worker is told why. Add --because TEXT.")
    return Rejected(because=because)


def closure(state: TicketState, because: str) -> Closed:
    _require_unfinished(state, "close")
    return Closed(because=because)


def _waivable(state: TicketState) -> list[str]:
    """List what could be waived now. While a job is owed, only failures count, since the tree is about to change."""
    if state.change.candidate is None:
        return []
    gate_status = GateStatus(state)
    held = [*([] if state.repairs.owed else gate_status.open), *filter(gate_status.fails, gate_status.conditions)]
    return [name for name in dict.fromkeys(held) if gate_status.conditions[name].waivable]


def _pending(state: TicketState, verb: str) -> Question:
    _require_unfinished(state, verb)
    case = switch(state)
    if not isinstance(case, AwaitingDeclaration) or state.history.running:
        name = state.ticket.id
        remedy = f"`scarsd run {name}` takes it further."
        raise SetupError(f"{name} waits for nobody, so there is nothing to {verb}. {remedy}")
    return case.question


def _require_unfinished(state: TicketState, verb: str) -> None:
    if state.delivery.end:
        name, kind = state.ticket.id, state.delivery.end.kind
        reopen, restart = f"`scarsd run {name} --feedback FILE` reopens it", "`scarsd run --fresh` starts over"
        remedy = reopen if kind == "delivered" else restart
        raise SetupError(f"{name} is {kind}, so there is nothing to {verb}. {remedy}.")
