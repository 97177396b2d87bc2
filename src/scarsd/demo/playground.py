"""Sets up the demo's repository and models, and runs the real `scarsd` command there."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from scarsd.demo import sample
from scarsd.demo.script import script
from scarsd.demo.scripted import ScriptedServer
from scarsd.settings import bundled_pytest


@dataclass(frozen=True)
class Playground:
    folder: Path
    env: dict[str, str]

    def run(self, ticket: str, show: bool) -> int:
        """Run a ticket as a person would, and return the exit status."""
        io = None if show else subprocess.DEVNULL
        command = _scarsd("run", ticket)
        with subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=io, stdout=io, stderr=io) as process:
            try:
                return process.wait()
            except KeyboardInterrupt:
                # The run got the same Ctrl-C, and still has to say how it ended.
                process.wait()
                raise

    def roles(self, ticket: str) -> list[str]:
        """Return the role of each of the ticket's workers."""
        command = _scarsd("status", ticket, "--json")
        status = subprocess.run(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, check=True)
        return [worker["role"] for worker in json.loads(status.stdout)["workers"]]


def real_playground(folder: Path, tdd: str, critic: str) -> Playground:
    """The user's own settings apply, since they may be where these models are defined."""
    sample.build(folder, _settings({"archaeologist": tdd, "tdd": tdd, "critic": critic, "triage": tdd}, {}))
    return Playground(folder, _environment())


@contextmanager
def scripted_playground(folder: Path, pause_s: float) -> Iterator[Playground]:
    with ScriptedServer() as server:
        roles = {role: f"scripted-{role}" for role in ("archaeologist", "tdd", "critic", "triage")}
        free = {"input_price": 0.0, "output_price": 0.0}
        models = {name: server.model(name, **free).model_dump(exclude_defaults=True) for name in roles.values()}
        reverted = sample.build(folder, _settings(roles, models))
        server.script = dict(script(bundled_pytest.PYTHON.name, reverted, pause_s))
        # The script knows nothing of the user's own settings, and a proxy cannot reach this machine's loopback.
        isolated = {"XDG_CONFIG_HOME": str(folder / ".git"), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        yield Playground(folder, _environment() | isolated)


def _scarsd(*args: str) -> list[str]:
    return [sys.executable, "-P", "-m", "scarsd", *args]


def _environment() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return env | {"PATH": os.pathsep.join([str(bundled_pytest.PYTHON.parent), env.get("PATH", os.defpath)])}


def _settings(roles: dict[str, str], models: dict[str, dict[str, object]]) -> str:
    packages = bundled_pytest.packages_folder()
    tests = {
        "command": bundled_pytest.COMMAND,
        "env": {"PYTHONPATH": packages, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
    tables = {"roles": roles, "models": models, "tests": tests, "sandbox": {"read": [packages]}}
    tables["mutants"] = {"require": True}
    return tomlkit.dumps({name: table for name, table in tables.items() if table})
