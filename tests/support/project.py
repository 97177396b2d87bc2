"""A repository driven through the real command line, against a scripted model.

Importing litellm costs seconds, so `Project.scarsd` runs commands in this process, and all tests share one zygote.
`Project.start` runs the installed program, for tests of signals and of several processes.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import tomlkit

from scarsd.cli.app import build
from scarsd.contracts.base import SetupError
from scarsd.demo.scripted import ScriptedServer
from scarsd.execution.zygote import Zygote
from scarsd.ledger.journal import Journal
from scarsd.ledger.store import Ledger
from tests.support import library
from tests.support.repos import PATH, Repo

PROGRAM = Path(sys.executable).with_name("scarsd")
KEY = "made-up-key-5517"
# This environment's pytest plugins would triple the time of every square.
QUICK_PYTEST = {"command": "python -m pytest -q --junitxml={junit}", "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
MODELS = ("digger", "author", "spare", "judge", "other-judge", "sorter")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def open(self):
        return {each["condition"]: each["why"] for each in self.json["open"]}

    def ends(self, status):
        assert self.code != 2, self.err
        assert self.json["status"] == status, self.out
        assert self.code == {"refused": 1, "waiting": 3, "stalled": 4}.get(status, 0)
        return self

    def is_refusal(self, *words):
        assert self.code == 2, self
        assert all(word in self.err for word in words), self.err
        return self


class Project(Repo):
    def __init__(self, folder, files, server, monkeypatch, capsys):
        super().__init__(folder / "repo", files)
        self.server, self.script = server, server.script
        self.home = folder / "home"
        self.home.mkdir()
        self.env = {"PATH": PATH, "HOME": str(self.home), "LANG": "C.UTF-8", "SCRIPTED_KEY": KEY}
        self.settings = {
            "roles": {"archaeologist": "digger", "tdd": "author", "critic": "judge", "triage": "sorter"},
            "mutants": {"limit": 0},
            "models": {
                name: {"id": f"openai/{name}", "api_base": server.url, "api_key_env": "SCRIPTED_KEY"} for name in MODELS
            },
        }
        self._monkeypatch, self._capsys, self._started = monkeypatch, capsys, []

    def configure(self, **tables):
        """Merge into scarsd.toml, and commit it."""
        for name, values in tables.items():
            self.settings.setdefault(name, {}).update(values)
        self.commit({"scarsd.toml": tomlkit.dumps(self.settings)}, "Configure")

    def scarsd(self, *args):
        self._capsys.readouterr()
        with self._monkeypatch.context() as patch:
            patch.chdir(self.root)
            for name in set(os.environ) - set(self.env):
                patch.delenv(name)
            for name, value in self.env.items():
                patch.setenv(name, value)
            try:
                build(args)(list(args), prog_name="scarsd")
            except SystemExit as end:
                code = end.code
            except SetupError as error:
                print(error, file=sys.stderr)
                code = 2
        return Outcome(code, *self._capsys.readouterr())

    def run(self, *args, ticket="T-1"):
        return self.scarsd("run", ticket, "--json", *args)

    def start(self, *args):
        """Start the installed program as a shell starts a job, in a process group of its own."""
        with (self.home / "output.log").open("ab") as log:
            process = subprocess.Popen(
                [PROGRAM, *args],
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()

    def links(self, ticket="T-1"):
        with closing(Ledger(self.repository.state.ledger)) as ledger:
            return Journal(ledger, ticket).links

    def state(self, ticket="T-1"):
        with closing(Ledger(self.repository.state.ledger)) as ledger:
            return Journal(ledger, ticket).state

    def briefs(self, job):
        """What each worker of this job was told at its start."""
        return [request.text for request in self.server.requests_for(job) if request.step == 0]

    def delivered(self, path, ticket="T-1"):
        return self.repository.read(f"scarsd/{ticket}", path).decode()

    @property
    def branches(self):
        return self.git("branch", "--list", "--format=%(refname:short)", "scarsd/*").split()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)


class _SharedZygote(Zygote):
    def spawn(self):
        """Later tests need the key, even if the first one to start it does not."""
        with mock.patch.dict(os.environ, SCRIPTED_KEY=KEY):
            return super().spawn()

    def close(self):
        """It serves the next test too."""


@pytest.fixture(scope="session")
def shared_zygote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("zygote")
    zygote = _SharedZygote(folder / "errors.log", folder)
    yield zygote
    Zygote.close(zygote)


@pytest.fixture
def new_project(tmp_path, shared_zygote, monkeypatch, capsys):
    """Makes the test's one project from its files."""
    monkeypatch.setattr("scarsd.api.run.Zygote", lambda *_: shared_zygote)
    with ScriptedServer() as server, ExitStack() as stack:
        yield lambda files: stack.enter_context(closing(Project(tmp_path, files, server, monkeypatch, capsys)))


@pytest.fixture
def project(new_project):
    """The sample library, configured, with an honest script."""
    project = new_project(library.FILES)
    project.configure(tests=QUICK_PYTEST)
    project.script.update(library.honest())
    return project
