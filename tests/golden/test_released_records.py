"""Records that a released scarsd wrote still open, verify and say the same."""

import json
import re
from pathlib import Path

import pytest

from scarsd.ledger.entries import Entry
from scarsd.ledger.store import Link
from tests.support.story import scarsd

RECORDS = ["delivered", "repaired", "waiting", "reopened", "pull-request", "check"]
RECORDS += ["pytest", "vitest", "node", "go", "cargo", "junit"]
each_record = pytest.mark.parametrize("name", RECORDS)


def released(command):
    """What the release printed, with paths moved to where the repository is now."""
    text = Path(f"../{command}.json").read_text()
    if command == "status":
        text = re.sub(r"/tmp/golden/run/\w+/repo", lambda _: str(Path.cwd()), text)
    return json.loads(text)


def printed(*args):
    result = scarsd(*args, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def without_new_keys(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_keys(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_keys, new, old))
    return new


def assert_verifies_as_released(target):
    found, expected = printed("verify", target), released("verify")
    assert set(expected.pop("cautions")) <= set(found["cautions"])
    assert list(found["conditions"].items()) == list(expected["conditions"].items())
    del expected["file"], expected["signature"]
    assert without_new_keys(found, expected) == expected


@each_record
def test_the_ledger_and_the_receipt_verify_and_the_audit_finds_nothing(ticket):
    assert_verifies_as_released(ticket)
    assert_verifies_as_released("../ticket.receipt")
    audit = printed("audit")
    assert (audit["tickets"], audit["violations"]) == (1, 0)


@each_record
def test_status_and_log_print_all_that_the_release_printed(ticket):
    for command in ("status", "log"):
        expected = released(command)
        assert without_new_keys(printed(command, ticket), expected) == expected


def test_scars_keep_their_names(ticket):
    book = printed("scars")
    assert [each["id"] for each in book["proposed"]] == ["1c8c37b0"]
    assert [each["name"] for each in book["kept"]] == ["no-todo"]


@each_record
def test_entries_are_still_written_with_the_released_keys(ticket):
    for stored in released("log"):
        del stored["hash"]
        written = json.loads(Link.of(Entry.model_validate_json(json.dumps(stored))).text)
        assert without_new_keys(written, stored) == stored


def test_verify_names_the_old_rules(ticket):
    found = printed("verify", ticket)
    assert found["rules"] == 1
    assert any("judged by rules 1" in each for each in found["cautions"])
    assert re.search(r"rules +1\n", scarsd("verify", ticket).output)
