"""A name stands for one ticket, however it is spelled, and two files never pass for one ticket."""

import shutil
from contextlib import closing

import pytest

from scarsd.api.declare import close
from scarsd.api.run import RunOptions, plan_run
from scarsd.contracts.base import SetupError
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from scarsd.trackers.lookup import require_same_ticket
from tests.support.ledgers import opened

API, WEB = "The API rounds down", "The page rounds up"
BASE = opened().ticket


@pytest.fixture
def project(project, monkeypatch):
    project.commit({"api/bug.md": API, "web/bug.md": WEB})
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    return project


@pytest.fixture
def ended(project):
    """`api/bug.md` has been run, and has ended."""
    ticket = BASE.model_copy(update={"id": "bug", "title": API, "body": "", "source": "api/bug.md"})
    with closing(Ledger(project.repository.state.ledger)) as ledger:
        Journal(ledger, "bug").record(opened().model_copy(update={"ticket": ticket}))
    close(project.root, "api/bug.md")
    return project


def actions(folder, *names, notify=lambda _: None, **options):
    return [(plan.ticket, plan.action) for plan in plan_run(folder, names, RunOptions(**options), notify)]


@pytest.mark.parametrize("command", [["run"], ["run", "--rebase"], ["status"], ["approve"], ["stop"]], ids=" ".join)
def test_another_file_of_the_same_name_is_refused(ended, command):
    ended.scarsd(*command, "web/bug.md").is_refusal("api/bug.md and web/bug.md")


def test_a_mistyped_folder_does_not_pass_for_the_ticket(ended):
    ended.scarsd("run", "wbe/bug.md").is_refusal("api/bug.md and wbe/bug.md")


def test_an_id_reads_the_ticket_but_does_not_run_it_in_place_of_a_file(ended):
    ended.write({"tickets/bug.md": WEB})
    ended.scarsd("status", "bug", "--json").ends("closed")
    ended.scarsd("run", "bug").is_refusal("api/bug.md and tickets/bug.md")


@pytest.mark.parametrize("flags", [[], ["--fresh"]])
def test_two_files_of_one_name_in_one_command_are_refused(project, flags):
    project.scarsd("run", "api/bug.md", "web/bug.md", *flags).is_refusal("api/bug.md and web/bug.md")
    assert not project.server.requests


def test_one_file_named_twice_in_one_command_is_one_ticket(project):
    assert actions(project.root, "api/bug.md", "web/../api/bug.md") == [("bug", "start")]


def test_the_same_file_is_the_same_ticket_by_any_spelling_and_in_a_moved_checkout(ended, tmp_path):
    moved = shutil.copytree(ended.root, tmp_path / "moved")
    for root in (ended.root, moved):
        names = ["bug", "../api/bug.md", str(root / "api/bug.md")]
        assert actions(root / "web", *names) == actions(root / "api", "bug.md", "./bug.md") == [("bug", "leave")]


def test_a_file_that_moved_is_known_by_its_text(ended):
    ended.write({"done/bug.md": API})
    (ended.root / "api/bug.md").unlink()
    assert actions(ended.root, "done/bug.md", "api/bug.md") == [("bug", "leave")]
    with pytest.raises(SetupError, match="web/bug"):
        actions(ended.root, "web/bug.md")


def test_an_edit_after_the_end_and_a_replacement_are_both_told(ended):
    ended.write({"api/bug.md": WEB})
    notices = []
    assert actions(ended.root, "api/bug.md", notify=notices.append) == [("bug", "leave")]
    assert "the ticket's text" in notices[0]
    assert actions(ended.root, "web/bug.md", fresh=True, notify=notices.append) == [("bug", "start")]
    assert notices[-1] == "bug was api/bug.md, and starts over as web/bug.md."


def test_a_file_and_a_trackers_ticket_do_not_pass_for_each_other(project):
    address = "https://tracker.example/acme/shop/issues/7"
    project.write({"notes/7.md": API})
    for source, key, name in [(address, "7", "notes/7.md"), ("notes/7.md", None, address), ("notes/7.md", None, "#7")]:
        pinned = BASE.model_copy(update={"id": "7", "source": source, "key": key})
        with pytest.raises(SetupError, match="would both be the ticket 7"):
            require_same_ticket(project.repository, project.root, name, pinned)
