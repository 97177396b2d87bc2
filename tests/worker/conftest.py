"""One zygote for the whole session, and a stand-in for the orchestrator that starts workers from it."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import psutil
import pytest

from scarsd.contracts import settings
from scarsd.contracts.record import Allowance, Process, Record
from scarsd.contracts.transcript import parse_line
from scarsd.demo.scripted import ScriptedServer
from scarsd.storage.locks import wait_until_free
from scarsd.storage.state_dir import WorkerDir
from tests.support.programs import need
from tests.support.repos import Repo

KEYS = {"MODEL_KEY": "sk-made-up-for-these-tests", "OPENAI_API_KEY": "sk-made-up-for-another-vendor"}
FILES = {
    "shop.py": b"def total(prices):\n    return sum(prices)\n",
    "legacy.txt": b"caf\xe9\r\nold\r\nlast",
    "run.sh": b"#!/bin/sh\necho old\n",
    "tests/test_shop.py": b"def test_nothing():\n    pass\n",
}
ALLOWANCE = {"tokens": 10_000_000, "usd": None, "steps": 50, "seconds": 120, "command_s": 60}
_numbers = count()


@pytest.fixture(scope="session")
def proxy():
    """Where the zygote is told to send all that is not for loopback. It never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="session")
def zygote(tmp_path_factory, proxy):
    need("bwrap")
    address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    proxies = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": "127.0.0.1", "OLLAMA_API_BASE": address}
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("home")), **KEYS, **proxies}
    command, pipe = [sys.executable, "-P", "-m", "scarsd.worker"], subprocess.PIPE
    with subprocess.Popen(command, cwd="/", env=environ, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
    assert process.returncode == 0


@pytest.fixture(scope="session")
def repo(tmp_path_factory):
    shop = Repo(tmp_path_factory.mktemp("shop"), FILES)
    (shop.root / "run.sh").chmod(0o755)
    shop.git("commit", "-qam", "Make it executable")
    return shop.repository


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@dataclass
class Worker:
    id: str
    folder: WorkerDir

    @property
    def process(self):
        return psutil.Process(Process.model_validate_json(self.folder.process.read_bytes()).pid)

    @property
    def lines(self):
        return [parse_line(line) for line in self.folder.transcript.read_bytes().splitlines()]

    @property
    def end(self):
        wait_until_free(self.folder.lock)
        return self.lines[-1]

    def wait_for(self, kind):
        while f'"type": "{kind}"' not in (written := self.folder.transcript.read_text()):
            assert '"type": "end"' not in written
            time.sleep(0.01)


class Workers:
    def __init__(self, zygote, repo, server):
        self.zygote, self.repo, self.server = zygote, repo, server
        self.keys = KEYS

    def fork(self, worker_id):
        self.zygote.stdin.write(json.dumps({"repository": str(self.repo.root), "worker": worker_id}).encode() + b"\n")
        self.zygote.stdin.flush()
        assert self.zygote.stdout.readline() == b"forked\n"

    def start(self, job, *steps, model=None, items=(), leftover_files=(), **allowance):
        self.server.script[job] = [steps]
        blobs, head = self.repo.state.blobs, self.repo.resolve("HEAD")
        tests = settings.Tests(command="true", paths=("tests/**",), snapshots=("tests/snapshots/**",))
        record = Record(
            id=f"worker-{next(_numbers)}",
            ticket="T-1",
            job=job,
            model=model or self.server.model("any", api_key_env="MODEL_KEY"),
            pool=("any",),
            base=head,
            commit=head,
            tree=self.repo.tree_of(head),
            environment=settings.Environment(tests=tests, sandbox=settings.Sandbox(share=()), path="/usr/bin:/bin"),
            allowance=Allowance(**ALLOWANCE | allowance),
            prompt=blobs.put("The prompt."),
            rubric=blobs.put("The rubric."),
            brief=blobs.put("The brief."),
            items=items,
            leftover_files=leftover_files,
        )
        folder = self.repo.state.worker(record.id)
        folder.folder.mkdir(parents=True)
        folder.record.write_text(record.model_dump_json())
        self.fork(record.id)
        return Worker(record.id, folder)

    def run(self, job, *steps, **options):
        return self.start(job, *steps, **options).end

    @property
    def heard(self):
        """What the model was told after each of its steps."""
        return [request.last for request in self.server.requests[1:]]


@pytest.fixture
def workers(zygote, repo, server):
    return Workers(zygote, repo, server)


@pytest.fixture
def serve(workers):
    """Points the workers at a new server of this kind, and gives it with a way to run a job there."""

    def start(kind, **settings):
        workers.server = server = stack.enter_context(kind(key=workers.keys["MODEL_KEY"]))
        model = server.model(api_key_env="MODEL_KEY", **settings)
        return server, lambda *steps, job="fix", **allowance: workers.run(job, *steps, model=model, **allowance)

    with ExitStack() as stack:
        yield start
