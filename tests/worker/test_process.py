import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest

from scarsd.contracts.settings import Model
from scarsd.demo.scripted import ModelReply, bash, call, write
from scarsd.storage.locks import is_held

DONE = call("submit_fix", summary="Done")
PASS = call("submit_verdict", verdict="pass")


def held(reply, until):
    return lambda _: until.wait(60) and reply


def test_a_job_is_briefed_recorded_and_handed_in_as_a_commit(workers, repo, server):
    worker = workers.start(
        "fix", write("new.py", "x = 1\n"), bash("touch junk.log"), DONE, leftover_files=("junk.log",)
    )
    end = worker.end
    assert (end.outcome, end.result.summary) == ("exited", "Done")
    assert [change.path for change in repo.changes("HEAD", end.commit)] == ["new.py"]
    assert [line.type for line in worker.lines] == ["start", *["reply", "call", "output"] * 2, "reply", "call", "end"]
    assert server.requests[0].text == "The prompt.\n\nThe rubric.\nThe brief."
    assert worker.folder.stdio.read_text() == ""


def test_retracted_work_is_kept(workers, repo):
    retract = call("retract", premise="tests", scope="all", observed="nothing", predicate="so")
    end = workers.run("fix", write("new.py", "x = 1\n"), retract)
    assert end.result.tool == "retract"
    assert repo.read(end.commit, "new.py") == b"x = 1\n"


def test_a_critics_edits_are_discarded(workers):
    end = workers.run("verdict", bash("echo x > shop.py"), PASS)
    assert (end.outcome, end.commit) == ("exited", None)


def test_a_worker_runs_once_however_often_it_is_started(workers, server):
    release = threading.Event()
    worker = workers.start("fix", held(DONE, release))
    process = worker.process
    assert is_held(worker.folder.lock)
    assert os.getsid(process.pid) == process.pid
    workers.fork(worker.id)
    assert worker.process == process
    release.set()
    end = worker.end
    workers.fork(worker.id)
    assert worker.end == end
    assert len(server.requests) == 1


def test_workers_side_by_side_get_their_own_replies(workers):
    both = threading.Barrier(2, timeout=60)

    def step(request):
        both.wait()
        return call("submit_fix", summary=request.model)

    started = [workers.start("fix", step, model=workers.server.model(name)) for name in ("one", "two")]
    assert [worker.end.result.summary for worker in started] == ["one", "two"]


def test_the_zygote_has_one_thread_no_socket_and_survives_a_worker_without_a_record(workers, zygote):
    workers.fork("nobody")
    assert workers.run("fix", DONE).outcome == "exited"
    process = psutil.Process(zygote.pid)
    assert (process.num_threads(), process.net_connections("all")) == (1, [])


def test_sigterm_stops_an_author_in_the_middle_of_a_command(workers):
    worker = workers.start("fix", bash("sleep 100"))
    worker.wait_for("call")
    worker.process.terminate()
    assert worker.end.outcome == "stopped"
    assert worker.end.usage.tokens > 0


def test_a_critic_cannot_be_stopped(workers):
    release = threading.Event()
    worker = workers.start("verdict", held(bash("grep SigIgn /proc/self/status"), release), PASS)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        worker.process.send_signal(number)
    release.set()
    assert worker.end.result.verdict == "pass"
    ignored_by_its_commands = int(workers.heard[0].split()[1], 16)
    assert not ignored_by_its_commands & 1 << signal.SIGTERM - 1


def test_the_deadline_ends_a_reply_that_trickles(workers):
    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while connection.send(b" "):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        model = Model(id="openai/slow", api_base=f"http://127.0.0.1:{listener.getsockname()[1]}")
        assert workers.run("verdict", model=model, seconds=1.5).outcome == "expired"


SWALLOWER = """
import os, time
from scarsd.worker import signals
signals.GRACE_S = 0.05
signals.Interrupts(0.05, stoppable=True, abandon=lambda interruption: os._exit(7)).arm()
while True:
    try:
        time.sleep(60)
    except BaseException:
        pass
"""


SLOW_AFTER_HANDING_IN = """
import os, time
from scarsd.worker import signals
signals.LAST_RESORT_S = 0.05
interrupts = signals.Interrupts(0.5, stoppable=True, abandon=lambda interruption: os._exit(7))
interrupts.arm()
interrupts.disarm()
time.sleep(0.8)
"""


def test_the_watchdog_spares_a_worker_that_has_handed_in():
    assert subprocess.run([sys.executable, "-c", SLOW_AFTER_HANDING_IN], timeout=60, check=False).returncode == 0


def test_a_deadline_that_is_swallowed_still_ends_the_process():
    assert subprocess.run([sys.executable, "-c", SWALLOWER], timeout=60, check=False).returncode == 7


@pytest.mark.parametrize("name", ["openai/gpt-4o", "hosted_vllm/meta-llama/llama-3-8b", "openai/command-r"])
def test_litellm_fetches_nothing_of_its_own(workers, server, proxy, name):
    without_usage = ModelReply(calls=DONE.calls, body={"usage": None})
    assert workers.run("fix", without_usage, model=Model(id=name, api_base=server.url)).outcome == "exited"
    with pytest.raises(BlockingIOError):
        proxy.accept()
