"""Editable installs name the folder that they were made in. This points them at another checkout."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from scarsd.workspace.git.repository import Repository

SITES = "lib*/py*/*-packages"
# Path files, setuptools' old links, and the import hooks of setuptools, hatchling, pdm, meson and scikit-build.
_INSTALL_FILE = re.compile(r".*\.(?:pth|egg-link)|_.*editable.*\.py")
_ABSOLUTE_PATH = re.compile(r"""(?m)^(/.*?)\s*$|'(/[^'\n]*)'|"(/[^"\n]*)\"""")
_RELATIVE_LINE = re.compile(r"(?m)^\.\./.*")
_LARGEST_FILE = 1_000_000


def install_files(prefix: Path) -> Iterator[Path]:
    """Return where a Python environment spells out the path of an editable install."""
    for site in {site.resolve() for site in prefix.glob(SITES)}:
        with suppress(OSError):
            named = [Path(entry) for entry in os.scandir(site) if _INSTALL_FILE.fullmatch(entry.name)]
            yield from (file for file in named if is_small_file(file) and os.access(file, os.R_OK))


def is_small_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_FILE


def read_install(file: Path) -> str:
    """Read an install file, making absolute the lines that lead out of the environment."""
    return _RELATIVE_LINE.sub(lambda line: os.path.normpath(file.parent / line[0]), os.fsdecode(file.read_bytes()))


def checkouts_named(repo: Repository, text: str) -> set[Path]:
    """Find the user's checkouts that this text leads into, as it spells them: through a link, say, or a worktree."""
    paths = {Path("".join(groups)) for groups in _ABSOLUTE_PATH.findall(text) if "\0" not in "".join(groups)}
    found = {checkout for path in paths if (checkout := checkout_above(repo, path))}
    return found | {checkout for checkout in repo.worktrees if _mention([checkout]).search(text)}


def checkout_above(repo: Repository, path: Path) -> Path | None:
    return next((above for above in (path, *path.parents) if Path(os.path.realpath(above)) in repo.worktrees), None)


def redirect(text: str, moves: Mapping[Path, Path]) -> str:
    """Move the paths in a text to other folders. The deepest folder wins, and `<folder>-old` is left alone."""
    return _mention(moves).sub(lambda found: str(moves[Path(found[0])]), text) if moves else text


def copied_installs(prefix: Path, checkout: Path) -> list[str]:
    """Return the packages that were installed from this checkout as copies, which no later change to it reaches."""
    names = set()
    for file in filter(is_small_file, prefix.glob(f"{SITES}/*.dist-info/direct_url.json")):
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            origin = json.loads(file.read_bytes())
            folder = Path(unquote(origin["url"]).removeprefix("file://"))
            if folder.is_relative_to(checkout) and not origin["dir_info"].get("editable"):
                names.add(file.parent.name.partition("-")[0])
    return sorted(names)


def _mention(folders: Iterable[Path]) -> re.Pattern[str]:
    names = sorted(map(str, folders), key=len, reverse=True)
    return re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?![\w.-])")
