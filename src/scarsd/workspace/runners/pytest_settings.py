"""Where a project configures pytest, and which of the project's modules run as a part of pytest or in its place."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterator

from scarsd.workspace.runners.base import Project, is_data
from scarsd.workspace.runners.command_line import values
from scarsd.workspace.runners.manifests import ini_sections, toml_table, within

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SETTINGS_FILES = (*OWN_FILES, "pyproject.toml", "tox.ini", "setup.cfg")
PLUGIN_FILES = ("setup.py", "entry_points.txt")

_RUNNER = frozenset({"pytest", "_pytest", "pluggy"})
_IMPORTED = frozenset({"py", "iniconfig", "packaging", "pygments", "exceptiongroup", "tomli", "xdist", "execnet"})
_MODULE = re.compile(r"(?:(?P<folder>.*?)/)??(?P<name>\w+)(?:/__init__)?(?:\.py[cw]?|(?:\.[\w-]+)?\.so)")
# These decide whether a test's body runs, or what is reported of it. Fixtures and collection are the tests' business.
_DECIDING_HOOK = re.compile(
    r"pytest_(?:runtest_(?:makereport|logreport|call|protocol)|runtestloop|pyfunc_call|report_teststatus"
    r"|sessionfinish|cmdline_main)"
)
_PLUGIN_LIST = re.compile(r"(?m)^\s*pytest_plugins\b[^=\n]*=\s*(\[[^\]]*|\([^)]*|.*)")
_DOTTED = r"[A-Za-z_][\w.]*"


def options(path: str, text: str) -> dict[str, object] | None:
    """Return the options that pytest reads from a file, or None if it passes the file over."""
    name = posixpath.basename(path)
    if name == "pyproject.toml":
        table = within(toml_table(text), "tool", "pytest")
        return table | within(table, "ini_options") if table else None
    if name.endswith(".toml"):
        return within(toml_table(text), "pytest")
    section = ini_sections(text).get("tool:pytest" if name == "setup.cfg" else "pytest")
    return dict(section or {}) if section is not None or name in OWN_FILES else None


def root_options(project: Project) -> dict[str, object] | None:
    found = (options(name, project.text(name)) for name in SETTINGS_FILES if name in project.files)
    return next((options for options in found if options is not None), None)


def plugins(path: str, text: str) -> object:
    """Return the `pytest11` entry points that a file declares. Pytest loads them unasked."""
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


def options_in_force(project: Project) -> str:
    """Return the options from the command, the environment and each `addopts`."""
    found = [project.tests.command or "", project.tests.env.get("PYTEST_ADDOPTS", "")]
    for path in _named(project, SETTINGS_FILES):
        addopts = (options(path, project.text(path)) or {}).get("addopts") or ""
        found += map(str, addopts) if isinstance(addopts, list) else [str(addopts)]
    return " ".join(found)


def plugin_files(project: Project) -> set[str]:
    """Return the modules named by `-p`, `PYTEST_PLUGINS`, a `pytest11` entry point or a `pytest_plugins` list."""
    modules = values(r"\s-p\s*(?!no:)", options_in_force(project))
    modules.update(re.findall(_DOTTED, project.tests.env.get("PYTEST_PLUGINS", "")))
    for path in _named(project, ("pyproject.toml", "setup.cfg", *PLUGIN_FILES)):
        # However they are written, each entry point has its module after an `=` or a key's colon.
        declared = str(plugins(path, project.text(path)) or "")
        modules.update(re.findall(rf"""(?:=|':)\s*['"]?({_DOTTED})""", declared))
    for path in {path for path, _ in project.grep(r"^\s*pytest_plugins", "*.py") if not is_data(path)}:
        for listing in _PLUGIN_LIST.findall(project.text(path)):
            modules.update(re.findall(rf"""['",]\s*({_DOTTED})(?=['",])""", listing))
    stems = [f"/{module.replace('.', '/')}" for module in modules]
    endings = tuple(stem + ending for stem in stems for ending in (".py", "/__init__.py"))
    found = ((path, ending) for path in project.files if f"/{path}".endswith(endings) for ending in endings)
    # Below a package, a file of the same name is another module.
    return {
        path
        for path, ending in found
        if f"/{path}".endswith(ending) and f"{f'/{path}'.removesuffix(ending)}/__init__.py"[1:] not in project.files
    }


def deciding_hooks(text: str) -> list[str]:
    """Return the hooks in a module that can turn a failure into a pass, in a form that ignores comments and layout."""
    if not _DECIDING_HOOK.search(text):
        return []
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return [text]
    return [ast.dump(node) for node in nodes if any(map(_DECIDING_HOOK.fullmatch, _defined_by(node)))]


def _defined_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef():
            yield node.name
            keywords = (each for call in node.decorator_list if isinstance(call, ast.Call) for each in call.keywords)
            yield from (str(each.value.value) for each in keywords if isinstance(each.value, ast.Constant))
        case ast.Assign():
            yield from (target.id for target in node.targets if isinstance(target, ast.Name))
        case ast.alias():
            yield node.asname or node.name


def _named(project: Project, names: tuple[str, ...]) -> list[str]:
    return [
        path
        for path in project.files
        if path.endswith(names) and posixpath.basename(path) in names and not is_data(path)
    ]
