"""Makes the checks that `run` makes before it spends anything, but goes on after a failure."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir
from typing import Literal

from scarsd.api.model_check import call_models
from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Environment, Role, Settings
from scarsd.contracts.suite import SuiteOrder
from scarsd.contracts.text import counted, listed
from scarsd.execution.model_checks import rehearse_programs, with_models_named
from scarsd.orchestrator.steps.team_gate import pinned_stages
from scarsd.settings.advice import model_warnings
from scarsd.settings.files import Loaded, load
from scarsd.settings.resolve import require_keys, resolve_environment, resolve_models
from scarsd.settings.scars import scars_at
from scarsd.trackers.services import open_forge, open_tracker
from scarsd.workspace.git.merge import can_merge
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.baseline import require_a_pass, require_usable
from scarsd.workspace.runs.probe import probe_sandbox, probe_service, probe_setup, probe_stages
from scarsd.workspace.runs.suite import load_report, run_suite
from scarsd.workspace.sandbox.activation import activated_path
from scarsd.workspace.sandbox.backends.bubblewrap import has_overlays
from scarsd.workspace.sandbox.editables import copied_installs
from scarsd.workspace.sandbox.limits import describe_limits

_CHECKED_ON_NODES = ("keys", "programs", "sandbox", "limits", "setup", "service", "stages", "baseline")
_OPTIONAL = ("programs", "tracker", "forge", "setup", "service", "stages")
_OLD_GIT = "This git is too old for --rebase, and to merge what others push to a pull request. Install 2.38 or later."
# Each check, and the checks that must pass before it.
_Checks = dict[str, tuple[Callable[[], str], tuple[str, ...]]]


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    result: Literal["ok", "warn", "fail", "skip"]
    text: str


def doctor(
    folder: Path, *, models: bool = False, notify: Callable[[str], None] = lambda _: None
) -> Iterator[Diagnosis]:
    """Yield the result of each check as soon as it is known. With `models`, also call each model."""
    project = _Project(folder, notify)
    checks: _Checks = {
        "git": (project.check_git, ()),
        "settings": (project.check_settings, ("git",)),
        "scars": (project.check_scars, ("git",)),
        "models": (project.check_models, ("settings",)),
        "keys": (project.check_keys, ("models",)),
        "programs": (project.check_programs, ("keys",)),
        "tracker": (project.check_tracker, ("settings",)),
        "forge": (project.check_forge, ("settings",)),
        "sandbox": (project.check_sandbox, ("settings",)),
        "limits": (project.check_limits, ("sandbox",)),
        "tests": (project.check_tests, ("settings",)),
        "setup": (project.check_setup, ("sandbox", "tests")),
        "service": (project.check_service, ("sandbox", "tests", "setup")),
        "stages": (project.check_stages, ("scars", "sandbox", "tests", "setup", "service")),
        "baseline": (project.check_baseline, ("sandbox", "tests", "setup", "service")),
    }
    if project.has_fleet:
        checks = {subject: check for subject, check in checks.items() if subject not in _CHECKED_ON_NODES}
        checks["fleet"] = (project.check_fleet, ("settings",))
        checks["nodes"] = (project.check_nodes, ("models", "fleet"))
        checks["baseline"] = (project.check_baseline, ("tests", "nodes"))
    passed: set[str] = set()
    for subject, (check, needs) in checks.items():
        if subject in _OPTIONAL and not ("settings" in passed and project.is_set(subject)):
            passed.add(subject)
            continue
        if unmet := [need for need in needs if need not in passed]:
            yield Diagnosis(subject, "skip", f"needs {' and '.join(unmet)}")
            continue
        try:
            text = check()
        except SetupError as error:
            yield Diagnosis(subject, "fail", str(error))
        else:
            passed.add(subject)
            yield Diagnosis(subject, "ok", text)
            if subject == "git" and not can_merge(project.repo):
                yield Diagnosis(subject, "warn", _OLD_GIT)
            if subject == "models":
                yield from (Diagnosis(subject, "warn", each) for each in model_warnings(project.resolved, date.today()))
    if models and "settings" in passed:
        yield from (Diagnosis("call", *each) for each in call_models(folder, project.loaded.settings))
    elif models:
        yield Diagnosis("call", "skip", "needs settings")


@dataclass
class _Project:
    """The repository being checked. Each check says what it found, or raises `SetupError`."""

    folder: Path
    notify: Callable[[str], None]

    @cached_property
    def repo(self) -> Repository:
        return Repository.discover(self.folder)

    @cached_property
    def head(self) -> str:
        if head := self.repo.resolve("HEAD"):
            return head
        raise SetupError("This repository has no commit yet. Commit the project first.")

    @cached_property
    def loaded(self) -> Loaded:
        return load(self.repo)

    @cached_property
    def resolved(self) -> Settings:
        return resolve_models(self.loaded.settings, tuple(Role))

    @cached_property
    def path(self) -> str:
        return activated_path(self.repo, self.loaded.settings.tests)

    @cached_property
    def environment(self) -> Environment:
        settings = resolve_environment(self.repo, self.head, self.loaded.settings, self.path)
        return Environment(tests=settings.tests, sandbox=settings.sandbox, path=self.path)

    @cached_property
    def key_variables(self) -> list[str]:
        return sorted({model.api_key_env for role in Role for model in self.resolved.pool(role) if model.api_key_env})

    @property
    def has_fleet(self) -> bool:
        try:
            return self.loaded.settings.fleet.place is not None
        except SetupError:
            return False

    def is_set(self, subject: str) -> bool:
        settings = self.loaded.settings
        if subject == "stages":
            try:
                return bool(pinned_stages(self.repo, self.head, settings))
            except SetupError:
                return True
        has_programs = any(model.program for role in Role for model in settings.pool(role))
        values = (
            has_programs,
            settings.tracker.kind,
            settings.forge.kind,
            settings.tests.setup,
            settings.sandbox.service,
        )
        return bool(values[_OPTIONAL.index(subject)])

    def check_git(self) -> str:
        self.repo.refuse_unsupported(self.head)
        submodules = self.repo.submodules(self.head)
        note = f", with {counted(len(submodules), 'submodule')}" if submodules else ""
        note += "; uncommitted changes are left out" if self.repo.is_dirty() else ""
        return f"{self.repo.root.name} at {self.head[:12]}{note}"

    def check_settings(self) -> str:
        return ", ".join(sorted(set(self.loaded.sources.values()))) or "the defaults"

    def check_scars(self) -> str:
        scars = scars_at(self.repo, self.head).values()
        checks = [scar.check for scar in scars if scar.check]
        return f"{len(scars):,} committed, {len(checks):,} with a check" if scars else "none"

    def check_models(self) -> str:
        return "\n".join(f"{role}: {', '.join(model.id for model in self.resolved.pool(role))}" for role in Role)

    def check_keys(self) -> str:
        require_keys(self.resolved, tuple(Role), os.environ)
        return (
            f"{', '.join(self.key_variables)} set, not tried" if self.key_variables else "no model names a key variable"
        )

    def check_programs(self) -> str:
        found = rehearse_programs(self.repo.root, self.resolved, tuple(Role))
        with_models_named(self.resolved, tuple(Role), found)  # The critic may turn out to be the author's model.
        lines = [f"{name}: {each.text} asks {each.asks_for}, with its own tools off" for name, each in found.items()]
        return "\n".join([*lines, "the login is not tried without --models"])

    def check_tracker(self) -> str:
        service = self.loaded.settings.tracker
        with closing(open_tracker(service)) as tracker:
            return f"{tracker.check_access()}; hears {', '.join(service.hears) or 'no comments'}"

    def check_forge(self) -> str:
        with closing(open_forge(self.loaded.settings.forge)) as forge:
            return forge.check_access()

    def check_fleet(self) -> str:
        from scarsd.execution.fleet.status import try_fleet

        fleet = self.loaded.settings.fleet
        try_fleet(self.repo, fleet)
        tls = ", over TLS" if fleet.uses_tls else ""
        return f"Temporal answers at {fleet.address}{tls}, and {fleet.remote} takes pushes"

    def check_nodes(self) -> str:
        from scarsd.execution.fleet.status import query_nodes

        roster = query_nodes(self.repo, self.loaded.settings.fleet, self.key_variables)
        text = "\n".join([roster.headline, *roster.rows])
        if not roster.is_fit:
            raise SetupError(text)
        return text

    def check_sandbox(self) -> str:
        # Not `self.environment`: the sandbox can be tried even where no test runner is detected.
        settings = self.loaded.settings
        sandbox = settings.sandbox.model_copy(update={"share": settings.sandbox.share or ()})
        probe_sandbox(self.repo, Environment(tests=settings.tests, sandbox=sandbox, path=self.path))
        if not sandbox.is_confined:
            return "none: the models' commands run with all your rights"
        text = f"bubblewrap, {'with' if sandbox.network else 'without'} network"
        if not has_overlays(self.repo.common / "objects"):
            text += "\nno overlays (bubblewrap 0.11 has them): lent folders are read-only, and node_modules is copied"
        return text

    def check_limits(self) -> str:
        sandbox = self.loaded.settings.sandbox
        return "\n".join(describe_limits(sandbox, self.repo.common if sandbox.is_confined else Path(gettempdir())))

    def check_tests(self) -> str:
        tests, share = self.environment.tests, self.environment.sandbox.share or ()
        lines = [f"{tests.runner}: {tests.command}", *([f"lent from your checkout: {listed(share)}"] if share else [])]
        for path in share:
            if copies := copied_installs(self.repo.root / path, self.repo.root):
                lines.append(f"{path} has a copy of {listed(copies)}, which no fix would reach. Use pip install -e")
        return "\n".join(lines)

    def check_setup(self) -> str:
        left = probe_setup(self.repo, self.environment, self.head, self.notify)
        return f"built {listed(left, 10)}" if left else "succeeded, and left nothing to keep"

    def check_service(self) -> str:
        return f"starts in {probe_service(self.repo, self.environment, self.head):.1f} s, before each command"

    def check_stages(self) -> str:
        stages = pinned_stages(self.repo, self.head, self.loaded.settings)
        probe_stages(self.repo, self.environment, self.head, stages)
        return f"{listed(stages, 10)}: no program is missing"

    def check_baseline(self) -> str:
        order = SuiteOrder(commit=self.head, tree=self.repo.tree_of(self.head), environment=self.environment)
        if self.has_fleet:
            from scarsd.execution.fleet.status import run_on_a_node

            run = run_on_a_node(self.repo, self.loaded.settings.fleet, order)
        else:
            run = run_suite(self.repo, order)
        require_usable(self.repo, run, self.environment)
        require_a_pass(self.repo, run, self.environment)
        assert run.report is not None
        report = load_report(self.repo.state.blobs, run.report)
        totals = ", ".join(f"{count:,} {status}" for status, count in Counter(report.cases.values()).most_common())
        text = f"{totals} in {run.seconds:.1f} s" if totals else "no tests yet"
        if run.node:
            text += f", on {run.node}"
        if report.load_errors:
            text += f"\n{counted(len(report.load_errors), 'file')} did not load: {listed(report.load_errors)}"
        return text
