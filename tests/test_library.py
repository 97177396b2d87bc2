"""The Python API."""

import asyncio
import os
import signal
import subprocess
import sys
from unittest import mock

import pytest
import structlog
from pydantic import ValidationError

import scarsd
from scarsd.demo.scripted import bash
from tests.support import library
from tests.support.project import wait_for
from tests.support.repos import write_files


@pytest.fixture
def root(project):
    with mock.patch.dict(os.environ, project.env, clear=True):
        yield project.root


def test_importing_scarsd_imports_nothing_else():
    program = "import sys; before = set(sys.modules); import scarsd; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "scarsd\n"


def test_a_ticket_is_run_found_and_verified_in_silence(root, capsys):
    summary = scarsd.run("T-1", critic="other-judge", cwd=root)

    assert (summary.status, summary.workers[-1].model) == ("delivered", "openai/other-judge")
    assert scarsd.status("T-1", cwd=root) == summary
    assert scarsd.status(cwd=root) == (summary,)
    assert scarsd.verify("T-1", cwd=root).verified
    assert capsys.readouterr() == ("", "")
    assert not structlog.is_configured()
    with pytest.raises(ValidationError, match="frozen"):
        summary.status = "passed"


def test_a_refusal_is_a_result_even_inside_an_event_loop(root):
    write_files(root, {"library/loans.py": library.FIXED})

    async def notebook():
        return scarsd.check(cwd=root)

    summary = asyncio.run(notebook())
    assert (summary.status, summary.exit_code, summary.open[0].condition) == ("refused", 1, "red")


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        ("check", {"proof": "none"}, "proof: Input should be 'auto'"),
        ("check", {}, "nothing to check"),
        ("run", {"ticket": "T-9"}, "no ticket T-9"),
        ("run", {}, "either ticket"),
        ("status", {"cwd": "/no/such/folder"}, "no folder"),
        ("verify", {"name": "gone.receipt"}, "no receipt"),
    ],
)
def test_what_would_exit_2_raises_error(root, function, arguments, words):
    with pytest.raises(scarsd.Error, match=words):
        getattr(scarsd, function)(**{"cwd": root} | arguments)


@pytest.mark.slow
def test_ctrl_c_stops_the_workers_before_it_is_raised(project):
    project.script["plan"] = [[bash("sleep 100")]]
    # A suite that was started in the background passes on SIGINT as ignored.
    program = "import scarsd, signal; signal.signal(signal.SIGINT, signal.default_int_handler); scarsd.run('T-1')"
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stderr=subprocess.PIPE, text=True) as script:
        wait_for(lambda: project.server.requests)
        script.send_signal(signal.SIGINT)
        assert script.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")

    assert [worker.outcome for worker in project.state().history.workers.values()] == ["stopped"]
