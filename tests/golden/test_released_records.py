"""Records that a released scarsd wrote still open, verify and say the same."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.story import scarsd

RECORDS = ["delivered", "repaired", "waiting", "reopened", "pull-request", "check"]
RECORDS += ["pytest", "vitest", "node", "go", "cargo", "junit"]
each_record = pytest.mark.parametrize("name", RECORDS)


@pytest.fixture
def ticket(name, tmp_path, monkeypatch):
    """The record's ticket. The current folder is its repository, and the rest of the archive is in the one above."""
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.tar.xz"), tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(tmp_path / "repo")
    return released("status")["ticket"]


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


@pytest.mark.parametrize("name", ["repaired"])
def test_scars_keep_their_names(ticket):
    book = printed("scars")
    assert [each["id"] for each in book["proposed"]] == ["1c8c37b0"]
    assert [each["name"] for each in book["kept"]] == ["no-todo"]
