"""The checkout's settings change under a daemon, or between two."""

from contextlib import closing

import pytest
import trio

from scarsd.contracts.settings import Settings
from scarsd.execution import environment
from scarsd.ledger.entries import Resumed
from scarsd.ledger.journal import Journal
from scarsd.ledger.outbox import next_outgoing
from scarsd.ledger.store import Ledger
from scarsd.orchestrator.daemon.labels import LabelOptions, LabelReader
from scarsd.trackers.connections import Connections
from tests.support.ledgers import History, config, opened
from tests.support.repos import Repo
from tests.support.trackers.host import VARIABLE


@pytest.fixture
def repo(tmp_path, monkeypatch, github):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv(VARIABLE, github.tokens["good"])
    return Repo(tmp_path / "checkout")


def test_a_token_stays_from_workers_when_the_settings_no_longer_name_it(repo, github, monkeypatch):
    monkeypatch.setattr(environment, "_withheld", set())
    tracker = "[tracker]\n" + "".join(f'{key} = "{value}"\n' for key, value in github.settings.items())
    for text in (tracker, "[trac", ""):
        repo.write({"scarsd.toml": text})
        assert VARIABLE not in environment.worker_environment(repo.root)


def test_a_labelled_ticket_is_not_mixed_up_with_another_projects(repo, github):
    known, new, said = github.issue(), github.issue(), []
    for key in (known, new):
        github.label(key, "go")
    earlier = opened(tracker=github.settings | {"project": "acme/old"})
    earlier = earlier.model_copy(update={"ticket": earlier.ticket.model_copy(update={"id": known, "key": known})})
    order = LabelOptions("go", pull=False, base=None, settings=Settings(tracker=github.settings))
    with closing(Ledger(repo.repository.state.ledger)) as ledger, closing(Connections()) as connections:
        Journal(ledger, known).record(earlier)
        trio.run(LabelReader(repo.repository, ledger, connections, order, said.append).poll, [])
    assert [line.partition(" is not started")[0] for line in said] == [known, new]
    assert "has that name here" in said[0]
    assert "[tracker] has changed" in said[1]


def test_a_question_is_posted_only_to_the_project_that_its_ticket_came_from():
    old = {"kind": "github", "project": "acme/old", "questions": True}
    opening = opened(tracker=old)
    history = History().add(opening.model_copy(update={"ticket": opening.ticket.model_copy(update={"key": "7"})}))
    history.measure().offer("contradicted")
    assert next_outgoing(history.state).key == "7"
    assert next_outgoing(history.add(Resumed(config=config(tracker=old | {"project": "acme/new"}))).state) is None
    assert next_outgoing(history.add(Resumed(config=config(tracker=old))).state).key == "7"
