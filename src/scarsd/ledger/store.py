"""The ledger's SQLite file. It holds one hash chain for each ticket, and is only ever appended to."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.results import Job
from scarsd.contracts.text import storable
from scarsd.contracts.versions import CURRENT_RULES, LEDGER_FORMAT
from scarsd.ledger.entries import Assigned, Entry, Opened
from scarsd.storage.locks import held

GENESIS = "0" * 64

# `topic` and `heads` only index what the entries say. `heads` also shows when a chain's end was cut off.
_SCHEMA = (
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY, ticket TEXT NOT NULL, seq INTEGER NOT NULL, hash TEXT NOT NULL, text TEXT NOT NULL,
        topic TEXT, UNIQUE (ticket, seq))""",
    "CREATE INDEX topics ON entries (topic) WHERE topic IS NOT NULL",
    "CREATE TABLE heads (ticket TEXT PRIMARY KEY, hash TEXT NOT NULL, entry INTEGER NOT NULL, live INTEGER NOT NULL)",
    "CREATE INDEX recent ON heads (live, entry)",
    # Any scarsd can use an empty ledger. The first entry raises its format.
    "PRAGMA user_version = 1",
)


class HeadMoved(Exception):
    """Someone else appended first, so what was decided must be decided again."""


class UnusableRecord(SetupError):
    """One ticket's record cannot be used. The other tickets in the ledger may be sound."""


class BrokenChain(UnusableRecord):
    """An entry was altered, removed or reordered."""


class NewerRecord(UnusableRecord):
    """The hashes hold, but the record has fields or rules that this scarsd does not know."""


class _Position(BaseModel):
    """The fields that place an entry in its chain. They are the same in every format, and the rest is ignored."""

    model_config = ConfigDict(defer_build=True)

    ticket: str
    seq: int
    previous: str


@dataclass(frozen=True)
class Link:
    """An entry, the exact text that was stored for it, and that text's hash."""

    entry: Entry
    text: str
    hash: str

    @classmethod
    def of(cls, entry: Entry) -> "Link":
        try:
            text = entry.model_dump_json()
        except ValueError:  # A lone surrogate, as from a command line that was not UTF-8.
            text = storable(json.dumps(entry.model_dump(), ensure_ascii=False))
            entry = Entry.model_validate_json(text)
        return cls(entry, text, digest(text))


def read_chain(ticket: str, texts: Sequence[str], head: str, known: Sequence[Link] = ()) -> list[Link]:
    """Extend a chain with stored entries. All hashes are checked first, so that new is never mistaken for altered."""
    hashes = _checked_hashes(ticket, texts, head, known)
    links = list(known)
    for text, name in zip(texts, hashes, strict=True):
        links.append(Link(_parse(ticket, len(links), text), text, name))
    return links


def ticket_of(text: str) -> str:
    """The ticket that a stored entry names. Raises ValidationError if the text is no entry of any format."""
    return _Position.model_validate_json(text).ticket


def _checked_hashes(ticket: str, texts: Sequence[str], head: str, known: Sequence[Link]) -> list[str]:
    """Each entry's hash, provided that each follows the one before it and that the last is the head."""

    def broken(problem: str) -> BrokenChain:
        return BrokenChain(f"The record of {ticket} cannot be trusted: {problem}. Restore it from a backup.")

    hashes = [known[-1].hash if known else GENESIS]
    for seq, text in enumerate(texts, len(known)):
        try:
            position = _Position.model_validate_json(text)
        except ValidationError:
            raise broken(f"entry {seq} is garbled") from None
        if (position.ticket, position.seq) != (ticket, seq):
            raise broken(f"entry {seq} is missing or out of order")
        if position.previous != hashes[-1]:
            raise broken(f"entry {seq} does not follow from the one before it, so one of them was altered")
        hashes.append(digest(text))
    if head != hashes[-1]:
        raise broken("its last entry was altered or removed")
    return hashes[1:]


