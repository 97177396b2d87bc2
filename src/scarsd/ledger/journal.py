"""Reads one ticket's entries from the ledger, keeps its state up to date, and appends to it."""

import time
from collections.abc import Iterable

from scarsd.contracts.base import SetupError
from scarsd.ledger.attestations import attestations_due
from scarsd.ledger.entries import ORCHESTRATOR, Body, Entry
from scarsd.ledger.state.fold import fold
from scarsd.ledger.state.ticket import TicketState
from scarsd.ledger.store import GENESIS, HeadMoved, Ledger, Link


class Journal:
    def __init__(self, ledger: Ledger, ticket: str) -> None:
        self.ledger = ledger
        self.ticket = ticket
        self.links: list[Link] = []
        self._state: TicketState | None = None
        self.refresh()

    @property
    def head(self) -> str:
        return self.links[-1].hash if self.links else GENESIS

    @property
    def state(self) -> TicketState:
        if self._state is None:
            raise SetupError(f"{self.ticket} has not been run here. `scarsd status` lists the tickets that have.")
        return self._state

    def refresh(self) -> bool:
        """Read what others have appended, and say whether there was any."""
        links = self.ledger.chain(self.ticket, self.links)
        if len(links) == len(self.links):
            return False
        self.links, self._state = links, fold([link.entry for link in links])
        return True

    def decide(self, *bodies: Body, seen: str, actor: str = ORCHESTRATOR) -> None:
        """Append what was decided when the head was `seen`. Raises HeadMoved if it is no longer."""
        if seen != self.head:
            raise HeadMoved(self.ticket)
        links = self._extended(self.links, bodies, actor)
        # Attestations go in the same transaction as whatever made them known.
        links = self._extended(links, attestations_due(fold([link.entry for link in links])), ORCHESTRATOR)
        state = fold([link.entry for link in links])
        live = (state.delivery.end is None and state.is_for_daemon) or state.is_publishing
        self.ledger.append(links[len(self.links) :], live=live)
        self.links, self._state = links, state

    def record(self, *bodies: Body, actor: str = ORCHESTRATOR) -> None:
        """Append a fact, such as a worker's ending, that stays true whatever others have appended."""
        while True:
            try:
                return self.decide(*bodies, seen=self.head, actor=actor)
            except HeadMoved:
                self.refresh()

    def _extended(self, links: list[Link], bodies: Iterable[Body], actor: str) -> list[Link]:
        links = list(links)
        for body in bodies:
            previous = links[-1].hash if links else GENESIS
            seq, at = len(links), time.time()
            entry = Entry(ticket=self.ticket, seq=seq, previous=previous, at=at, actor=actor, act=body.act, body=body)
            links.append(Link.of(entry))
        return links
