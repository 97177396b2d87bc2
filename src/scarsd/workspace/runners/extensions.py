"""A Python project's compiled extensions. A clean checkout has none, so they are built before its tests."""

import re
import shutil

from scarsd.contracts.suite import NotRun
from scarsd.contracts.text import listed
from scarsd.workspace.runners import interpreter
from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.manifests import build_requirements

_BUILD = "setup.py -q build_ext --inplace"
_BUILD_FIRST = re.compile(rf"(?m)^((?:\S+ ){{1,2}}{_BUILD}) && ")
_BUILDS = re.compile(r"\bbuild_ext\b|\bmaturin develop\b|\bpip install\b.* \.(?:\[|\s|$)|\b(?:meson|cmake|spin)\b")
_IN_SETUP_PY = re.compile(r"\b(?:ext_modules|cffi_modules)\b")
_ELSEWHERE = r"ext[-_]modules|cffi_modules|rust_extensions|setuptools-rust|maturin|mesonpy|scikit.build"
_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_COMPILER_ERROR = r"^[^/ ][^ ]*:[0-9]+:[0-9]+: (fatal )?error"


def after_build(command: str, project: Project) -> str:
    """Put the build before a command, if the project has one that can work here."""
    if not (_sources(project) and _IN_SETUP_PY.search(project.text("setup.py"))):
        return command
    needed = {"setuptools", *build_requirements(project.text("pyproject.toml"))} - {"wheel"}
    has_tools = shutil.which("cc", path=project.path) and interpreter.has_headers(project)
    if not (has_tools and all(interpreter.has_package(project, name) for name in needed)):
        return command
    return f"{interpreter.command(project)} {_BUILD} && {command}"


def without_build(command: str) -> str:
    return _BUILD_FIRST.sub("", command)


def strictly(command: str) -> str:
    """Stop at a compiler's error. Many a `setup.py` goes on without the extension, and the tests would then pass."""
    check = f"""! grep -Eq '{_COMPILER_ERROR}' <<<"$built" || {{ echo "$built"; exit 1; }}"""
    return _BUILD_FIRST.sub(lambda build: f"built=$({build[1]} 2>&1) && {check}\n", command)


def not_built(project: Project) -> list[NotRun]:
    sources = _sources(project)
    if not sources or _BUILDS.search(project.tests.command or ""):
        return []
    if not project.grep(_ELSEWHERE, "setup.py", "pyproject.toml"):
        return []
    why = "tests.command does not compile it"
    if _IN_SETUP_PY.search(project.text("setup.py")):
        why += f" (`python {_BUILD}` needs a C compiler, Python's headers, setuptools and build-system.requires)"
    return [NotRun(what=f"the code in {listed(sources)}", why=why)]


def _sources(project: Project) -> list[str]:
    return sorted(path for path in project.files if path.endswith(_SOURCES) and not is_data(path))
