"""Chooses which git-ignored paths of the user's checkout are lent to the tests when `sandbox.share` is not set."""

import re
from pathlib import PurePosixPath

from scarsd.contracts.decoding import decode
from scarsd.workspace.git.globs import matcher
from scarsd.workspace.git.program import split_names
from scarsd.workspace.git.repository import Repository

_ENVIRONMENTS = (".venv", "venv", "node_modules")
_MANIFESTS = ("package.json", "pyproject.toml")
_INCLUDE_FILE = ".worktreeinclude"
_VERSION_FILE = re.compile(r"(?:\w*_)?version_*\.pyi?|VERSION")
# The settings of setuptools-scm, hatch-vcs and pdm-backend.
_DECLARED_VERSION_FILE = re.compile(r"""\b(?:version[-_]file|write_to)["']?\s*[=:]\s*["']([^"'\n]+)""")
# A model could read a secret, and a build made from the user's files would be tested in place of the candidate.
_SECRETS = (".env*", "*.env", "*.pem", "*.key", "*.p12", "*secret*", "*credential*", ".npmrc", ".netrc", ".pypirc")
_BUILDS = ("build/", "dist/", "out/", "target/", "*.so", "*.dylib", "*.node", "*.pyc")
# The names of agents' own settings, which may hold tokens and which no test needs.
_AGENT_SETTINGS = (".claude/", ".codex/", ".gemini/", ".mcp.json")


def default_share(repo: Repository, commit: str, *, has_setup: bool) -> tuple[str, ...]:
    """List the paths to lend. `tests.setup` makes its own environments and version files."""
    installed = [] if has_setup else [*_installed_dependencies(repo, commit), *_version_files(repo, commit)]
    return tuple(dict.fromkeys([*installed, *_included(repo, commit)]))


def _installed_dependencies(repo: Repository, commit: str) -> list[str]:
    """Find the git-ignored environments at the top of the checkout, and beside each package's manifest."""
    packages = {PurePosixPath(file).parent for file in repo.files(commit) if file.endswith(_MANIFESTS)}
    places = sorted(str(package / name) for package in {PurePosixPath(), *packages} for name in _ENVIRONMENTS)
    # A virtual environment may be ignored only by a .gitignore of its own, which covers its contents.
    return [
        place
        for place in places
        if (repo.root / place).is_dir() and (repo.is_ignored(place) or repo.is_ignored(f"{place}/pyvenv.cfg"))
    ]


def _version_files(repo: Repository, commit: str) -> list[str]:
    """Find the files, such as `_version.py`, that a Python project generates when it is installed."""
    files = set(repo.files(commit))
    ignored = [path for path in _untracked(repo, "--exclude-standard") if path.endswith((".py", ".pyi", "VERSION"))]
    ignored = [path for path in ignored if path not in files and (repo.root / path).is_file()]
    if not ignored:
        return []
    declared = {
        str(manifest.parent / name)
        for manifest in map(PurePosixPath, files)
        if manifest.name in ("pyproject.toml", "setup.py")
        for name in _DECLARED_VERSION_FILE.findall(decode(repo.read(commit, str(manifest)) or b"").text)
    }
    return [path for path in ignored if path in declared or _VERSION_FILE.fullmatch(PurePosixPath(path).name)]


def _included(repo: Repository, commit: str) -> list[str]:
    """Find the git-ignored paths that `.worktreeinclude` names, other than secrets and builds."""
    content, own = repo.read(commit, _INCLUDE_FILE), repo.root / _INCLUDE_FILE
    # One that only the branch has committed must not choose what the branch's code may read.
    if content is None and own.is_file() and not repo.git("ls-files", "--", _INCLUDE_FILE):
        content = own.read_bytes()
    lines = [line.strip() for line in decode(content or b"").text.replace("\0", "").splitlines()]
    patterns = [f"--exclude={line}" for line in lines if line and not line.startswith("#")]
    if not patterns:
        return []
    is_withheld = matcher((*_SECRETS, *_BUILDS, *_AGENT_SETTINGS, *(f"{name}/" for name in _ENVIRONMENTS)))
    files = repo.files(commit)

    def is_safe(path: str) -> bool:
        inside = (str(each.relative_to(repo.root)) for each in (repo.root / path).rglob("*"))
        return not is_withheld(path.lower()) and not any(is_withheld(each.lower()) for each in inside)

    matched = _untracked(repo, *patterns)
    # Git also lists a folder that merely holds matches. A folder with tracked files would hide the candidate's.
    taken = {*files, *(str(above) for path in (*files, *matched) for above in PurePosixPath(path).parents)}
    found = (path for path in matched if path.rstrip("/") not in taken and (repo.root / path).exists())
    return [path.rstrip("/") for path in found if is_safe(path) and repo.is_ignored(path)]


def _untracked(repo: Repository, *patterns: str) -> list[str]:
    """List the untracked paths that git's exclude options match. A folder ends in `/` and stands for its contents."""
    return split_names(repo.git("ls-files", "-z", "--others", "--ignored", "--directory", *patterns))