def _parse(ticket: str, seq: int, text: str) -> Entry:
    try:
        entry = Entry.model_validate_json(text)
    except ValidationError:
        raise NewerRecord(
            f"Entry {seq} of {ticket} matches its hash, but holds something that this scarsd does not know. "
            "Upgrade scarsd."
        ) from None
    if isinstance(entry.body, Opened) and entry.body.rules > CURRENT_RULES:
        raise NewerRecord(
            f"{ticket} is judged by rules {entry.body.rules}, and this scarsd knows up to {CURRENT_RULES}. "
            "Upgrade scarsd."
        )
    return entry


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained(), ExitStack() as on_error:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None)
            on_error.callback(self._db.close)
            # Altered text must break the chain, and not look like a fault of the disk.
            self._db.text_factory = lambda stored: stored.decode(errors="replace")
            if self._format() == 0:
                self._create()
            self._db.execute("PRAGMA synchronous = FULL")
            on_error.pop_all()

    def close(self) -> None:
        self._db.close()

    def chain(self, ticket: str, known: Sequence[Link] = ()) -> list[Link]:
        """A ticket's entries, checked. Only those after `known` are read."""
        with self._transaction("BEGIN"):
            rows = self._rows("SELECT text FROM entries WHERE ticket = ? AND seq >= ? ORDER BY seq", ticket, len(known))
            head = self._head(ticket)
        return read_chain(ticket, [text for (text,) in rows], head, known)

    def append(self, links: Sequence[Link], *, live: bool) -> None:
        """Write all of them or none, provided that the first still follows the ticket's head."""
        ticket = links[0].entry.ticket
        with self._transaction("BEGIN IMMEDIATE"):
            if self._head(ticket) != links[0].entry.previous:
                raise HeadMoved(ticket)
            # With the entries, so that an older scarsd can use the ledger until it holds one that is new to it.
            if self._format() < LEDGER_FORMAT:
                self._db.execute(f"PRAGMA user_version = {LEDGER_FORMAT}")
            for link in links:
                row = (ticket, link.entry.seq, link.hash, link.text, _topic(link.entry))
                self._db.execute("INSERT INTO entries (ticket, seq, hash, text, topic) VALUES (?, ?, ?, ?, ?)", row)
            self._db.execute("REPLACE INTO heads VALUES (?, ?, last_insert_rowid(), ?)", (ticket, links[-1].hash, live))

    def tickets(self, *, live: bool, limit: int = -1) -> list[str]:
        """List tickets, the most recently active first. A live one is unfinished, or has an open pull request."""
        rows = self._rows("SELECT ticket FROM heads WHERE live = ? ORDER BY entry DESC LIMIT ?", live, limit)
        return [ticket for (ticket,) in rows]

    def every_ticket(self) -> list[str]:
        """Every ticket, including damaged ones that have lost their head or their entries."""
        return [ticket for (ticket,) in self._rows("SELECT ticket FROM entries UNION SELECT ticket FROM heads")]

    def moved_since(self, mark: int) -> tuple[dict[str, bool], int]:
        """The tickets that have had an entry since `mark`, whether each is live, and the mark to ask with next."""
        # Naming both values of `live` lets SQLite use the index.
        rows = self._rows("SELECT ticket, live, entry FROM heads WHERE live IN (0, 1) AND entry > ?", mark)
        return {ticket: bool(live) for ticket, live, _ in rows}, max((entry for *_, entry in rows), default=mark)

    def reviewers_of(self, tree: str) -> list[str]:
        """The tickets under which a critic was asked about this tree."""
        rows = self._rows("SELECT DISTINCT ticket FROM entries WHERE topic = ?", f"review {tree}")
        return [ticket for (ticket,) in rows]

    def reviews_asked(self) -> int:
        """How many critics were ever started, which decides whose turn it is in their pool."""
        return int(self._rows("SELECT count(*) FROM entries WHERE topic IS NOT NULL")[0][0])

    def _head(self, ticket: str) -> str:
        rows = self._rows("SELECT hash FROM heads WHERE ticket = ?", ticket)
        return str(rows[0][0]) if rows else GENESIS

    def _format(self) -> int:
        found = int(self._rows("PRAGMA user_version")[0][0])
        if found > LEDGER_FORMAT:
            raise SetupError(
                f"{self.path} has format {found}, and this scarsd reads up to {LEDGER_FORMAT}. Upgrade scarsd."
            )
        return found

    def _create(self) -> None:
        # Switching to WAL does not wait for a busy file, so first runs take turns.
        with held(self.path.with_suffix(".lock")):
            if self._format() == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                with self._transaction("BEGIN IMMEDIATE"):
                    for statement in _SCHEMA:
                        self._db.execute(statement)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._explained():
            self._db.execute(begin)
            with self._db:
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                remedy = "It is left as it is. Restore it from a backup, or move it aside to start a new one."
                raise SetupError(f"{self.path} is damaged ({error}). {remedy}") from error
            remedy = "Check that the disk has room and the folder is writable, then run again. Nothing was lost."
            raise SetupError(f"{self.path} cannot be used ({error}). {remedy}") from error


def _topic(entry: Entry) -> str | None:
    if isinstance(entry.body, Assigned) and entry.body.record.job is Job.VERDICT:
        return f"review {entry.body.record.tree}"
    return None
