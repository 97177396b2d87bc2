"""Rates each worker's finished work as sound or flagged, for the models' track records."""

from scarsd.ledger.entries import Attested
from scarsd.ledger.next_step import Work, next_step
from scarsd.ledger.state.ticket import TicketState


def attestations_due(state: TicketState) -> list[Attested]:
    """Return the ratings to record. Work is flagged once it needs repair, and sound only when the ticket ends."""
    faulted = state.repairs.faulted | _overturned(state)
    if state.delivery.end is None and state.planning.retraction is None:
        step = next_step(state)
        if isinstance(step, Work) and step.repair and step.job in state.repairs.authors:
            faulted.add(state.repairs.authors[step.job])
    return [
        Attested(worker=name, quality="flagged" if name in faulted else "sound")
        for name, worker in state.history.workers.items()
        if worker.commitment == "fulfilled" and worker.attestation is None and (name in faulted or state.delivery.end)
    ]


def _overturned(state: TicketState) -> set[str]:
    """Return the critics and Triage workers whose judgement did not stand. They write nothing that could need repair.

    It takes a person or a failing test to overturn one. If other models could, the record would favour harsh critics.
    """
    waived = {waiver.tree for _, waiver in state.change.waivers if waiver.condition == "reviewed"}
    wrong, triages = set[str](), []
    for tree, triaged in state.repairs.triage_results.items():
        items = tuple(item for item, _ in triaged.decided)
        is_replaced = tree not in waived and tree != state.change.tree
        # A disputed tree is replaced only once a person has sided with the critic.
        if is_replaced and (triaged.disputed or any(item.repro_fails for item in items)):
            wrong.add(tree)
        if (triaged.disputed and is_replaced) or (not triaged.disputed and tree in waived):
            triages.append((tree, items))
    wrong_on = {"fail": waived, "pass": wrong}
    critics = {review.worker for review in state.history.reviews if review.tree in wrong_on[review.verdict.verdict]}
    # A Triage worker is found by its items, since another may decide on a stage or on feedback for the same tree.
    return critics | {
        name for name, worker in state.history.workers.items() if (worker.record.tree, worker.items) in triages
    }
