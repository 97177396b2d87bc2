"""Reads and writes the file that says where in a fleet a worker or a run was sent."""

from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.dispatch import Dispatch
from scarsd.storage.blobs import write_atomically


def read_dispatch(path: Path) -> Dispatch | None:
    """Return None for an attempt that was never meant for a fleet."""
    try:
        return Dispatch.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise SetupError(f"{path} is damaged. Remove it, which gives up the attempt that it was about.") from None


def write_dispatch(path: Path, dispatch: Dispatch) -> None:
    write_atomically(path, dispatch.model_dump_json().encode())


def amend_dispatch(path: Path, **changes: object) -> None:
    if (old := read_dispatch(path)) and (new := old.model_copy(update=changes)) != old:
        write_dispatch(path, new)
