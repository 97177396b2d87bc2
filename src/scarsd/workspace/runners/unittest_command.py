"""Deciding whether a Python project is tested with unittest or Django and not with pytest, and by what command."""

import posixpath
import re
import shlex

from scarsd.workspace.runners import interpreter, pytest_settings, python
from scarsd.workspace.runners.base import Project, is_data

_MODULE = re.compile(r"test\w*\.py|\w+_test\.py")
_PYTEST_STYLE = r"^((async )?def test_|class Test\w*(\((object)?\))?:|(import|from) pytest\b)"
_DJANGO_SETTINGS = re.compile(r"(?:--settings[= ]|DJANGO_SETTINGS_MODULE\s*[=:]\s*)['\"]?(\w[\w.]*)")


def is_unittest_module(path: str) -> bool:
    return bool(_MODULE.fullmatch(posixpath.basename(path))) and not is_data(path)


def unittest_modules(project: Project) -> set[str]:
    return {path for path, _ in project.grep(r"^\s*(async )?def (test|runTest)", "*.py") if is_unittest_module(path)}


def discovered_from(module: str, project: Project) -> str:
    """Return the highest folder from which discovery finds a module, given that it goes into packages only."""
    folder = posixpath.dirname(module)
    while folder and f"{folder}/__init__.py" in project.files:
        folder = posixpath.dirname(folder)
    return folder


def detect_unittest(project: Project) -> str | None:
    """Return a command, unless pytest suits the project better and the settings leave the choice open."""
    modules = unittest_modules(project)
    is_chosen = project.tests.runner == "unittest"
    if not (modules or "manage.py" in project.files) or (not is_chosen and _is_set_up_for_pytest(project)):
        return None
    arguments = _django(project, modules)
    if not arguments and (is_chosen or _prefers_unittest(project, modules)):
        arguments = _discovery(project, modules)
    return arguments and f"{interpreter.command(project)} {arguments}"


def _is_set_up_for_pytest(project: Project) -> bool:
    return pytest_settings.root_options(project) is not None or bool(project.folders_with("conftest.py"))


def _prefers_unittest(project: Project, modules: set[str]) -> bool:
    """Pytest runs unittest's tests too, so it is passed over only if it is missing or the project says so."""
    is_plain = modules.isdisjoint(path for path, _ in project.grep(_PYTEST_STYLE, "*.py"))
    is_declared = bool(python.declared(project, r"-m unittest")) and not python.declared(project, r"\bpytest\b")
    if interpreter.has_package(project, "pytest"):
        return is_plain and is_declared
    return is_plain or is_declared


def _discovery(project: Project, modules: set[str]) -> str | None:
    """Return arguments that reach every module, if one start will do."""
    starts = {discovered_from(module, project) for module in modules}
    if len(starts) != 1:
        return None
    options = f" -s {shlex.quote(start)}" if (start := starts.pop()) else ""
    options += _pattern(modules)
    return f"-m unittest discover{options}" if options else "-m unittest"


def _pattern(modules: set[str]) -> str:
    return "" if all(posixpath.basename(path).startswith("test") for path in modules) else " -p '*test*.py'"


def _django(project: Project, modules: set[str]) -> str | None:
    if python.declared(project, r"\bpytest\b"):
        return None
    for script in python.runner_scripts(project):
        if "django" in (text := project.text(script)) and "pytest" not in text:
            return shlex.quote(script)
    declared = "\n".join(
        line for _, line in python.declared(project, r"(manage\.py|django(-admin)?) test\b|DJANGO_SET")
    )
    settings = _DJANGO_SETTINGS.search(declared)
    options = (f" --settings={settings[1]}" if settings else "") + _pattern(modules)
    for folder in project.folders_with("manage.py"):
        script = posixpath.join(folder, "manage.py")
        # One that lies apart from the tests belongs to an example site.
        if "django" in project.text(script) and (not folder or all(path.startswith(f"{folder}/") for path in modules)):
            return shlex.join(filter(None, (script, "test", folder))) + options
    return f"-m django test{options}" if settings and re.search(r"django(?:-admin)? test\b", declared) else None
