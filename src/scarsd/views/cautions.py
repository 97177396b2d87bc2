"""The one list of what makes a proof weaker than usual.

The terminal, JSON, Markdown, the page, the pull request and `verify` all show it, so a new caution is added only here.
"""

from collections.abc import Iterator

from scarsd.contracts.text import listed
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.gate.conditions import Judgement
from scarsd.gate.evidence import ObservedAbsent, Present
from scarsd.ledger.entries import Delivered
from scarsd.ledger.state.gate_status import GateStatus
from scarsd.ledger.state.ticket import TicketState
from scarsd.views.tested import not_run
from scarsd.views.text import one_line

CAUTIONS_HEADING = "Less than the usual proof"


def cautions(state: TicketState, gate_status: GateStatus) -> Iterator[str]:
    """Yield each caution as a plain sentence. It may quote a model or a person, so a view must show it as text."""
    proof = state.change.proved.proof if state.change.proved else None
    for review in state.rejections(state.change.tree) if state.change.tree else ():
        found = one_line("; ".join(f"{each.path}: {each.problem}" for each in review.verdict.blockers))
        yield f"A critic's rejection of this tree still stands. Under {review.ticket}, {review.model} found: {found}"
    if (rules := state.opened.rules) < CURRENT_RULES:
        yield f"It is judged by rules {rules}, under which it was opened. New work is held to rules {CURRENT_RULES}."
    if "reviewed" not in gate_status.conditions:
        yield "No critic read this change."
    elif state.settings.review.independence == "process":
        yield "The settings allow the author's own model to be its critic."
    if state.proof_kind == "no_regression":
        yield "No test had to fail without this change. It is held only to breaking nothing."
    if proof and proof.witnesses and proof.weak_witnesses == proof.witnesses:
        yield "The new tests could not load or lacked a name without the change, so none was seen to fail an assertion."
    if proof and proof.still_failing:
        yield f"Failed both with and without the change, and so showed nothing: {listed(proof.still_failing)}."
    for each in not_run(state):
        yield f"Did not run: {each.what}, because {each.why}."
    if not state.settings.sandbox.is_confined:
        what = "Workers' commands and the tests" if state.history.workers else "The tests"
        yield f"{what} ran without a sandbox."
    elif any(not worker.record.environment.sandbox.is_confined for worker in state.history.workers.values()):
        yield "An earlier worker's commands ran without a sandbox."
    end, branch_base = state.delivery.end, state.delivery.branch_base
    if isinstance(end, Delivered) and branch_base and end.commit == branch_base.tip:
        yield "The commit was made before the ticket was last reopened, so it does not name the rest of the record."
    for name in gate_status.team:
        if submitters := set(_submitted(gate_status.judgements[name])):
            yield f"{name} rests on evidence that scarsd did not observe, {listed(sorted(submitters))}."
    if unsigned := [each.person for each in state.sign_offs if each.identity == "asserted"]:
        yield f"Identity was only asserted, not signed, in the sign-off of {listed(unsigned)}."


def _submitted(judgement: Judgement) -> Iterator[str]:
    """Yield, for each piece of submitted evidence that counted, the words that say who submitted it."""
    match judgement.resolution:
        case Present(evidence) | ObservedAbsent(evidence) if evidence.arrival == "submitted":
            yield evidence.detail
    for member in judgement.members:
        yield from _submitted(member)
