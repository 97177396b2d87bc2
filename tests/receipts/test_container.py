"""The receipt file: what was altered is found, and what is no receipt is refused without being swallowed."""

import json
import os
import tracemalloc

import pytest

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.team import TeamGate
from scarsd.contracts.versions import RECEIPT_FORMAT
from scarsd.ledger.entries import Act, Attested, BaselineRan
from scarsd.receipts.container import Altered, Receipt, Writer
from tests.support.ledgers import History, opened, suite_run
from tests.support.receipts import chained, seal
from tests.support.story import scarsd

EMPTY_TREE = ("tree", "4b825dc642cb6eb9a060e54bf8d69288fbee4904", b"")
RUBRIC = ("file", digest("Be strict."), b"Be strict.")


def history(gate=None, **settings):
    found = History()
    body = opened(**settings).model_copy(update={"rubric": RUBRIC[1], "gate": gate or TeamGate()})
    found.entries[0] = found.entries[0].model_copy(update={"body": body})
    return found


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return seal(tmp_path / "T-1", [*chained(history().entries), RUBRIC, EMPTY_TREE])


def read(path):
    with path.open("rb") as file:
        return Receipt(file, path.name)


def verified(path):
    result = scarsd("verify", str(path), "--json")
    found = json.loads(result.output)
    assert result.exit_code == (0 if found["verified"] else 1)
    return found


def test_an_unfinished_ticket_verifies_and_is_said_to_vouch_for_nothing(path):
    assert verified(path)["status"] == "unfinished"
    output = scarsd("verify", "T-1").output
    assert "vouches for no change" in output
    assert "It is unsigned" in output


def test_every_byte_is_covered_and_so_are_both_ends(path):
    whole = seal(path, [*chained(history().entries), RUBRIC, EMPTY_TREE], lambda _: "signature").read_bytes()
    assert read(path).signature.armoured == "signature"
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
    for altered in (*flipped, *(whole[:end] for end in range(0, len(whole), 7)), whole[:-1], whole + b"\n"):
        path.write_bytes(altered)
        with pytest.raises(SetupError):
            read(path)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda whole: whole.replace(b"receipt %d" % RECEIPT_FORMAT, b"receipt 99"), "has format 99, .* Upgrade"),
        (lambda whole: whole.replace(b"\n", b"\r\n"), "line ends converted"),
        (lambda whole: b"S" + whole[1:], "is not a receipt"),
        (lambda whole: b"", "is not a receipt"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(path, edit, words):
    path.write_bytes(edit(path.read_bytes()))
    with pytest.raises(SetupError, match=words):
        scarsd("verify", "T-1")


def test_a_pipe_and_a_missing_file_are_refused(path):
    os.mkfifo("pipe")
    for name, words in (("pipe", "not a regular file"), ("T-2.receipt", "no receipt at")):
        with pytest.raises(SetupError, match=words):
            scarsd("verify", name)


@pytest.mark.parametrize("heading", [b"", b"entry %b 900000000\n", b"file %b 99999999999999\n", b"file %b 50000000\n"])
def test_a_huge_file_is_never_held_in_memory(path, heading):
    path.write_bytes(b"scarsd receipt 1\n" + heading.replace(b"%b", b"0" * 64))
    os.truncate(path, 2**33)
    tracemalloc.start()
    try:
        with pytest.raises(SetupError, match=r"holds more than|was altered"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


def test_a_receipt_that_could_not_be_read_is_not_written(path):
    with path.open("wb") as file, pytest.raises(SetupError, match="would hold more than"):
        Writer(file).add("entry", "0" * 64, bytes(9 * 2**20))


@pytest.mark.parametrize("text", [b"[" * 100_000, b'{"ticket": 1}', b"\xff"])
def test_a_sealed_entry_that_is_no_entry_is_found(path, text):
    with pytest.raises(Altered, match="do not form a chain"):
        read(seal(path, [("entry", digest(text), text)]))


def test_sealed_entries_that_no_orchestrator_could_write_are_violations_and_not_crashes(path, subtests):
    stray = history().entries[0].model_copy(update={"body": Attested(worker="x", quality="sound"), "act": Act.EVENT})
    forgeries = {
        "not opened": [stray],
        "unknown worker": [*history().entries, stray],
        "a gate that does not parse": history(TeamGate(require="ALL(")).entries,
    }
    for name, entries in forgeries.items():
        with subtests.test(name):
            assert "cannot follow" in verified(seal(path, [*chained(entries), RUBRIC]))["violations"][-1]


@pytest.mark.slow
def test_a_small_receipt_that_would_take_gigabytes_to_check_is_refused(path, subtests, monkeypatch):
    monkeypatch.setattr("scarsd.receipts.bounded_process.MEMORY", 64 * 2**20)
    large = ("file", digest(bytes(2**20)), bytes(2**20))
    run = suite_run().model_copy(update={"report": large[1], "raw": (large[1],) * 10_000, "output": large[1]})
    [(_, _, text)] = chained(history().entries)
    mistakes = text.replace(b'"models":{}', b'"models":{"m":{"id":"a","price_tiers":[%b{}]}}' % (b"{}," * 500_000))
    receipts = {
        "one report many times over": chained(history().add(BaselineRan(run=run)).entries),
        "a billion critics": chained(history(review={"critics": 10**9}).entries),
        "a million mistakes": [("entry", digest(mistakes), mistakes)],
    }
    for name, entries in receipts.items():
        with subtests.test(name), pytest.raises(SetupError, match="takes more than 64 MiB"):
            scarsd("verify", str(seal(path, [*entries, RUBRIC, large])))


def test_a_file_that_an_entry_names_must_be_in_the_receipt(path):
    entries = history().entries
    assert "is not in the receipt" in verified(seal(path, chained(entries)))["violations"][0]
