"""Runs the demo's and the battery's tests with scarsd's own interpreter, the only one known to have pytest."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from scarsd.contracts.base import SetupError

PYTHON = Path(sys.executable)
COMMAND = f"{shlex.quote(PYTHON.name)} -m pytest --junitxml={{junit}}"


def packages_folder() -> str:
    """Return the folder that pytest is installed in, which the sandbox must be able to read."""
    pytest = find_spec("pytest")
    if pytest is None or pytest.origin is None:
        raise SetupError("These tests need pytest, which comes with scarsd and is missing. Reinstall scarsd.")
    return str(Path(pytest.origin).parents[1])
