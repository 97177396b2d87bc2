"""The scars that Triage has proposed. A proposal binds nobody until a person keeps it."""

from collections.abc import Iterator

from scarsd.contracts.base import digest
from scarsd.contracts.results import Triage
from scarsd.contracts.scar import ProposedScar
from scarsd.ledger.entries import Responded
from scarsd.ledger.state.ticket import TicketState


class Proposal(ProposedScar):
    id: str
    ticket: str
    model: str
    at: float


def proposals(state: TicketState) -> Iterator[Proposal]:
    """Yield the scars proposed for accepted findings. An id is a digest of the text, so duplicates share one."""
    for worker in state.history.workers.values():
        if isinstance(worker.ending, Responded) and isinstance(worker.ending.result, Triage):
            for decision in worker.ending.result.items:
                if decision.action == "accept" and (scar := decision.scar):
                    yield Proposal(
                        **dict(scar),
                        id=digest(scar.model_dump_json())[:8],
                        ticket=state.ticket.id,
                        model=worker.record.model.id,
                        at=worker.started,
                    )
