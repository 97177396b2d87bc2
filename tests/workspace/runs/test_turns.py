import socket
import threading

import pytest

from scarsd.contracts.settings import Sandbox
from scarsd.workspace.runs.turns import wait_for_turn
from scarsd.workspace.sandbox.process import Cancelled
from tests.support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"a.py": ""})


def must_wait(repo, sandbox):
    impatient = threading.Event()
    impatient.set()
    with wait_for_turn(repo.repository, sandbox, None):
        try:
            with wait_for_turn(repo.repository, sandbox, impatient):
                return False
        except Cancelled:
            return True


@pytest.mark.parametrize(("options", "waits"), [({}, False), ({"network": True}, True), ({"backend": "none"}, True)])
def test_runs_take_turns_where_they_share_the_machines_ports(repo, options, waits):
    assert must_wait(repo, Sandbox(**options)) is waits


def test_runs_take_turns_where_they_are_lent_a_databases_socket(repo, tmp_path, monkeypatch):
    (tmp_path / "db").mkdir()
    monkeypatch.chdir(tmp_path / "db")
    sandbox = Sandbox(read=[str(tmp_path / "db")])
    assert not must_wait(repo, sandbox)

    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")
        assert must_wait(repo, sandbox)
