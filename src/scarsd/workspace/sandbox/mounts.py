"""What of the host a sandbox shows: the system, the toolchains and `sandbox.read`, less all that is private."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Sandbox
from scarsd.workspace.git.repository import Repository

_SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")))
# Not all of /etc: it holds password hashes, host keys and registry tokens, which root could read.
_ETC = (
    *("alternatives", "ld.so.cache", "passwd", "group", "hosts", "localtime", "os-release", "mime.types"),
    *("protocols", "services", "fonts", "java*", "maven/m2.conf", "maven/logging", "php", "R"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "ca-certificates/extracted", "crypto-policies"),
)
_NETWORK_ETC = ("resolv.conf", "nsswitch.conf")


def system_paths(*, network: bool) -> list[Path]:
    patterns = (*_ETC, *_NETWORK_ETC) if network else _ETC
    return [path for path in (*_SYSTEM, *(p for name in patterns for p in Path("/etc").glob(name))) if path.exists()]


def readable_paths(repo: Repository, names: Iterable[str]) -> list[Path]:
    """Check `sandbox.read`, and return its paths."""
    paths = []
    for name in names:
        path = Path(os.path.normpath(repo.root / os.path.expanduser(name)))  # noqa: PTH111 (Path's raises on ~nobody)
        if not os.access(path, os.F_OK):
            raise SetupError(f"sandbox.read: {path} does not exist. Create it, or take it off the list.")
        if _is_in_repository(repo, path.resolve()):
            raise SetupError(f"sandbox.read: {name} is inside the repository. Lend it with sandbox.share instead.")
        if path.resolve() in (Path("/"), Path("/tmp"), Path("/run")):
            raise SetupError(f"sandbox.read: {name} would expose other programs' sockets. Name the folders needed.")
        paths.append(path)
    return paths


def hidden_paths(repo: Repository, sandbox: Sandbox) -> list[Path]:
    """Check `sandbox.hide`, and return its paths."""
    if sandbox.hide and not sandbox.is_confined:
        raise SetupError('sandbox.hide cannot be enforced with backend = "none". Use bubblewrap, or remove it.')
    paths = []
    for name in sandbox.hide:
        path = Path(os.path.realpath(repo.root / os.path.expanduser(name)))  # noqa: PTH111 (as above)
        if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a name that is too long)
            raise SetupError(f"sandbox.hide: {path} is not a folder. Name one, or take it off the list.")
        if _is_in_repository(repo, path):
            raise SetupError(
                f"sandbox.hide: {name} is inside the repository, whose files every job is given. Remove it."
            )
        paths.append(path)
    return paths


def plan_mounts(
    repo: Repository, paths: Iterable[Path], writable: Iterable[Path], hidden: Collection[Path] = ()
) -> dict[Path, Path | None]:
    """Return each place inside and its source, outermost first. None is an empty, writable folder."""
    sources = {path: path.resolve() for path in paths}
    # A link may be reached by either name.
    sources |= {source: source for source in sources.values()}
    wanted: dict[Path, Path | None] = {
        place: source
        for place, source in sources.items()
        if not _is_in_repository(repo, place) and not _is_in_repository(repo, source) and source not in hidden
    }
    private = {repo.root, repo.common, Path.home().resolve(), *hidden}
    if repo.common.name == ".git":
        private.add(repo.common.parent)
    for place, source in sources.items():
        for folder in private:
            if source in folder.parents and folder.is_dir() and place in wanted:
                wanted.setdefault(place / folder.relative_to(source), None)
    empty = set(writable) - wanted.keys()
    wanted |= dict.fromkeys(empty)
    mounts: dict[Path, Path | None] = {}
    for place in sorted(wanted, key=lambda path: path.parts):
        already_shown = next((mounts[above] for above in place.parents if above in mounts), None) is not None
        hides = wanted[place] is None and place not in empty
        if already_shown == hides:
            mounts[place] = wanted[place]
    return mounts


def _is_in_repository(repo: Repository, path: Path) -> bool:
    return path.is_relative_to(repo.root) or path.is_relative_to(repo.common)
