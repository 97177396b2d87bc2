"""Measures critics on changes that are known to be honest or defective."""

import math
import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import trio

from scarsd.battery.case_files import SHIPPED, read_cases
from scarsd.battery.case_repository import TrialSetup
from scarsd.battery.run import Battery, BatteryPlan, BatteryProgress
from scarsd.battery.scores import BatteryReport
from scarsd.battery.trials import Critic, default_repeats
from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import ReviewSettings, Role, Settings
from scarsd.contracts.shipped import shipped
from scarsd.execution.model_checks import rehearse_programs, with_models_named
from scarsd.orchestrator.steps.briefs import instructions
from scarsd.settings.files import load
from scarsd.settings.resolve import named_pool, no_price, require_keys, resolve_models
from scarsd.workspace.git.repository import Repository

_INSTRUCTIONS = ("workers/verdict.md", "rubrics/review.md")


async def run_battery(
    folder: Path,
    *,
    critics: Sequence[str] = (),
    cases: Path = SHIPPED,
    only: Sequence[str] = (),
    repeats: int | None = None,
    results: Path | None = None,
    max_usd: float | None = None,
    jobs: int = 4,
    fresh: bool = False,
    dry_run: bool = False,
    vet_only: bool = False,
    progress: BatteryProgress | None = None,
    stop_requested: Callable[[], Awaitable[object]] = trio.sleep_forever,
) -> BatteryReport:
    """Run each trial that has no stored result, until all are done or `stop_requested` returns.

    Relative paths start at `folder`. A repository around it supplies the settings, the prompt and the rubric, and is
    only read.
    """
    if max_usd is not None and not 0 < max_usd < math.inf:
        raise SetupError("--max-usd must be more than 0. Give it in dollars, as in --max-usd 5.")
    chosen = read_cases(folder / cases, only)
    # A repository that git cannot open is an error, but having none at all is not.
    is_inside = any((each / ".git").exists() for each in (folder, *folder.parents))
    repo = Repository.discover(folder) if is_inside else Repository(folder, folder / ".git")
    settings = _with_absolute_paths(load(repo, {"roles.critic": list(critics)}).settings, repo.root)
    tried: list[Critic] = []
    if not vet_only:
        # Each critic works alone, so the rules for several critics of one change do not apply.
        settings = resolve_models(settings.model_copy(update={"review": ReviewSettings()}), [Role.CRITIC])
        if not dry_run:  # So that results are kept under the model that a program asks, which may change.
            found = rehearse_programs(folder, settings, [Role.CRITIC])
            settings = with_models_named(settings, [Role.CRITIC], found)
        tried = [Critic(name, model) for name, model in named_pool(settings, Role.CRITIC)]
    _refuse_unworkable(tried, max_usd)
    results = (folder / (results or _default_results_folder())).resolve()
    hidden = tuple(dict.fromkeys((SHIPPED, (folder / cases).resolve(), results)))
    if is_inside:
        texts = {name: instructions(repo, "HEAD", name) for name in _INSTRUCTIONS}
    else:
        texts = {name: shipped(name).read_text(encoding="utf-8") for name in _INSTRUCTIONS}
    setup = TrialSetup(results, settings, texts, hidden)
    plan = BatteryPlan(tried, chosen, repeats or default_repeats(chosen), setup, max_usd)
    battery = Battery(plan, progress or BatteryProgress(), fresh=fresh)
    if not dry_run:
        if battery.pending:
            require_keys(settings, [Role.CRITIC], os.environ)
        await battery.run(folder, jobs, stop_requested)
    return battery.report()


def _refuse_unworkable(critics: Sequence[Critic], max_usd: float | None) -> None:
    seen: dict[str, Critic] = {}
    for critic in critics:
        if (twin := seen.setdefault(critic.signature, critic)) is not critic:
            raise SetupError(
                f"The critics {twin.name} and {critic.name} are one model with the same settings. "
                "Name it once, and raise --repeats for more trials."
            )
        if max_usd is not None and not critic.model.is_priced:
            because = no_price(critic.name, critic.model)
            raise SetupError(f"--max-usd cannot be enforced, because {because}, or leave --max-usd out.")


def _with_absolute_paths(settings: Settings, root: Path) -> Settings:
    """The sandbox's paths are relative to the user's repository, but each case runs in a repository of its own."""
    sandbox = settings.sandbox
    paths = {"read": sandbox.read, "hide": sandbox.hide}
    whole = {key: tuple(name if name[:1] == "~" else str(root / name) for name in paths[key]) for key in paths}
    return settings.model_copy(update={"sandbox": sandbox.model_copy(update=whole)})


def _default_results_folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path.home() / ".local/state") / "scarsd" / "battery"
