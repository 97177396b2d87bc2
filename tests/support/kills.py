"""Running scarsd with a kill laid in wait at one ledger append."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import trio

from tests.faults.doomed import living_workers

DOOMED = Path(__file__).parents[1] / "faults/doomed.py"


def adopt_environment(project, monkeypatch):
    """The shared zygote is started from this process, and its workers need the project's key."""
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)


def kill_the_next_worker(project):
    """Once the point is passed, and at the call that would have ended its job."""
    answer, marker = project.server.answer, project.home / "due"

    def fatal_answer(body, headers):
        reply = answer(body, headers)
        if marker.exists() and "submit_" in str(reply):
            marker.unlink()
            os.kill(*living_workers(project.root), signal.SIGKILL)
        return reply

    project.server.answer = fatal_answer


def run_doomed(project, zygote, point, *options):
    trio.run(zygote.ready)
    (project.home / "due").unlink(missing_ok=True)
    if point[0] == "worker":
        kill_the_next_worker(project)
    pipes = [zygote.spawn().stdin.fileno(), zygote.spawn().stdout.fileno()]
    command = [sys.executable, DOOMED, *map(str, (*point, *pipes)), "run", "T-1", *options]
    ran = subprocess.run(command, cwd=project.root, env=project.env, pass_fds=pipes, capture_output=True, timeout=600)
    while select.select(pipes[1:], [], [], 0.3)[0]:  # An answer that the dead orchestrator was waiting for.
        os.read(pipes[1], 100)
    assert ran.returncode == (0 if point[0] == "worker" else -9), ran
    if point[0] == "worker":
        assert [worker.outcome for worker in project.state().history.workers.values()].count("lost") == 1
