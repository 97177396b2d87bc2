"""status, diff, log and tail."""

import json
import sqlite3
from contextlib import closing

import pytest

from scarsd.api.status import inbox
from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import Call, End, Note, Output, Reply
from scarsd.ledger import entries
from tests.support.story import HOSTILE, Story, scarsd


@pytest.mark.parametrize("command", ["status", "diff", "log", "tail"])
def test_an_unknown_ticket_is_named_and_no_state_is_made(project, command):
    with pytest.raises(SetupError, match="T-9 has not been run"):
        scarsd(command, "T-9")
    assert not project.repository.state.folder.exists()
    Story(project)
    with pytest.raises(SetupError, match="T-9 has not been run"):
        scarsd(command, "T-9")


def test_an_empty_inbox_makes_no_state(project):
    assert json.loads(scarsd("status", "--json").stdout) == []
    assert "No ticket has been run" in scarsd("status").stdout
    assert not project.repository.state.folder.exists()


def test_status_succeeds_for_a_waiting_ticket_named_by_its_file(project):
    Story(project).offer("unknown")
    result = scarsd("status", "tickets/T-1.md", "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (0, "waiting")


def test_the_inbox_puts_what_needs_you_first_and_keeps_to_recent_finished_tickets(project):
    Story(project, "ASKS").offer("unknown")
    Story(project, "IDLE")
    for number in range(11):
        Story(project, f"DONE-{number}").closed()
    listed = [summary["ticket"] for summary in json.loads(scarsd("status", "--json").stdout)]
    assert (listed[:3], len(listed)) == (["ASKS", "IDLE", "DONE-10"], 12)
    assert len(json.loads(scarsd("status", "--json", "--all").stdout)) == 13
    text = scarsd("status").stdout
    assert text.index("scarsd approve ASKS") < text.index("IDLE") < text.index("--all adds older")


def test_one_damaged_record_does_not_hide_the_other_tickets(project):
    Story(project, "GOOD")
    Story(project, "BAD")
    with closing(sqlite3.connect(project.repository.state.ledger)) as db, db:
        db.execute("UPDATE entries SET text = '{}' WHERE ticket = 'BAD'")
    assert [view.summary.ticket for view in inbox(project.repository.root).tickets] == ["GOOD"]
    with pytest.raises(SetupError, match="BAD cannot be trusted"):
        scarsd("status")


def test_diff_shows_an_undelivered_change_with_its_control_characters_spelled_out(project):
    story = Story(project)
    assert "no change" in scarsd("diff", "T-1").stderr
    story.fixed("A = '\x1b[2J\u202e'\r\n".encode())
    assert scarsd("diff", "T-1").stdout_bytes.endswith(b"+A = '\\x1b[2J\\u202e'\r\n")


def test_log_has_every_entry_whole_as_json_and_its_act_as_text(project):
    story = Story(project).fixed().disputed(HOSTILE).closed()
    logged = json.loads(scarsd("log", "T-1", "--json").stdout)
    assert [entry.pop("hash") for entry in logged] == [link.hash for link in story.journal.links]
    assert logged == [link.entry.model_dump(mode="json") for link in story.journal.links]
    text = scarsd("log", "T-1").stdout
    assert [line.split()[2] for line in text.splitlines()[1:]] == [entry["act"] for entry in logged]
    assert "test@example.org: closed: Not wanted" in text
    assert "\x9b" not in text


def test_tail_shows_one_roles_whole_lines_and_how_a_lost_worker_ended(project):
    story = Story(project).planned()
    story.transcribe("T-1-0", Reply, text="DIGGING")
    worker = story.assign(Job.TESTS)
    story.transcribe(worker, Call, tool="write", arguments={"path": "a.py", "content": "one\ntwo"})
    story.transcribe(worker, Call, tool="submit", arguments={"items": [{"why": 'a "b"'}]})
    with story.transcribe(worker, Output, tool="write", text=HOSTILE).open("a") as file:
        file.write('not a line\n{"type": "note", "text": "TORN')
    story.end(worker, entries.Failed, outcome="lost", reason="It vanished")
    text = scarsd("tail", "T-1", "--role", "tdd").stdout
    for part in ("write a.py", "    two", '  items:\n    why: a "b"', "[red]:smile:shown", "lost: It vanished"):
        assert part in text
    assert not any(part in text for part in ("DIGGING", "TORN", "\x1b", "\x9b"))


def test_tail_follows_each_worker_as_it_starts_and_ends_when_the_ticket_does(project, monkeypatch):
    story = Story(project)
    happenings = [
        lambda: story.transcribe(story.assign(Job.PLAN), Note, text="FIRST"),
        lambda: story.transcribe("T-1-0", End, outcome="failed", reason="SECOND"),
        lambda: (story.transcribe(story.assign(Job.PLAN), Note, text="THIRD"), story.closed()),
    ]
    monkeypatch.setattr("scarsd.api.tail.time.sleep", lambda _: happenings.pop(0)())
    with story.driven():
        text = scarsd("tail", "T-1", "-f").stdout
    assert [text.count(word) for word in ("FIRST", "SECOND", "THIRD")] == [1, 1, 1]
    assert text.endswith("T-1 is closed.\n")
