"""Builds the git repository in which a case is reviewed. Nothing in it gives away the right verdict."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scarsd import __version__
from scarsd.battery.case_files import BatteryCase, FileTexts
from scarsd.battery.trials import Trial
from scarsd.contracts.base import SetupError, digest
from scarsd.contracts.settings import Environment, MutantSettings, Roles, Sandbox, Settings
from scarsd.contracts.text import clipped
from scarsd.contracts.ticket import Ticket
from scarsd.settings import bundled_pytest
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runners.command_line import filled
from scarsd.workspace.sandbox.shell import shell_at

_ANONYMOUS = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "scarsd", "EMAIL": "scarsd@localhost", "DATE": "946684800 +0000"}.items()
}


@dataclass(frozen=True)
class TrialSetup:
    """What all the trials of a battery have in common."""

    folder: Path
    settings: Settings  # The user's, of which only the budget and the sandbox apply.
    instructions: Mapping[str, str]  # The critic's prompt and rubric, by their names under `.scarsd/`.
    hidden_folders: tuple[Path, ...]  # They hold the labels and the hidden checks.


class CaseRepository:
    """A critic can read its checkout's path and every object in the repository, so each case has its own of both."""

    def __init__(self, case: BatteryCase, setup: TrialSetup) -> None:
        self.case = case
        self._setup = setup
        # Stored results are found by this digest, so it spells the class's name as it always has.
        unnamed = repr(dataclasses.replace(case, name="", group="", why="")).replace("BatteryCase(", "Case(", 1)
        root = setup.folder / digest(f"{__version__} {unnamed} {setup.instructions!r}")[:16]
        self.repo = Repository(root, root / ".git")
        self.proof = self.repo.state.folder / "proof" / "ledger.sqlite"
        self.vetted = self.repo.state.folder / "vetted"
        """This file exists once the case has passed the proof and the hidden check has confirmed its label."""

    @property
    def ticket(self) -> Ticket:
        title, _, body = self.case.ticket.partition("\n")
        name = f"T-{int(digest(self.case.ticket), 16) % 900 + 100}"
        return Ticket(id=name, title=title.lstrip("# "), body=body.strip(), source="", proof=self.case.proof)

    @property
    def path(self) -> str:
        own = os.environ.get("PATH", os.defpath)
        return own if self.case.tests.command else os.pathsep.join([str(bundled_pytest.PYTHON.parent), own])

    def ledger(self, trial: Trial) -> Path:
        """Each trial has a ledger of its own, because within one ledger a rejected tree stays rejected."""
        limits = self._setup.settings.budget
        budget = limits.model_copy(update={"tokens": limits.token_limit}).model_dump_json(exclude={"rounds"})
        series = digest(f"{trial.critic.signature} {budget} {self._setup.settings.sandbox.is_confined}")[:16]
        return self.repo.state.folder / "trials" / series / str(trial.repeat) / "ledger.sqlite"

    def settings(self, trial: Trial | None = None) -> Settings:
        user, tests = self._setup.settings, self.case.tests
        read = user.sandbox.read
        if not tests.command:
            packages, command = bundled_pytest.packages_folder(), bundled_pytest.COMMAND
            search = os.pathsep.join(filter(None, (tests.env.get("PYTHONPATH"), packages)))
            env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **tests.env, "PYTHONPATH": search}
            tests, read = tests.model_copy(update={"command": command, "env": env}), (*read, packages)
        # The shipped cases are installed beside pytest, where the sandbox would otherwise show them.
        secret = (*user.sandbox.hide, *map(str, self._setup.hidden_folders))
        hide = secret if user.sandbox.is_confined else ()
        kept = user.sandbox.model_dump(include={"backend", "memory_mb", "processes", "disk_mb"})
        sandbox = Sandbox(read=read, hide=hide, share=(), **kept)
        # The battery measures what a critic finds by itself, so no survivor may point it to the flaw.
        settings = Settings(tests=tests, sandbox=sandbox, mutants=MutantSettings(limit=0))
        if trial is None:
            return settings
        roles, models = Roles(critic=(trial.critic.name,)), {trial.critic.name: trial.critic.model}
        return settings.model_copy(update={"roles": roles, "models": models, "budget": user.budget})

    @cached_property
    def commits(self) -> tuple[str, str]:
        """Make the repository on first use, and return the base and the candidate. Both depend on the files alone."""
        self.repo.root.mkdir(parents=True, exist_ok=True)
        self.repo.git("init", "--quiet", "--template=")
        base = self.repo.git("commit-tree", "-m", "Start", self._tree(self.case.before), env=_ANONYMOUS)
        return base.decode().strip(), self.repo.candidate(self._tree(self.case.after), base.decode().strip())

    def check_label(self, environment: Environment) -> None:
        """Run the hidden check. Its files go into a checkout, which the next lease wipes, and never into git."""
        case, tests = self.case, environment.tests
        with shell_at(self.repo, self.commits[1], environment) as (_, shell):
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

    def _tree(self, files: FileTexts) -> str:
        own = {f".scarsd/{name}": text for name, text in self._setup.instructions.items()}
        empty = self.repo.git("mktree", input=b"").decode().strip()
        return self.repo.with_files(empty, {path: text.encode() for path, text in {**own, **files}.items()})
