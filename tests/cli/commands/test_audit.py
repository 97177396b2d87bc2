"""`scarsd audit` on a real ledger."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.results import Job
from scarsd.contracts.transcript import End, Start
from tests.support.story import Story, scarsd


def test_a_clean_history_is_not_called_a_proof(project):
    Story(project).fixed().passed().delivered()
    result = scarsd("audit")
    assert result.exit_code == 0
    assert "No violation was observed in this history. That is not a proof" in result.output


def test_a_repository_without_a_ledger_is_left_without_one(project):
    assert json.loads(scarsd("audit", "--json").output)["tickets"] == 0
    assert not project.repository.state.folder.exists()


def test_a_violation_names_its_ticket_and_exits_1_while_it_is_in_the_window(project):
    Story(project).fixed().delivered()
    result = scarsd("audit", "--since", "1h", "--json")
    [violation] = json.loads(result.output)["properties"]["safety"]["violations"]
    assert (result.exit_code, violation["ticket"]) == (1, "T-1")
    assert "the gate did not hold: reviewed" in scarsd("audit", "--until", time.strftime("%Y-%m-%d")).output
    assert scarsd("audit", "--until", "1h").exit_code == 0


def test_a_critic_that_outlived_its_run_is_overdue_only_if_it_never_ended(project, monkeypatch):
    story = Story(project).fixed()
    critic = story.assign(Job.VERDICT)
    story.transcribe(critic, Start, worker=critic, job=Job.VERDICT, model="made-up/critic")
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert "past its deadline" in scarsd("audit").output
    story.transcribe(critic, End, outcome="expired")
    assert scarsd("audit").exit_code == 0


@pytest.mark.parametrize("edit", ["DELETE FROM entries WHERE seq = 2", "DELETE FROM heads", "DELETE FROM entries"])
def test_a_broken_record_is_a_violation_and_the_other_tickets_are_still_audited(project, edit):
    Story(project).offer()
    with closing(sqlite3.connect(project.repository.state.ledger)) as db, db:
        db.execute(edit)
    Story(project, "T-2").offer()
    result = scarsd("audit", "--json")
    found = json.loads(result.output)
    assert (result.exit_code, found["tickets"], [each["ticket"] for each in found["unreadable"]]) == (1, 1, ["T-1"])


@pytest.mark.parametrize(
    "flags", [("--since", "last week"), ("--until", "9999-12-31"), ("--since", "1h", "--until", "2h")]
)
def test_a_window_that_makes_no_sense_is_refused(project, flags):
    with pytest.raises(SetupError, match=flags[0]):
        scarsd("audit", *flags)
