import sqlite3
from contextlib import closing

import pytest
import trio
from trio.testing import MockClock

from scarsd.ledger.entries import Closed, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.ledger.watch import Watcher, until
from tests.support.ledgers import opened


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path / "ledger.sqlite")) as ledger:
        for ticket in ("A", "B", "C"):
            Journal(ledger, ticket).record(opened())
        Journal(ledger, "C").record(Closed(because="Enough."))
        yield ledger


def polled(watcher):
    return [journal.ticket for journal in watcher.poll()]


def test_a_poll_returns_the_live_tickets_and_then_only_those_that_grew(ledger):
    watcher = Watcher(ledger)
    assert (polled(watcher), polled(watcher)) == (["A", "B"], [])
    Journal(ledger, "B").record(Stopped(because="Wait."))
    assert [journal.state.run.stop.because for journal in watcher.poll()] == ["Wait."]


def test_a_ticket_that_ends_is_returned_once_more_and_forgotten(ledger):
    watcher = Watcher(ledger)
    watcher.poll()
    Journal(ledger, "A").record(Closed(because="Enough."))
    assert [journal.state.delivery.end for journal in watcher.poll()] == [Closed(because="Enough.")]
    assert (list(watcher.journals), polled(watcher)) == (["B"], [])


def test_an_unusable_record_is_reported_and_hides_no_other(ledger):
    with closing(sqlite3.connect(ledger.path)) as db:
        db.executescript("UPDATE entries SET text = 'garbled' WHERE ticket = 'A'")
    messages = []
    assert polled(Watcher(ledger, messages.append)) == ["B"]
    assert ["A cannot be trusted" in message for message in messages] == [True]


def test_until_sees_what_another_journal_appends(ledger):
    journal = Journal(ledger, "A")

    async def wait():
        with trio.fail_after(60):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(until, journal, lambda: journal.state.run.stop)
                await trio.sleep(1)
                Journal(ledger, "A").record(Stopped(because="Wait."))

    trio.run(wait, clock=MockClock(autojump_threshold=0))
    assert journal.state.run.stop.because == "Wait."
