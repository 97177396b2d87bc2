"""Making test runs take turns where they could meet in a port or a database."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from scarsd.contracts.settings import Sandbox
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.process import wait_for_lock


def wait_for_turn(repo: Repository, sandbox: Sandbox, cancel: threading.Event | None) -> AbstractContextManager[object]:
    """Wait until no other run in this repository can reach the machine's servers, unless this one cannot."""
    lent = (repo.root / os.path.expanduser(name) for name in sandbox.read)  # noqa: PTH111
    if sandbox.has_own_network and not any(map(_offers_socket, lent)):
        return nullcontext()
    return wait_for_lock(repo.state.cache / "turn.lock", cancel)


def _offers_socket(path: Path) -> bool:
    """Return whether a path is a socket or has one directly in it, as /run/postgresql does."""
    return any(each.is_socket() for each in (path, *path.glob("*")))
