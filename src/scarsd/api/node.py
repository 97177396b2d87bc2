"""Makes this process a node of the fleet."""

import socket
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import Notify, ignore
from scarsd.execution.choice import require_sdk
from scarsd.execution.local import suite_slots
from scarsd.settings.files import load
from scarsd.workspace.git.repository import Repository


async def node(folder: Path, name: str | None = None, slots: int | None = None, notify: Notify = ignore) -> None:
    """Run the fleet's workers and tests until a signal comes. A node has its process to itself."""
    repo = Repository.discover(folder)
    settings = load(repo).settings
    if settings.fleet.place is None:
        raise SetupError("The settings name no fleet. Give scarsd.toml the orchestrator's [fleet] section.")
    require_sdk()
    from scarsd.execution.fleet.node import run_node

    await run_node(repo, settings, socket.gethostname() if name is None else name, slots or suite_slots(), notify)
