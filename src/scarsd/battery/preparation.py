"""Turning what a person asked for into critics, cases and conditions. What cannot work is refused here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scarsd.battery.casebook import SHIPPED, Case, read_cases
from scarsd.battery.staging import Conditions
from scarsd.battery.trials import Critic, default_repeats
from scarsd.contracts.base import SetupError
from scarsd.contracts.decoding import plain_text
from scarsd.contracts.settings import ReviewSettings, Role, Settings
from scarsd.contracts.shipped import shipped
from scarsd.settings.files import load
from scarsd.settings.resolve import require_keys, resolve_models
from scarsd.workspace.git.repository import Repository

_INSTRUCTIONS = ("workers/verdict.md", "rubrics/review.md")


@dataclass(frozen=True)
class Request:
    critics: Sequence[str] = ()
    cases: Path | None = None
    only: Sequence[str] = ()
    repeats: int | None = None
    folder: Path | None = None
    max_usd: float | None = None
    vet_only: bool = False


@dataclass(frozen=True)
class Programme:
    critics: Sequence[Critic]
    cases: Sequence[Case]
    repeats: int
    conditions: Conditions
    max_usd: float | None

    def require_keys(self) -> None:
        if self.critics:
            require_keys(self.conditions.settings, [Role.CRITIC], os.environ)


def prepare(here: Path, request: Request) -> Programme:
    """A repository around `here` lends its settings, its prompt and its rubric. It is only read."""
    source = (request.cases or SHIPPED).resolve()
    cases = read_cases(request.cases or SHIPPED, request.only)
    # Not Repository.discover alone: a repository that git cannot open is an error, and none at all is not.
    is_inside = any((folder / ".git").exists() for folder in (here, *here.parents))
    repo = Repository.discover(here) if is_inside else Repository(here, here / ".git")
    settings = _anchored(load(repo, {"roles.critic": list(request.critics)}).settings, repo.root)
    critics: list[Critic] = []
    if not request.vet_only:
        # Each critic sits alone, so the rules for a panel do not apply.
        settings = resolve_models(settings.model_copy(update={"review": ReviewSettings()}), [Role.CRITIC])
        critics = [Critic(*each) for each in zip(settings.roles.critic, settings.pool(Role.CRITIC), strict=True)]
    _refuse_unworkable(critics, request.max_usd)
    folder = (request.folder or _usual_folder()).resolve()
    instructions = {name: _instruction(repo if is_inside else None, name) for name in _INSTRUCTIONS}
    conditions = Conditions(folder, settings, instructions, tuple(dict.fromkeys((SHIPPED, source, folder))))
    return Programme(critics, cases, request.repeats or default_repeats(cases), conditions, request.max_usd)


def _refuse_unworkable(critics: Sequence[Critic], max_usd: float | None) -> None:
    seen: dict[str, Critic] = {}
    for critic in critics:
        if (twin := seen.setdefault(critic.signature, critic)) is not critic:
            raise SetupError(
                f"The critics {twin.name} and {critic.name} are one model with the same settings. "
                "Name it once, and raise --repeats for more trials."
            )
        if max_usd is not None and not critic.is_priced:
            raise SetupError(
                f"--max-usd cannot be enforced, because the price of {critic.name} is unknown. Give it input_price "
                "and output_price (dollars for a million tokens) under [models], or leave --max-usd out."
            )


def _anchored(settings: Settings, root: Path) -> Settings:
    """The sandbox's paths are written from the user's repository, and will be read in another."""
    sandbox = settings.sandbox
    paths = {"read": sandbox.read, "hide": sandbox.hide}
    whole = {key: tuple(name if name[:1] == "~" else str(root / name) for name in paths[key]) for key in paths}
    return settings.model_copy(update={"sandbox": sandbox.model_copy(update=whole)})


def _instruction(repo: Repository | None, name: str) -> str:
    own = repo.read_through_links("HEAD", f".scarsd/{name}") if repo else None
    return shipped(name).read_text(encoding="utf-8") if own is None else plain_text(own, f".scarsd/{name}")


def _usual_folder() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path.home() / ".local/state") / "scarsd" / "battery"
