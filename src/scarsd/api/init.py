"""Writes a repository's first `scarsd.toml`."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Role, Roles
from scarsd.settings import files, starter
from scarsd.settings.catalogue import key_variable
from scarsd.settings.suites import resolve_suites
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.activation import activated_path


@dataclass(frozen=True)
class NewSettings:
    path: Path
    runner: str | None  # None if no test runner was detected.
    roles: Roles
    keys: str  # Says which keys were found, or which to export.


def init(folder: Path) -> NewSettings:
    """Write the file from the test runner, keys and coding agents that are found. An existing one is left alone."""
    repo = Repository.discover(folder)
    target = repo.root / files.FILE_NAME
    if os.path.lexists(target):
        raise SetupError(f"{target} exists already, and was left as it is. Edit it, or delete it and run init again.")
    own = files.load(repo).settings
    tests = None
    if head := repo.resolve("HEAD"):
        with suppress(SetupError):
            tests = resolve_suites(repo, head, own.tests, activated_path(repo, own.tests))
    providers = starter.available(os.environ)
    roles = written = starter.choose_roles(providers)
    if all(own.pool(role) for role in Role):
        roles, written, keys = own.roles, Roles(), f"as the models in {files.user_file()} need"
    elif providers:
        keys = ", ".join(key_variable(each.provider) or "" for each in providers)
    elif programs := starter.installed():
        roles = written = starter.choose_programs(programs)
        keys = f"none found, so the roles go to {' and '.join(each.title for each in programs)}, with your own login"
    else:
        keys = f"none found. Export {key_variable(starter.PROVIDERS[0].provider)}, or change [roles]"
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(starter.render(written, tests))
    except OSError as error:
        raise SetupError(f"{target} cannot be written: {error.strerror}. Check the folder's permissions.") from None
    return NewSettings(target, starter.runners(tests) if tests else None, roles, keys)
