"""Lets any number of a process's drivers wait for new entries, at the cost of one."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import trio

from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger

_POLL_S = 0.1


class _Waiters:
    """One of the waiting tasks polls the ledger for all of them. When it leaves, the next takes over."""

    def __init__(self) -> None:
        self._tickets: dict[trio.CancelScope, str] = {}
        self._polling = trio.Lock()
        self._mark = 0

    async def wait(self, journal: Journal) -> None:
        """Return once the ticket may have a new entry."""
        with trio.CancelScope() as woken:
            self._tickets[woken] = journal.ticket
            try:
                async with self._polling:
                    await self._poll(journal.ledger)
            finally:
                del self._tickets[woken]

    async def _poll(self, ledger: Ledger) -> None:
        while True:
            moved, self._mark = ledger.moved_since(self._mark)
            for woken, ticket in self._tickets.items():
                if ticket in moved:
                    woken.cancel()
            await trio.sleep(_POLL_S)


_WAITERS: WeakKeyDictionary[Ledger, _Waiters] = WeakKeyDictionary()


async def until_recorded(journal: Journal, predicate: Callable[[], object]) -> None:
    """Keep a journal up to date until the predicate holds, which must depend on nothing but the journal."""
    waiters = _WAITERS.setdefault(journal.ledger, _Waiters())
    journal.refresh()
    while not predicate():
        await waiters.wait(journal)
        journal.refresh()
