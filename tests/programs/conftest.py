"""`make test-agents` installs the programs, and runs these tests where there is no network but loopback."""

import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.programs.desk import Desk


@pytest.fixture
def desk(project):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run these with `make test-agents`"
    with ExitStack() as stack:
        yield Desk(project, Path(os.environ["AGENT_PROGRAMS"]), stack)


@pytest.fixture(params=["claude-code", "codex"])
def agent(request, desk):
    return desk.agents[request.param]
