import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from scarsd.contracts.base import SetupError
from scarsd.ledger.entries import Attested, Closed, Stopped
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import BrokenChain, HeadMoved, Ledger
from tests.support.ledgers import fixed, opened


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scarsd" / "ledger.sqlite"


@pytest.fixture
def ledger(path):
    with closing(Ledger(path)) as ledger:
        Journal(ledger, "T-1").record(opened(), *(Stopped(because=word) for word in ("one", "two", "three")))
        yield ledger


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_a_history_reads_back_as_the_state_that_was_written(path):
    bodies = [entry.body for entry in fixed().prove().judge("pass").entries]
    with closing(Ledger(path)) as ledger, closing(Ledger(path)) as other:
        journal = Journal(ledger, "T-1")
        journal.record(*bodies)
        assert (other.tickets(live=True), other.reviewers_of("fix"), other.reviews_asked()) == (["T-1"], ["T-1"], 1)
        journal.record(Closed(because="Enough."))
        assert Journal(other, "T-1").state == journal.state
        assert [type(link.entry.body) for link in journal.links[-5:]] == [Closed, *[Attested] * 4]
        assert (other.tickets(live=True), other.tickets(live=False)) == ([], ["T-1"])


DAMAGE = {
    "altered": "UPDATE entries SET text = replace(text, 'two', 'owt')",
    "last altered": "UPDATE entries SET text = replace(text, 'three', 'eerht')",
    "garbled": "UPDATE entries SET text = CAST(x'ff00fe' AS TEXT) WHERE seq = 1",
    "removed": "DELETE FROM entries WHERE seq = 1",
    "first removed": "DELETE FROM entries WHERE seq = 0",
    "reordered": "UPDATE entries SET seq = -seq WHERE seq IN (1, 2); UPDATE entries SET seq = 3 + seq WHERE seq < 0",
    "truncated": "DELETE FROM entries WHERE seq = 3",
    "emptied": "DELETE FROM entries",
    "head removed": "DELETE FROM heads",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_changed_record_is_not_trusted(ledger, damage):
    execute(ledger.path, DAMAGE[damage])
    with pytest.raises(BrokenChain, match="T-1 cannot be trusted"):
        ledger.chain("T-1")


def test_a_decision_on_a_stale_head_writes_nothing(ledger):
    first, second = Journal(ledger, "T-1"), Journal(ledger, "T-1")
    seen = second.head
    first.record(Stopped(because="first"))
    for _ in ("before a refresh", "after it"):
        with pytest.raises(HeadMoved):
            second.decide(Closed(because="second"), seen=seen)
        second.refresh()
    assert (second.head, second.state.delivery.end) == (first.head, None)


def test_a_fact_is_recorded_whatever_came_first(ledger):
    first, second = Journal(ledger, "T-1"), Journal(ledger, "T-1")
    first.record(Stopped(because="first"))
    second.record(Stopped(because="second"))
    assert [link.entry.body.because for link in ledger.chain("T-1")[-2:]] == ["first", "second"]


def test_a_lone_surrogate_leaves_the_ledger_valid(ledger):
    journal = Journal(ledger, "T-1")
    journal.record(Stopped(because="caf\udce9"))
    assert Journal(ledger, "T-1").state.run.stop.because == journal.state.run.stop.because == "caf\ufffd"


def test_an_unknown_ticket_is_named(ledger):
    with pytest.raises(SetupError, match="T-2 has not been run"):
        _ = Journal(ledger, "T-2").state


def test_a_newer_format_is_refused(ledger):
    execute(ledger.path, "PRAGMA user_version = 99")
    with pytest.raises(SetupError, match=r"format 99.*Upgrade"):
        Ledger(ledger.path)


@pytest.mark.parametrize("spoil", [lambda whole: b"no database" * 100, lambda whole: whole[:5000]], ids=["junk", "cut"])
def test_a_damaged_file_is_left_as_it_is(ledger, path, spoil):
    ledger.close()
    spoiled = spoil(path.read_bytes())
    path.write_bytes(spoiled)
    with pytest.raises(SetupError, match="is damaged"), closing(Ledger(path)) as reopened:
        reopened.chain("T-1")
    assert path.read_bytes() == spoiled


def test_a_folder_that_cannot_be_made_is_explained(path):
    path.parent.write_text("in the way")
    with pytest.raises(SetupError, match="cannot be used"):
        Ledger(path)


@pytest.mark.parametrize("attempt", range(3))
def test_first_opens_at_once_all_succeed_and_lose_no_entry(path, attempt):
    together = Barrier(8)

    def write(_):
        together.wait()
        with closing(Ledger(path)) as ledger:
            Journal(ledger, "T-1").record(opened())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    with closing(Ledger(path)) as ledger:
        assert len(ledger.chain("T-1")) == 8
