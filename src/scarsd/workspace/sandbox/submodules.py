"""A submodule's files are lent to a checkout, at the commit that it is pinned to, from the user's own clone of it."""

import os
from pathlib import Path

from scarsd.storage.locks import held
from scarsd.workspace.git.checkouts import Checkout, export
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.git.untrusted import remove
from scarsd.workspace.sandbox.shared_paths import SharedPath


def submodule_loans(repo: Repository, checkout: Checkout) -> list[SharedPath]:
    if not os.path.lexists(checkout.folder / ".gitmodules"):
        return []
    return [
        SharedPath(
            Path(path), _cached(repo.state.cache / "submodules", clone, pin), {"checkout": repo.root}, mounted=True
        )
        for path, (clone, pin) in repo.submodules(checkout.commit).items()
    ]


def _cached(cache: Path, clone: Repository, pin: str) -> Path:
    files, staging = cache / pin, cache / f"{pin}.partial"
    with held(cache / f"{pin}.lock"):
        if not files.exists():
            remove(staging)
            _export(clone, pin, staging).rename(files)
            remove(staging)
    return files


def _export(clone: Repository, pin: str, staging: Path) -> Path:
    files = export(clone, pin, staging)
    for number, (path, (inner, inner_pin)) in enumerate(clone.submodules(pin).items()):
        _export(inner, inner_pin, staging / str(number)).rename(files / path)
    return files
