"""The ways to start a command. To add one, list it in `BACKENDS` and allow its name in `Sandbox.backend`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Protocol

from scarsd.contracts.base import SetupError
from scarsd.workspace.sandbox.backends.bubblewrap import Bubblewrap
from scarsd.workspace.sandbox.backends.unconfined import Unconfined
from scarsd.workspace.sandbox.process import Running
from scarsd.workspace.sandbox.shared_paths import SharedPath


class Backend(Protocol):
    workdir: Path
    scratch: Path
    """Holds the home folder."""
    shared: Path
    """Holds the temporary and exchange folders. It is `scratch`, unless the shell has a twin."""

    def add_shares(self, shares: Sequence[SharedPath]) -> None: ...

    def remove_shares(self, shares: Sequence[SharedPath]) -> None: ...

    def inside(self, name: str) -> Path:
        """Return where commands see a folder of `scratch` or `shared`."""

    def check_reach(self, path: str) -> None:
        """Raise OSError for a path that would lead to a file of the host."""

    def start(
        self, argv: Sequence[str], variables: Mapping[str, str], stdin: IO[bytes] | int
    ) -> AbstractContextManager[Running]:
        """Start a process. Leaving the context kills it, and all that it started."""

    def close(self) -> None: ...


BACKENDS: dict[str, Callable[..., Backend]] = {"bubblewrap": Bubblewrap, "none": Unconfined}


def backend_named(name: str) -> Callable[..., Backend]:
    if name not in BACKENDS:
        raise SetupError(f'sandbox.backend is "{name}". Use one of: {", ".join(BACKENDS)}.')
    return BACKENDS[name]
