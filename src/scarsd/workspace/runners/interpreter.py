"""Which Python runs a project's tests, and what is installed for it. It is never started to find out."""

import posixpath
import re
import shlex
import shutil
from pathlib import Path

from scarsd.workspace.runners.base import Project
from scarsd.workspace.sandbox.editables import SITES, copied_installs


def command(project: Project) -> str:
    """Return the words that start Python."""
    sources = shadowed_sources(project)
    if folder := _environment(project):
        python = f"{folder}/bin/python"
    else:
        python = "python" if shutil.which("python", path=project.path) else "python3"
        sources = sorted({"src", *sources}) if _modules(project, "src") else sources
    if not sources or "PYTHONPATH" in project.tests.env:
        return python
    return f"PYTHONPATH={shlex.quote(':'.join(sources))} {python}"


def shadowed_sources(project: Project) -> list[str]:
    """List the source folders of which a copy is installed, as by `pip install .`. No change would reach that."""
    prefix = _prefix(project)
    sites = [] if project.tests.setup else list(prefix.glob(SITES))
    tops = {top for name in ("pyproject.toml", "setup.py") for top in project.folders_with(name)}
    # Other folders than `src` may hold a library that is only vendored, so there pip must name them as the origin.
    copied = [top for top in tops if copied_installs(prefix, project.root / top)]
    folders = {posixpath.join(top, name).rstrip("/") for top in copied for name in ("", "src", "lib", "python")}
    return [
        folder
        for folder in sorted({"src", *folders} - {""})
        if any((site / module).is_file() for module in _modules(project, folder) for site in sites)
    ]


def _modules(project: Project, folder: str) -> list[str]:
    """List the file of each module and package that is imported from a folder."""
    inside = [path.removeprefix(f"{folder}/") for path in project.files if path.startswith(f"{folder}/")]
    return [] if "__init__.py" in inside else list(filter(re.compile(r"\w+(?:/__init__)?\.py").fullmatch, inside))


def has_package(project: Project, name: str) -> bool:
    """Return whether a distribution is installed. What `tests.setup` will install is judged by who mentions it."""
    if project.tests.setup:
        manifests = ("*.toml", "*.cfg", "*.ini", "*.lock", "*requirements*", "setup.py")
        return name in project.tests.setup or bool(project.grep(re.escape(name), *manifests))
    prefix = _prefix(project)
    settings = prefix / "pyvenv.cfg"
    is_isolated = settings.is_file() and b"include-system-site-packages = true" not in settings.read_bytes()
    # A shim or a system's Python has packages in places that only it knows, but their programs are on PATH.
    if not is_isolated and shutil.which(name, path=project.path):
        return True
    installed = (each.name.partition("-")[0] for each in prefix.glob(f"{SITES}/*-info"))
    return _normal(name) in map(_normal, installed)


def has_headers(project: Project) -> bool:
    """Return whether C can be compiled against this Python, which Debian leaves to a separate package."""
    return any((_prefix(project) / "bin/python3").resolve().parent.parent.glob("include/py*/Python.h"))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _prefix(project: Project) -> Path:
    if folder := _environment(project):
        return project.root / folder
    found = shutil.which("python", path=project.path) or shutil.which("python3", path=project.path)
    return Path(found or "/usr/bin/python3").parent.parent


def _environment(project: Project) -> str | None:
    repo = project.repo
    # The environment that tests.setup builds comes first on PATH, and the user's own is not shared.
    for folder in () if project.tests.setup else (up + name for up in project.folders_up for name in (".venv", "venv")):
        place = posixpath.normpath(posixpath.join(project.tests.folder, folder))
        # A virtual environment may ignore itself, through a .gitignore of its own.
        if (repo.root / place / "bin/python").exists() and any(map(repo.is_ignored, (place, f"{place}/bin"))):
            return folder
    return None
