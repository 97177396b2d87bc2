"""A later release reads today's records, and today's says "upgrade" of a later one's."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.versions import CURRENT_RULES, LEDGER_FORMAT, RECEIPT_FORMAT
from scarsd.gate.proof import Comparison
from scarsd.workspace.runners.pytest import Pytest
from tests.support.receipts import seal, sections_of
from tests.support.story import scarsd

LEDGER, RECEIPT = ".git/scarsd/ledger.sqlite", "../ticket.receipt"


def later(change, *args):
    program = Path(__file__).with_name("later_release.py")
    return subprocess.run([sys.executable, program, change, *args], capture_output=True, text=True, check=False)


def ledger_format():
    with closing(sqlite3.connect(LEDGER)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def rewrite(edit):
    """Edit the body of each entry, in the ledger and the receipt, and make all the hashes agree again."""
    sections, previous = [], "0" * 64
    with closing(sqlite3.connect(LEDGER)) as db, db:
        for seq, text in db.execute("SELECT seq, text FROM entries ORDER BY seq").fetchall():
            entry = json.loads(text) | {"previous": previous}
            edit(entry["body"])
            previous = digest(text := json.dumps(entry))
            db.execute("UPDATE entries SET text = ?, hash = ? WHERE seq = ?", (text, previous, seq))
            sections.append(("entry", previous, text.encode()))
        db.execute("UPDATE heads SET hash = ?", (previous,))
    seal(Path(RECEIPT), sections + [each for each in sections_of(Path(RECEIPT)) if each[0] != "entry"])


def on(kind, /, **fields):
    return lambda body: body.update(fields) if body["kind"] == kind else None


@pytest.mark.parametrize("change", ["new_condition", "new_setting", "new_field"])
def test_an_addition_leaves_an_old_record_verifying(ticket, change):
    conditions = json.loads(Path("../verify.json").read_text())["conditions"]
    for target in (ticket, RECEIPT):
        done = later(change, "verify", target, "--json")
        assert done.returncode == 0, done.stdout + done.stderr
        assert json.loads(done.stdout)["conditions"] == conditions


def test_a_new_condition_holds_new_work_and_only_then_reserves_its_name(ticket):
    subprocess.run(["git", "branch", "theirs", "scarsd/T-1"], check=True)
    assert later("new_condition", "models", "--json").returncode == 0
    refused = later("new_condition", "check", "theirs", "--no-critic")
    assert (refused.returncode, "stages.size has a name that is now built" in refused.stderr) == (2, True), refused

    rewrite(on("opened", rules=CURRENT_RULES + 1, gate={}))
    assert "the gate did not hold: size" in later("new_condition", "verify", RECEIPT, "--json").stdout


@pytest.mark.parametrize("name", ["waiting"])
def test_a_field_cannot_be_left_out_of_a_proof_to_hide_a_finding(ticket):
    done = later("new_field_that_the_gate_reads", "verify", ticket, "--json")
    assert "leaves out a finding" in json.loads(done.stdout)["violations"][0]

    rewrite(lambda body: body["proof"].pop("removed") if body["kind"] == "proved" else None)
    assert "what it records for removed" in json.loads(scarsd("verify", ticket, "--json").stdout)["violations"][0]


LATER = {
    "rules": on("opened", rules=CURRENT_RULES + 1),
    "a field": on("proved", survivors=0),
    "a kind of entry": on("measured", kind="mutated"),
}


@pytest.mark.parametrize("news", LATER)
def test_a_later_record_asks_for_an_upgrade_and_is_not_called_altered(ticket, news):
    rewrite(LATER[news])
    for command in (["verify", ticket], ["verify", RECEIPT], ["status"], ["export", ticket, "-o", "-"]):
        with pytest.raises(SetupError, match="Upgrade scarsd") as refusal:
            scarsd(*command)
        assert "altered" not in str(refusal.value)
    [unreadable] = json.loads(scarsd("audit", "--json").stdout)["unreadable"]
    assert "Upgrade scarsd" in unreadable["problem"]


def test_a_field_that_was_slipped_in_is_still_called_an_alteration(ticket):
    with closing(sqlite3.connect(LEDGER)) as db, db:
        db.execute("""UPDATE entries SET text = replace(text, '"kind":"opened"', '"kind":"opened","new":1')""")
    result = scarsd("verify", ticket, "--json")
    assert (result.exit_code, "was altered" in result.stdout) == (1, True)


@pytest.mark.parametrize("name", ["waiting"])
def test_the_format_rises_with_the_first_new_entry_and_the_rules_stay(ticket):
    for command in (["status"], ["verify", ticket], ["audit"], ["export", ticket, "-o", "../new.receipt"]):
        assert scarsd(*command).exit_code == 0
    assert ledger_format() == 1
    assert Path("../new.receipt").read_bytes().startswith(b"scarsd receipt %d\n" % RECEIPT_FORMAT)

    assert scarsd("approve", ticket, "--waive", "tests_kept", "--because", "Renamed").exit_code == 0
    assert ledger_format() == LEDGER_FORMAT > 1
    assert json.loads(scarsd("verify", ticket, "--json").stdout)["rules"] == 1


@pytest.mark.parametrize("name", ["waiting"])
def test_an_entry_that_is_not_written_leaves_the_format(ticket):
    with closing(sqlite3.connect(LEDGER)) as db:
        db.execute("CREATE TRIGGER refuse BEFORE INSERT ON entries BEGIN SELECT RAISE(ABORT, 'no room'); END")
    with pytest.raises(SetupError, match="no room"):
        scarsd("close", ticket, "--because", "Not wanted")
    assert ledger_format() == 1


def test_verify_reads_and_compares_by_the_records_rules(ticket, monkeypatch):
    asked, read, compare = set(), Pytest.read, Comparison.proof

    def spying_read(self, raw, files, rules):
        asked.add(("read", rules))
        return read(self, raw, files, rules)

    def spying_compare(self):
        asked.add(("compare", self.requirements.rules))
        return compare(self)

    monkeypatch.setattr(Pytest, "read", spying_read)
    monkeypatch.setattr(Comparison, "proof", spying_compare)
    assert scarsd("verify", ticket).exit_code == 0
    assert asked == {("read", 1), ("compare", 1)}
