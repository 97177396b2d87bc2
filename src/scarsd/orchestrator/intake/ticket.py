"""Opens or resumes a ticket. Whatever cannot work is refused here, before anything is spent."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.contracts.settings import Model, Role, Settings
from scarsd.contracts.ticket import Ticket
from scarsd.contracts.versions import CURRENT_RULES
from scarsd.execution.model_checks import rehearse_programs, with_models_named
from scarsd.ledger.entries import Flag, Opened, Resumed, RunConfig
from scarsd.ledger.state.ticket import TicketState
from scarsd.orchestrator.bases import require_base
from scarsd.orchestrator.intake.pictures import with_pictures
from scarsd.orchestrator.intake.suites import unusable_suites
from scarsd.orchestrator.steps.briefs import instructions
from scarsd.orchestrator.steps.independence import answering_models
from scarsd.orchestrator.steps.team_gate import pin_gate
from scarsd.settings.files import load
from scarsd.settings.identity import family, identity
from scarsd.settings.resolve import require_keys, resolve_environment, resolve_models
from scarsd.settings.suites import Scope, is_detected, with_suites_of
from scarsd.workspace.git.conventions import commit_as_user, require_creatable, sign_off
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.runs.probe import probe, probe_stages
from scarsd.workspace.sandbox.activation import activated_path

# A resume may change who works, what they may spend and where work goes. The rest says what "done" means.
_CHANGEABLE = ("roles", "models", "budget", "tracker", "forge", "watch", "fleet")
_ENVIRONMENT = ("tests", "sandbox")


@dataclass(frozen=True)
class RunRequest:
    """What a person asked of `run`. Flags go by the dotted key of the setting that they override."""

    flags: Mapping[str, Any] = field(default_factory=dict)
    base: str | None = None
    fresh: bool = False
    plan_only: bool = False
    pull: bool = False
    # The daemon's workers get their keys from the daemon, which checks its own.
    needs_keys: bool = True
    notify: Notify = ignore
    agent: str | None = None


class Opener:
    """Opens tickets for one request. What they share is worked out once, so that a backlog opens quickly."""

    def __init__(self, repo: Repository, request: RunRequest) -> None:
        self._repo, self._request = repo, request
        self._first: Opened | None = None

    def open(self, ticket: Ticket) -> Opened:
        repo, request = self._repo, self._request
        ticket = ticket.model_copy(update={"branch_pattern": self._settings[0].delivery.branch})
        require_creatable(repo, ticket.branch)
        self._first = self._first or self._open_first(ticket)
        return with_pictures(repo, self._first.model_copy(update={"ticket": ticket}), request.notify)

    @cached_property
    def _settings(self) -> tuple[Settings, dict[str, Flag]]:
        return _apply_flags(self._repo, self._request.flags, {})

    def _open_first(self, ticket: Ticket) -> Opened:
        repo, request = self._repo, self._request
        base = resolve_base(repo, request.base)
        repo.refuse_unsupported(base)
        settings, flags = self._settings
        sign_off(repo, settings.delivery)  # It refuses a sign-off that would name nobody.
        config = ready_config(repo, base, settings, tuple(Role), keys=request.needs_keys, notify=request.notify)
        config = config.model_copy(update={"flags": flags, "plan_only": request.plan_only})
        rubric = repo.state.blobs.put(instructions(repo, base, "rubrics/review.md"))
        gate = pin_gate(repo, base, settings)
        if settings.fleet.place is None:
            probe_stages(repo, config.environment, base, gate.stages)
        if request.base is None and repo.is_dirty():
            request.notify(f"Uncommitted changes are left out. Work starts from {base[:12]}.")
        if because := commit_as_user(repo, repo.tree_of(base), [], "A trial of signing").unsigned_because:
            remedy = "Unlock the key, or the commit will be unsigned."
            request.notify(f"git is set to sign commits, and cannot do so unattended: {because}. {remedy}")
        return Opened(rules=CURRENT_RULES, ticket=ticket, base=base, config=config, rubric=rubric, gate=gate)


def resumption(repo: Repository, state: TicketState, ticket: Ticket | None, request: RunRequest) -> Resumed:
    """Build the entry that resumes a ticket. `ticket` is the ticket as it reads now, if it can still be read."""
    base, name = state.opened.base, state.ticket.id
    require_base(repo, state.opened)
    if request.base and resolve_base(repo, request.base) != base:
        raise SetupError(f"{name} started from {base[:12]}. To start over from {request.base}, add --fresh.")
    current, flags = _apply_flags(repo, request.flags, state.run.config.flags)
    path = state.run.config.path if state.change.baseline else activated_path(repo, current.tests)
    # Until a baseline has worked, no result depends on how tests are run, and a person may need to correct that.
    changeable = _CHANGEABLE + (() if state.change.baseline else _ENVIRONMENT)
    was_detected = is_detected(current.tests)
    current = resolve_environment(repo, base, current, path)
    if was_detected and current.tests.suites and state.change.baseline:
        current = current.model_copy(update={"tests": with_suites_of(state.settings.tests, current.tests)})
    settings = state.settings.model_copy(update={key: getattr(current, key) for key in changeable})
    config = ready_config(repo, base, settings, tuple(Role), path, keys=request.needs_keys, notify=request.notify)
    _require_independent_critics(state, config.settings)
    drift = [f"[{key}]" for key, value in current if key not in changeable and value != getattr(settings, key)]
    has_moved = state.ticket.key is not None and not state.is_from(settings.tracker)
    if ticket and not has_moved and ticket.text != state.ticket.text:
        drift.append("the ticket's text")
    if drift:
        request.notify(drift_notice(name, drift))
    if has_moved:
        request.notify(
            f"{name} is {state.ticket.source}, and [tracker] now names another project, so no question is posted. "
            f"Add --fresh to start that project's {name} instead."
        )
    return Resumed(config=config.model_copy(update={"flags": flags, "plan_only": request.plan_only}))


def drift_notice(name: str, changed: Sequence[str]) -> str:
    return f"Changed since {name} was opened, and not applied: {', '.join(changed)}. Add --fresh to start over."


def resolve_base(repo: Repository, revision: str | None) -> str:
    if base := repo.resolve(revision or "HEAD"):
        return base
    if revision:
        raise SetupError(f"--base {revision} names no commit. Give a branch, a tag or a commit's id.")
    raise SetupError("This repository has no commit yet. Commit the project first.")


def ready_config(
    repo: Repository,
    base: str,
    settings: Settings,
    roles: Collection[Role],
    path: str | None = None,
    *,
    keys: bool = True,
    tip: str | None = None,
    notify: Notify = ignore,
) -> RunConfig:
    """Resolve the settings, and check that the models have keys and that the sandbox works."""
    path = path or activated_path(repo, settings.tests)
    written = resolve_models(settings, roles)
    if settings.fleet.place is None:  # In a fleet, each node checks its own keys, programs and sandbox.
        require_keys(written, roles if keys else (), os.environ)
        written = with_models_named(written, roles, rehearse_programs(repo.root, written, roles))
    changed = [change.path for change in repo.changes(base, tip)] if tip else None
    settings = resolve_environment(repo, base, written, path, Scope(changed, tip))
    config = RunConfig(settings=settings, path=path)
    if settings.fleet.place is None:
        probe(repo, config.environment, base, notify)
        if is_detected(written.tests) and len(settings.tests.suites) > 1:
            scope = Scope(changed, tip, unusable_suites(repo, base, config.environment, changed or (), notify))
            return RunConfig(settings=resolve_environment(repo, base, written, path, scope), path=path)
    return config


def _apply_flags(
    repo: Repository, given: Mapping[str, JsonValue], earlier: Mapping[str, Flag]
) -> tuple[Settings, dict[str, Flag]]:
    """Load the settings under the flags. An earlier flag lasts until it is given again, or its setting is edited."""
    written = load(repo).settings
    tables = written.model_dump(mode="json")

    def in_files(key: str) -> JsonValue:
        table, _, name = key.partition(".")
        value: JsonValue = tables[table][name]
        return value

    flags = {key: flag for key, flag in earlier.items() if flag.over == in_files(key)}
    flags |= {key: Flag(value=value, over=in_files(key)) for key, value in given.items()}
    return (load(repo, {key: flag.value for key, flag in flags.items()}).settings if flags else written), flags


def _require_independent_critics(state: TicketState, settings: Settings) -> None:
    """Swapping roles between runs must not let a model judge what it wrote, or count twice towards a quorum."""
    if settings.review.independence == "process":
        return
    group_of = family if settings.review.independence == "family" else identity
    workers = [worker for worker in state.history.workers.values() if worker.started >= state.opened_at]
    _require_distinct_critics(state, settings, group_of)
    writers = (answering_models(each.record, each.program) for each in workers if each.record.job.role is Role.TDD)
    authors = {group_of(model): model.id for models in writers for model in models}
    for critic in settings.pool(Role.CRITIC):
        if author := authors.get(group_of(critic)):
            raise SetupError(
                f"{critic.id} cannot be the critic of {state.ticket.id}, because {author} has written for it. "
                "Choose another critic, or start over with --fresh."
            )


def _require_distinct_critics(state: TicketState, settings: Settings, group_of: Callable[[Model], str]) -> None:
    if not 0 < len(state.verdicts) < settings.review.critics:
        return
    judged = {group_of(state.history.workers[review.worker].record.model): review.model for review in state.verdicts}
    for critic in settings.pool(Role.CRITIC):
        if (earlier := judged.get(group_of(critic), critic.id)) != critic.id:
            raise SetupError(
                f"{critic.id} cannot be a critic of {state.ticket.id}, because {earlier} has judged this change "
                "already, and would count twice. Choose another critic."
            )
