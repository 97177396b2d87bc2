import json
import sqlite3
from contextlib import closing

import pytest

from scarsd.api.status import Board, inbox, watch_board
from scarsd.cli.terminal.board import frame
from scarsd.contracts.base import SetupError
from scarsd.ledger.watch import Watcher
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


def test_the_board_puts_what_needs_a_person_first_and_fits_the_screen(project):
    stories = [Story(project, f"T-{number}", title=HOSTILE) for number in range(6)]
    board = Board(stories[0].repo, Watcher(stories[0].ledger))
    assert len(board.poll()) == 6
    assert board.poll() == []

    stories[4].offer(status="contradicted")
    stories[0].fixed().passed().delivered()
    assert [view.summary.ticket for view in board.poll()] == ["T-0", "T-4"]

    rows = frame(board, width=50, height=6).plain.splitlines()
    assert rows[0].startswith("1 waiting, 4 stalled, 1 delivered")
    assert rows[2].split()[:2] == ["T-4", "waiting"]
    assert (len(rows), rows[-1]) == (6, "and 3 more")
    assert max(map(len, rows)) <= 50


def test_the_board_of_one_ticket_shows_it_though_it_has_finished(project):
    Story(project, "OTHER")
    story = Story(project).closed()
    with watch_board(story.repo.root, "T-1") as board:
        assert [(view.summary.ticket, view.summary.status) for view in board.poll()] == [("T-1", "closed")]
        assert board.poll() == []
