"""The PATH that a project's tests need: the user's, with shims resolved and the project's environment activated."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from scarsd.contracts.settings import Tests
from scarsd.workspace.git.repository import Repository
from scarsd.workspace.sandbox.python_environments import find_environment
from scarsd.workspace.sandbox.tool_settings import folder_from, read_text
from scarsd.workspace.sandbox.toolchains import path_folders

_MANAGERS = ("mise", "asdf", "pyenv", "nodenv", "goenv", "rbenv")
_PROGRAMS = ("python", "node", "pnpm", "yarn", "go", "cargo", "ruby", "java")
_TIMEOUT_S = 30
_LONGEST_ALIAS_CHAIN = 5


def activated_path(repo: Repository, tests: Tests) -> str:
    path = os.environ.get("PATH", os.defpath)
    first = _nvm(repo.root, path)
    if not tests.setup and not _has_chosen_python(repo.root) and (environment := find_environment(repo)):
        first.insert(0, environment / "bin")
    entries = list(map(str, first))
    for entry in path.split(os.pathsep):
        if Path(entry).name == "shims" and Path(entry).is_absolute():
            entries += _behind_shims(Path(entry), repo.root, path)
        entries.append(entry)
    return os.pathsep.join(entries)


def _has_chosen_python(root: Path) -> bool:
    """Return whether an environment is active or in the checkout. Conda's `base` is active without being chosen."""
    is_active = "VIRTUAL_ENV" in os.environ or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    return is_active or any((root / name / "bin/python").exists() for name in (".venv", "venv"))


def _behind_shims(shims: Path, root: Path, path: str) -> list[str]:
    """Ask a version manager which folders its shims lead to. In the sandbox it would lack the user's settings."""
    programs = [program for program in _PROGRAMS if shutil.which(program, path=path) == str(shims / program)]
    if not programs:
        return []
    shim = (shims / programs[0]).resolve()
    if shim.name == "mise":  # Its shims are links to itself.
        return _ask([str(shim), "bin-paths"], root)
    search = os.pathsep.join(map(str, [shims.with_name("bin"), *path_folders(path)]))
    managers = (shutil.which(name, path=search) for name in _MANAGERS if name in read_text(shim))
    if not (manager := next(filter(None, managers), None)):
        return []
    folders = [Path(found).parent for program in programs for found in _ask([manager, "which", program], root)]
    # The version "system" is on PATH already, and moving all of /usr/bin forward would hide other shims.
    return [str(folder) for folder in dict.fromkeys(folders) if folder not in path_folders(path)]


def _ask(command: Sequence[str], folder: Path) -> list[str]:
    """Return the paths that a command prints. If it fails, the shim fails too, and the test run shows why."""
    try:
        answer = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return [line for line in os.fsdecode(answer.stdout).splitlines() if line.startswith("/")]


def _nvm(root: Path, path: str) -> list[Path]:
    """Find the Node that `.nvmrc` names, or nvm's default where PATH has none. nvm is a shell function, not a shim."""
    nvm, node = folder_from("NVM_DIR", "~/.nvm"), shutil.which("node", path=path)
    words = re.sub("#.*", "", read_text(root / ".nvmrc")).split()
    if node and not words:
        return []
    wanted = words[0] if words else "default"
    for _ in range(_LONGEST_ALIAS_CHAIN):
        wanted = read_text(nvm / "alias" / wanted).strip() or wanted
    prefix = "v" if wanted in ("node", "stable") else f"v{wanted.removeprefix('v')}."
    matching = [each for each in nvm.glob("versions/node/v*/bin") if f"{each.parent.name}.".startswith(prefix)]
    if node and Path(node).parent in matching:
        return []
    return sorted(matching, key=lambda each: list(map(int, re.findall(r"\d+", each.parent.name))))[-1:]
