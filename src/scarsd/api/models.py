"""Who plays each role: reading that from the settings, showing it, and changing it."""

import os
from collections.abc import Sequence
from datetime import date

from rich.console import Console
from rich.text import Text

from scarsd.cli.terminal.columns import print_columns
from scarsd.cli.terminal.screen import hang, plain
from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.settings import ReviewSettings, Role, Settings
from scarsd.contracts.text import counted
from scarsd.settings.advice import model_warnings
from scarsd.settings.casting import write_cast
from scarsd.settings.files import FILE_NAME, load, user_file
from scarsd.settings.mistakes import looks_like_key, suggestion
from scarsd.settings.resolve import complete, resolve_models
from scarsd.workspace.git.repository import Repository


class Player(Frozen):
    role: Role
    name: str
    id: str
    source: str
    family: str | None
    input_price: float | None
    output_price: float | None
    context_tokens: int | None
    api_key_env: str | None
    key_set: bool | None  # None where no variable is named.


class Cast(Frozen):
    models: tuple[Player, ...]
    review: ReviewSettings
    problem: str | None  # Why `run` would refuse these models, a missing key aside.
    warnings: tuple[str, ...]


def read_cast(repo: Repository) -> Cast:
    """A cast that cannot work is still shown, since that is when a person looks."""
    loaded = load(repo)
    settings, problem = loaded.settings, None
    try:
        resolve_models(settings, tuple(Role))
    except SetupError as error:
        problem = str(error)
    players = [
        Player(
            role=role,
            name=name,
            source=loaded.sources[f"roles.{role}"],
            key_set=bool(os.environ.get(model.api_key_env, "").strip()) if model.api_key_env else None,
            **model.model_dump(include=set(Player.model_fields)),
        )
        for role in Role
        for name, model in zip(getattr(settings.roles, role), map(complete, settings.pool(role)), strict=True)
    ]
    review = settings.review.model_copy(update={"quorum": settings.review.needed})
    warnings = tuple(model_warnings(settings, date.today()))
    return Cast(models=tuple(players), review=review, problem=problem, warnings=warnings)


def print_cast(console: Console, cast: Cast) -> None:
    rows: list[list[Text | str]] = []
    for role in Role:
        pool = [player for player in cast.models if player.role is role]
        rows += [[role if at == 0 else "", *_cells(player)] for at, player in enumerate(pool)]
        rows += [] if pool else [[role, Text("not chosen", "red"), "", "", "", ""]]
    print_columns(console, ("role", "model", "family", "$ in / out", "key", "from"), rows)
    review = cast.review
    panel = f"{counted(review.critics, 'critic')} for each change" + f", {review.needed} to pass" * (review.critics > 1)
    console.print()
    hang(console, "", f"Prices are for a million tokens. {panel}, independent by {review.independence}.", "dim")
    for warning in cast.warnings:
        hang(console, "", warning, "yellow")
    if cast.problem:
        hang(console, "", cast.problem, "red")


def change_cast(repo: Repository, role_name: str, names: Sequence[str], *, user: bool) -> Text:
    """Write the role's new pool, unless `run` would refuse it. Says what changed."""
    if any(map(looks_like_key, (role_name, *names))):
        raise SetupError("That looks like a key, not a model. Keys belong in the environment.")
    roles = [role.value for role in Role]
    if role_name.lower() not in roles:
        remedy = suggestion(role_name, roles) or f"The roles are {', '.join(roles)}."
        raise SetupError(f"There is no role {role_name}. {remedy}")
    role, before = Role(role_name.lower()), load(repo)
    key = f"roles.{role}"
    settings = load(repo, {key: list(names)}).settings
    if user and (local := [name for name in names if before.sources.get(f"models.{name}") == FILE_NAME]):
        raise SetupError(f"{local[0]} is defined in {FILE_NAME}, which other repositories lack. Leave out --user.")
    resolve_models(settings, _concerned(settings, role))

    path, label = (user_file(), str(user_file())) if user else (repo.root / FILE_NAME, FILE_NAME)
    write_cast(path, role, names)
    if user and before.sources.get(key) == FILE_NAME:
        return plain(f"Set {role} in {label}. Here, {FILE_NAME} overrides it.\n")
    was = ", ".join(getattr(before.settings.roles, role))
    return plain(f"Set {role} in {label}." + f" It was {was}." * bool(was) + "\n")


def _concerned(settings: Settings, role: Role) -> list[Role]:
    """Roles are set one at a time, so another's fault must not be in the way. But a critic must not be the author."""
    pair = [Role.TDD, Role.CRITIC]
    if role not in pair:
        return [role]
    (other,) = set(pair) - {role}
    try:
        resolve_models(settings, [other])
    except SetupError:
        return [role]
    return pair


def _cells(player: Player) -> list[Text | str]:
    priced = player.input_price is not None and player.output_price is not None
    keys = {True: plain(f"{player.api_key_env} set"), False: plain(f"{player.api_key_env} not set", "red")}
    home = os.path.expanduser("~") + "/"  # noqa: PTH111  # Path.home() raises where there is none.
    return [
        player.id if player.name == player.id else f"{player.name} ({player.id})",
        player.family or "",
        f"{player.input_price:g} / {player.output_price:g}" if priced else "unknown",
        Text("none named", "dim") if player.key_set is None else keys[player.key_set],
        f"~/{player.source.removeprefix(home)}" if player.source.startswith(home) else player.source,
    ]
