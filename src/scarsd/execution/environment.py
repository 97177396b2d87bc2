"""The environment that workers start with."""

import os
from contextlib import suppress
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import WORKER_VARIABLE
from scarsd.contracts.settings import Settings
from scarsd.settings.files import load
from scarsd.settings.services import token_variables
from scarsd.workspace.git.repository import Repository

# It only grows: a daemon still holds its token when the checkout's settings are half edited, or another branch's.
_withheld: set[str] = set()


def withhold_tokens(settings: Settings) -> None:
    """Keep the tokens that these settings name from every worker that this process starts from now on."""
    _withheld.update(token_variables(settings))


def worker_environment(folder: Path) -> dict[str, str]:
    """Return this process's environment, without the tokens of the tracker and the forge.

    They are left out before the exec, since a variable that is deleted afterwards stays in /proc/self/environ.
    """
    settings = Settings()
    with suppress(SetupError, OSError):  # Whoever needs the settings reports what is wrong with them.
        settings = load(Repository.discover(folder)).settings
    withhold_tokens(settings)
    return {name: value for name, value in os.environ.items() if name not in _withheld} | {WORKER_VARIABLE: "1"}
