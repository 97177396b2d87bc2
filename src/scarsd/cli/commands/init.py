"""`scarsd init`."""

import os
from contextlib import suppress
from pathlib import Path

import typer


def init() -> None:
    """Write a scarsd.toml for this repository, from its test runner and the keys that are set."""
    from scarsd.contracts.base import SetupError
    from scarsd.contracts.settings import Role, Roles
    from scarsd.settings import files, starter
    from scarsd.settings.catalogue import key_variable
    from scarsd.workspace.git.repository import Repository
    from scarsd.workspace.runners import resolve_tests

    repo = Repository.discover(Path.cwd())
    target = repo.root / files.FILE_NAME
    if os.path.lexists(target):
        raise SetupError(f"{target} exists already, and was left as it is. Edit it, or delete it and run init again.")

    own = files.load(repo).settings
    tests = None
    if head := repo.resolve("HEAD"):
        with suppress(SetupError):
            tests = resolve_tests(repo, head, own.tests, os.environ.get("PATH", os.defpath))
    inherited = all(own.pool(role) for role in Role)
    lineups = starter.available(os.environ)
    roles = own.roles if inherited else starter.cast(lineups)
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(starter.render(Roles() if inherited else roles, tests))
    except OSError as error:
        raise SetupError(f"{target} cannot be written: {error.strerror}. Check the folder's permissions.") from None

    if inherited:
        keys = f"as the models in {files.user_file()} need"
    elif lineups:
        keys = ", ".join(key_variable(lineup.provider) or "" for lineup in lineups)
    else:
        keys = f"none found. Export {key_variable(starter.LINEUPS[0].provider)}, or change [roles]"
    summary = {
        "tests": tests.runner if tests else "no runner detected in the last commit. Set tests.command",
        "keys": keys,
        **{role.value: ", ".join(getattr(roles, role)) for role in Role},
    }
    typer.echo(f"Wrote {os.path.relpath(target)}")
    for name, value in summary.items():
        typer.echo(f"  {name:<14} {value}")
    typer.echo("Next: `scarsd doctor`, then write tickets/ID.md and `scarsd run ID`.")
