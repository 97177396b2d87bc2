"""What can go wrong with the machine in the middle of a ticket."""

import json
import shutil
import subprocess
import threading

import psutil
import pytest

from scarsd.contracts.record import Process
from scarsd.storage.locks import is_held, try_lock
from tests.support.library import fix
from tests.support.project import PROGRAM, wait_for

pytestmark = pytest.mark.slow


def cut_off_during_the_fix(project):
    """Kill the driver and then the fix job, after that has had one reply. Returns the job's folder."""
    write, submit = fix()
    project.script["fix"] = [[write, lambda _: threading.Event().wait(30) or submit], fix()]
    driver = project.start("run", "T-1")
    wait_for(lambda: len(project.server.requests_for("fix")) == 2)
    driver.kill()
    driver.wait()
    folder = project.repository.state.worker(project.state().history.running[0].record.id)
    psutil.Process(Process.model_validate_json(folder.process.read_bytes()).pid).kill()
    wait_for(lambda: not is_held(folder.lock))
    return folder


def test_a_torn_line_deleted_checkouts_and_a_recycled_pid_lose_nothing(project):
    folder = cut_off_during_the_fix(project)
    charged = json.loads(folder.transcript.read_text().splitlines()[-1])["usage"]["tokens"]
    with folder.transcript.open("a") as file:
        file.write('{"type": "end", "outcome": "exited", "usage": {"tok')
    shutil.rmtree(project.repository.state.checkouts)
    with subprocess.Popen(["sleep", "60"]) as stranger:
        try:
            # Even with the worker's lock held, as by a command that it left behind, the pid alone is not believed.
            folder.process.write_text(Process(pid=stranger.pid, started=1.0).model_dump_json())
            threading.Timer(1, try_lock(folder.lock).close).start()
            assert project.scarsd("stop", "T-1").code == 0
            assert stranger.poll() is None
        finally:
            stranger.kill()

    project.run().ends("delivered")

    lost = project.state().history.workers[folder.folder.name]
    assert (lost.outcome, lost.ending.usage.tokens) == ("lost", charged)
    assert charged > 0
    assert project.scarsd("verify", "T-1").code == 0


def test_a_checkout_that_is_deleted_under_a_worker_delivers_nothing_wrong(project):
    write, submit = fix()

    def delete_then_submit(_):
        for tree in project.repository.state.checkouts.glob("*/tree"):
            shutil.rmtree(tree)
        return submit

    project.script["fix"] = [[write, delete_then_submit], fix()]

    project.run().ends("delivered")

    assert project.git("diff", "--name-only", "HEAD", "scarsd/T-1").split() == [
        "library/loans.py",
        "tests/test_late.py",
    ]


def test_a_damaged_ledger_is_named_and_left_as_it_is(project):
    project.run("--plan-only").ends("waiting")
    ledger = project.repository.state.ledger
    damaged = ledger.read_bytes()[:4096] + b"\xff" * (ledger.stat().st_size - 4096)
    ledger.write_bytes(damaged)

    for command in (["run", "T-1"], ["status"], ["serve"], ["stop", "T-1"]):
        project.scarsd(*command).is_refusal(str(ledger), "damaged", "left as it is")

    assert ledger.read_bytes() == damaged


def test_a_full_disk_is_named_and_the_ticket_goes_on_once_there_is_room(project):
    state, home = project.repository.state.folder, project.home
    write, submit = fix()

    def fill_the_disk(_):
        (home / "fill").touch()
        wait_for((home / "full").exists)
        return submit

    project.script["fix"] = [[write, fill_the_disk], fix()]
    script = """
        (until [ -e ~/fill ]; do sleep 0.05; done; cat /dev/zero > "$1/filler" 2>/dev/null; touch ~/full) &
        "$0" run T-1 > /dev/null 2> ~/complaint; echo $?
        rm "$1/filler"
        "$0" run T-1 > /dev/null && "$0" verify T-1 > /dev/null; echo $?
    """
    state.mkdir(exist_ok=True)
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(20 * 2**20), "--tmpfs", state]
    ran = subprocess.run(
        [*small_disk, "sh", "-c", script, PROGRAM, state], cwd=project.root, env=project.env, capture_output=True
    )

    complaint = (home / "complaint").read_text()
    assert ran.stdout.split() == [b"2", b"0"], (ran.stderr, complaint)
    assert "room" in complaint
    assert "Traceback" not in complaint
    assert [len(project.briefs(job)) for job in ("plan", "tests", "verdict")] == [1, 1, 1]
