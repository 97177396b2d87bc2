"""Following the ledger as other tasks and processes append to it."""

from collections.abc import Callable, Sequence

from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger, UnusableRecord


class Watcher:
    """Follows every live ticket. A poll that finds nothing costs one query, however many tickets there are."""

    def __init__(
        self, ledger: Ledger, on_unusable: Callable[[str], None] = lambda message: None, only: Sequence[str] = ()
    ) -> None:
        """With `only`, it follows just those tickets from now on, live or not, and raises if one is unusable."""
        self._only = only
        self.journals = {ticket: Journal(ledger, ticket) for ticket in only}
        """The tickets that were live at the last poll."""
        self.mark = 0
        """The newest entry in the ledger at the last poll."""
        self._ledger, self._on_unusable = ledger, on_unusable

    def poll(self) -> list[Journal]:
        """Return the journals that grew since the last poll. The first poll returns those of all live tickets.

        A ticket that stops being live is returned one last time. One whose record is unusable is reported and skipped.
        """
        if self._only:
            return [journal for journal in self.journals.values() if journal.refresh()]
        moved, mark = self._ledger.moved_since(self.mark)
        grown = []
        for ticket, is_live in moved.items():
            try:
                if journal := self.journals.get(ticket):
                    journal.refresh()
                    grown.append(journal)
                elif is_live:
                    self.journals[ticket] = Journal(self._ledger, ticket)
                    grown.append(self.journals[ticket])
            except UnusableRecord as error:
                self._on_unusable(str(error))
            if not is_live:
                self.journals.pop(ticket, None)
        self.mark = mark
        return grown


async def until(journal: Journal, predicate: Callable[[], object], every_s: float = 0.1) -> None:
    """Keep a journal up to date until the predicate holds. The predicate may depend on more than the ledger."""
    import trio  # Here, so that the commands that only read the ledger do not pay for loading it.

    while True:
        journal.refresh()
        if predicate():
            return
        await trio.sleep(every_s)
