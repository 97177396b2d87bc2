"""Reads and changes which models each role uses."""

import os
import shutil
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from scarsd.contracts.base import Frozen, SetupError
from scarsd.contracts.settings import ReviewSettings, Role, Settings
from scarsd.settings.advice import model_warnings
from scarsd.settings.edit import write_role
from scarsd.settings.files import FILE_NAME, load, user_file
from scarsd.settings.mistakes import looks_like_key, suggestion
from scarsd.settings.resolve import complete, resolve_models
from scarsd.workspace.git.repository import Repository


class ChosenModel(Frozen):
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
    program: str | None  # The command of the coding agent that asks the model, if one does.
    program_found: bool | None


class ChosenModels(Frozen):
    models: tuple[ChosenModel, ...]
    review: ReviewSettings
    problem: str | None  # Why `run` would refuse these models, a missing key aside.
    warnings: tuple[str, ...]


class RoleChange(Frozen):
    role: Role
    file: str
    before: tuple[str, ...]
    is_overridden: bool  # The user's own file was changed, but this repository's sets the role too.


def show_models(folder: Path) -> ChosenModels:
    """Models that cannot work are returned too, with the problem, since that is when a person looks."""
    loaded = load(Repository.discover(folder))
    settings, problem = loaded.settings, None
    try:
        resolve_models(settings, tuple(Role))
    except SetupError as error:
        problem = str(error)
    models = [
        ChosenModel(
            role=role,
            name=name,
            source=loaded.sources[f"roles.{role}"],
            key_set=bool(os.environ.get(model.api_key_env, "").strip()) if model.api_key_env else None,
            program=model.program.command if model.program else None,
            program_found=bool(shutil.which(model.program.command)) if model.program else None,
            **model.model_dump(include=set(ChosenModel.model_fields)),
        )
        for role in Role
        for name, model in zip(getattr(settings.roles, role), map(complete, settings.pool(role)), strict=True)
    ]
    review = settings.review.model_copy(update={"quorum": settings.review.needed})
    warnings = tuple(model_warnings(settings, date.today()))
    return ChosenModels(models=tuple(models), review=review, problem=problem, warnings=warnings)


def set_models(folder: Path, role_name: str, names: Sequence[str], *, user: bool = False) -> RoleChange:
    """Write the role's new pool to the repository's file or to the user's own, unless `run` would refuse it."""
    repo = Repository.discover(folder)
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
    resolve_models(settings, _roles_to_check(settings, role))

    path, label = (user_file(), str(user_file())) if user else (repo.root / FILE_NAME, FILE_NAME)
    write_role(path, role, names)
    is_overridden = user and before.sources.get(key) == FILE_NAME
    return RoleChange(role=role, file=label, before=getattr(before.settings.roles, role), is_overridden=is_overridden)


def _roles_to_check(settings: Settings, role: Role) -> list[Role]:
    """Roles are set one at a time, so a mistake in another is ignored. But the critic must differ from the author."""
    pair = [Role.TDD, Role.CRITIC]
    if role not in pair:
        return [role]
    (other,) = set(pair) - {role}
    try:
        resolve_models(settings, [other])
    except SetupError:
        return [role]
    return pair
