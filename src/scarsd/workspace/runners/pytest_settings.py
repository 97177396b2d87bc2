"""Where a project configures pytest, and which of its modules Python would load in pytest's place."""

import posixpath
import re
import sys
from collections.abc import Collection

from scarsd.workspace.runners.manifests import ini_sections, toml_table, within

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SETTINGS_FILES = (*OWN_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
PLUGIN_FILES = ("setup.py", "entry_points.txt")

_RUNNER = frozenset({"pytest", "_pytest", "pluggy"})
_IMPORTED = frozenset({"py", "iniconfig", "packaging", "pygments", "exceptiongroup", "tomli", "xdist", "execnet"})
_MODULE = re.compile(r"(?:(?P<folder>.*?)/)??(?P<name>\w+)(?:/__init__)?(?:\.py[cw]?|(?:\.[\w-]+)?\.so)")


def options(path: str, text: str) -> dict[str, object] | None:
    """The options that pytest reads from a file, or None if it passes the file over."""
    name = posixpath.basename(path)
    if name == "pyproject.toml":
        table = within(toml_table(text), "tool", "pytest")
        return table | within(table, "ini_options") if table else None
    if name.endswith(".toml"):
        return within(toml_table(text), "pytest")
    section = ini_sections(text).get("tool:pytest" if name == "setup.cfg" else "pytest")
    return dict(section or {}) if section is not None or name in OWN_FILES else None


def plugins(path: str, text: str) -> object:
    """The `pytest11` entry points that a file declares. Pytest loads them unasked."""
    match posixpath.basename(path):
        case "pyproject.toml":
            table = toml_table(text)
            owners = (within(table, "project", "entry-points"), within(table, "tool", "poetry", "plugins"))
            return [owner["pytest11"] for owner in owners if "pytest11" in owner]
        case "setup.cfg":
            return ini_sections(text).get("options.entry_points", {}).get("pytest11")
        case "entry_points.txt":
            return ini_sections(text).get("pytest11")
        case "setup.py":
            return re.findall(r"pytest11\]?[^\]})]*", text)
    return None


def shadows(path: str, added: bool, folders: Collection[str]) -> bool:
    module = _MODULE.fullmatch(path)
    if module and module["name"] in ("sitecustomize", "usercustomize"):
        return True
    # `python -m` puts the working folder first on the import path, and PYTHONPATH comes before the standard library.
    on_path = {"", *folders}
    for folder in on_path | {"src"}:
        inside = path.removeprefix(f"{folder}/") if folder else path
        if inside.partition("/")[0] in _RUNNER and inside.endswith(".py"):
            return True
    if module is None or (module["folder"] or "") not in on_path | {"src"}:
        return False
    if module["name"] in _RUNNER:
        return True
    is_standard = module["name"] in sys.stdlib_module_names and (module["folder"] or "") in on_path
    return added and (is_standard or module["name"] in _IMPORTED)
