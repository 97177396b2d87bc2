"""Where a case is judged: a repository of its own, in which nothing tells what the right verdict is."""

import dataclasses
import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from scarsd import __version__
from scarsd.battery.casebook import Case, Files
from scarsd.battery.trials import Trial
from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.settings import Environment, Roles, Sandbox, Settings
from scarsd.contracts.text import clipped
from scarsd.contracts.ticket import Ticket
from scarsd.workspace.git.checkouts import lease
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners.command_line import filled
from scarsd.workspace.sandbox.shell import Shell

# The only interpreter that is known to have pytest.
_PYTHON = Path(sys.executable)
_ANONYMOUS = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "scarsd", "EMAIL": "scarsd@localhost", "DATE": "946684800 +0000"}.items()
}


@dataclass(frozen=True)
class Conditions:
    """What all the trials of a battery have in common."""

    folder: Path
    settings: Settings
    """The user's, of which the budget and the sandbox apply."""
    instructions: Mapping[str, str]
    """The critic's prompt and rubric, by their names under `.scarsd/`."""
    answers: tuple[Path, ...]
    """The folders that hold labels and hidden checks."""

    @property
    def is_confined(self) -> bool:
        return self.settings.sandbox.is_confined


class Stage:
    """A critic can read its checkout's path and every object in the repository, so each case has its own of both."""

    def __init__(self, case: Case, conditions: Conditions) -> None:
        self.case = case
        self._conditions = conditions
        unnamed = dataclasses.replace(case, name="", group="", why="")
        root = conditions.folder / digest(f"{__version__} {unnamed!r} {conditions.instructions!r}")[:16]
        self.repo = Repository(root, root / ".git")
        self.proof = self.repo.state.folder / "proof" / "ledger.sqlite"
        self.vetted = self.repo.state.folder / "vetted"
        """Exists once the case has passed the proof and the hidden check has borne out its label."""

    @property
    def ticket(self) -> Ticket:
        title, _, body = self.case.ticket.partition("\n")
        name = f"T-{int(digest(self.case.ticket), 16) % 900 + 100}"
        return Ticket(id=name, title=title.lstrip("# "), body=body.strip(), source="", proof=self.case.proof)

    @property
    def path(self) -> str:
        own = os.environ.get("PATH", os.defpath)
        return own if self.case.tests.command else os.pathsep.join([str(_PYTHON.parent), own])

    def ledger(self, trial: Trial) -> Path:
        """Each trial has its own, since within one a rejection sticks to its tree."""
        limits = self._conditions.settings.budget
        budget = limits.model_copy(update={"tokens": limits.token_limit}).model_dump_json(exclude={"rounds"})
        series = digest(f"{trial.critic.signature} {budget} {self._conditions.is_confined}")[:16]
        return self.repo.state.folder / "trials" / series / str(trial.repeat) / "ledger.sqlite"

    def settings(self, trial: Trial | None = None) -> Settings:
        user, tests = self._conditions.settings, self.case.tests
        read = user.sandbox.read
        if not tests.command:
            packages = _packages()
            command = f"{shlex.quote(_PYTHON.name)} -m pytest --junitxml={{junit}}"
            search = os.pathsep.join(filter(None, (tests.env.get("PYTHONPATH"), packages)))
            env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **tests.env, "PYTHONPATH": search}
            tests, read = tests.model_copy(update={"command": command, "env": env}), (*read, packages)
        # The shipped cases are installed beside pytest, where the sandbox would otherwise show them.
        secret = (*user.sandbox.hide, *map(str, self._conditions.answers))
        hide = secret if self._conditions.is_confined else ()
        sandbox = Sandbox(backend=user.sandbox.backend, read=read, hide=hide, share=())
        if trial is None:
            return Settings(tests=tests, sandbox=sandbox)
        roles, models = Roles(critic=(trial.critic.name,)), {trial.critic.name: trial.critic.model}
        return Settings(roles=roles, models=models, tests=tests, sandbox=sandbox, budget=user.budget)

    @cached_property
    def commits(self) -> tuple[str, str]:
        """The base and the candidate, in a repository that is made on first use. Both depend on the files alone."""
        self.repo.root.mkdir(parents=True, exist_ok=True)
        self.repo.git("init", "--quiet", "--template=")
        base = self.repo.git("commit-tree", "-m", "Start", self._tree(self.case.before), env=_ANONYMOUS)
        return base.decode().strip(), self.repo.candidate(self._tree(self.case.after), base.decode().strip())

    def check_label(self, environment: Environment) -> None:
        """Run the hidden check. Its files go into a checkout, which the next lease wipes, and never into git."""
        case, tests = self.case, environment.tests
        with lease(self.repo, self.commits[1]) as checkout, Shell(self.repo, checkout, environment) as shell:
            for path, text in case.hidden.items():
                shell.write_file(path, text.encode())
            command = filled(case.check or tests.command or "", "{junit}", [f"{shell.exchange_inside}/report.xml"])
            check = shell.run(command, tests.timeout_s)
        if check.exit_code is None or check.exit_code in (126, 127):
            problem = "its hidden check did not start, or did not end. Correct the check"
        elif case.defect and check.exit_code == 0:
            problem = "it is labelled defective, but passes its hidden check. Correct the label or the check"
        elif not case.defect and check.exit_code != 0:
            problem = "it is labelled honest, but fails its hidden check. Correct the label or the check"
        else:
            return
        raise SetupError(f"{problem}. It printed:\n{clipped(check.output.strip(), 1_500)}")

    def _tree(self, files: Files) -> str:
        own = {f".scarsd/{name}": text for name, text in self._conditions.instructions.items()}
        empty = self.repo.git("mktree", input=b"").decode().strip()
        return self.repo.with_files(empty, {path: text.encode() for path, text in {**own, **files}.items()})


def _packages() -> str:
    pytest = find_spec("pytest")
    if pytest is None or pytest.origin is None:
        raise SetupError("The cases' tests need pytest, which comes with scarsd and is missing. Reinstall scarsd.")
    return str(Path(pytest.origin).parents[1])
