"""Finds the environment that Poetry, uv, Hatch, Pipenv, conda or pixi keeps for a project.

The tools are not asked, because they would run the checkout's plugins and interpreters outside the sandbox.
"""

import base64
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from scarsd.workspace.git.program import split_names
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.tool_settings import folder_from, read_text, read_toml, user_folder

_CONDA_FILES = ("environment.yml", "environment.yaml", "environment-dev.yml")
_MANIFESTS = ("pyproject.toml", "Pipfile", "pixi.toml", *_CONDA_FILES)


def find_environment(repo: Repository) -> Path | None:
    """Return the environment of the project at the top of the repository, or of the only one below that has any."""
    manifests = (Path(name) for name in split_names(repo.git("ls-files", "-z")) if name.endswith(_MANIFESTS))
    found = {}
    for project in {manifest.parent for manifest in manifests}:
        # A linked worktree seldom has an environment of its own, and the main checkout's serves.
        folders = (checkout / project for checkout in (repo.root, *sorted(repo.worktrees - {repo.root})))
        if environment := next(filter(None, map(_environment_of, folders)), None):
            found[project] = environment
    return next(iter(found.values())) if len(found) == 1 else found.get(Path())


def _environment_of(project: Path) -> Path | None:
    places = (*_uv(project), *_poetry(project), *_hatch(project), *_pipenv(project), *_conda(project))
    installed = [place for place in places if os.access(place / "bin/python", os.X_OK)]
    with_pytest = [place for place in installed if any(place.glob("lib/*/site-packages/pytest"))]
    # Hatch also keeps environments for linting and docs, and Poetry makes empty ones.
    if with_pytest or any("pytest" in read_text(project / name) for name in _MANIFESTS):
        installed = with_pytest
    return installed[0] if installed else None


def _uv(project: Path) -> Iterator[Path]:
    if (name := os.environ.get("UV_PROJECT_ENVIRONMENT")) and (project / "uv.lock").exists():
        yield project / name


def _poetry(project: Path) -> Iterator[Path]:
    config = read_toml(folder_from("POETRY_CONFIG_DIR", user_folder("config") / "pypoetry") / "config.toml")
    cache = folder_from("POETRY_CACHE_DIR", config.get("cache-dir") or user_folder("cache") / "pypoetry")
    configured = config.get("virtualenvs", {}).get("path", "{cache-dir}/virtualenvs")
    store = folder_from("POETRY_VIRTUALENVS_PATH", configured.replace("{cache-dir}", str(cache)))
    for name, chosen in read_toml(store / "envs.toml").items():  # Written by `poetry env use`.
        if name.endswith(_path_hash(project)):
            yield store / f"{name}-py{chosen.get('minor')}"
    yield from _newest_first(store, f"*-{_path_hash(project)}-py*")


def _hatch(project: Path) -> list[Path]:
    store = folder_from("HATCH_DATA_DIR", user_folder("data") / "hatch") / "env/virtual"
    environments = _newest_first(store, f"*/{_path_hash(project)}/*")
    # Those for tests come first, and then the default one, which has the project's name.
    return sorted(environments, key=lambda each: ("test" not in each.name, each.name != each.parents[1].name))


def _pipenv(project: Path) -> list[Path]:
    store = folder_from("WORKON_HOME", folder_from("XDG_DATA_HOME", "~/.local/share") / "virtualenvs")
    return _newest_first(store, f"*-{_path_hash(project / 'Pipfile')}*")


def _conda(project: Path) -> Iterator[Path]:
    declared = "\n".join(read_text(project / name) for name in _CONDA_FILES)
    names = re.findall(r"""(?m)^name:\s*["']?([\w.-]+)""", declared)
    # Conda, mamba and micromamba all list their environments here.
    for prefix in map(Path, read_text(Path.home() / ".conda/environments.txt").splitlines()):
        if prefix.name in names or prefix.parent == project:
            yield prefix
    yield from (project / ".pixi/envs" / name for name in ("test", "default"))


def _path_hash(path: Path) -> str:
    """Return the eight characters by which Poetry, Hatch and Pipenv tell projects of one name apart."""
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: path.lstat().st_mtime, reverse=True)
