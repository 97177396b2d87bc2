"""The ways in which a proof is less than the usual one. They belong beside the waivers."""

from collections.abc import Iterator

from scarsd.contracts.text import listed
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.conditions import Judgement
from scarsd.gate.evidence import ObservedAbsent, Present
from scarsd.ledger.entries import Delivered
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState


def cautions(state: TicketState, gate_status: GateStatus) -> Iterator[str]:
    proof = state.change.proved.proof if state.change.proved else None
    if (rules := state.opened.rules) < CURRENT_RULES:
        yield f"It is judged by rules {rules}, under which it was opened. New work is held to rules {CURRENT_RULES}."
    if "reviewed" not in gate_status.conditions:
        yield "No critic read this change."
    elif state.settings.review.independence == "process":
        yield "The settings allow the author's own model to be its critic."
    if state.proof_kind == "no_regression":
        yield "No test had to fail without this change. It is held only to breaking nothing."
    if proof and proof.witnesses and proof.weak_witnesses == proof.witnesses:
        yield "The new tests could not load without the change, so none was seen to fail an assertion."
    if not state.settings.sandbox.is_confined:
        yield "Workers' commands and the tests ran without a sandbox."
    elif any(not worker.record.environment.sandbox.is_confined for worker in state.history.workers.values()):
        yield "An earlier worker's commands ran without a sandbox."
    if (
        isinstance(state.delivery.end, Delivered)
        and state.delivery.branch_base
        and state.delivery.end.commit == state.delivery.branch_base.tip
    ):
        yield "The commit was made before the ticket was last reopened, so it does not name the rest of the record."
    for name in gate_status.team:
        if told := set(_submitted(gate_status.judgements[name])):
            yield f"{name} rests on evidence that scarsd did not observe, {listed(sorted(told))}."
    if unsigned := [word.person for word in state.sign_offs if word.identity == "asserted"]:
        yield f"Identity was only asserted, not signed, in the sign-off of {listed(unsigned)}."


def _submitted(judgement: Judgement) -> Iterator[str]:
    """Who handed in each piece of evidence that counted."""
    match judgement.resolution:
        case Present(evidence) | ObservedAbsent(evidence) if evidence.arrival == "submitted":
            yield evidence.detail
    for member in judgement.members:
        yield from _submitted(member)
