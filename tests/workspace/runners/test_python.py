"""Which command a Python project gets, and what is said to be left out of it."""

import json
from dataclasses import replace

import pytest

from scarsd.contracts import settings
from scarsd.workspace.runners import resolve_tests, runner_named
from scarsd.workspace.runners.base import Project
from tests.support.repos import PATH, Repo, write_files

CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_it(self): pass\n"
FUNCTION = "def test_it(): pass\n"
PACKAGE = {"tests/__init__.py": "", "tests/test_a.py": CASE}
DJANGO = "import django\n"
PYTEST = "-m pytest --junitxml={junit}"
EXTENSION = {"setup.py": "setup(ext_modules=[])\n", "quick.c": ""}


def resolve(tmp_path, files, installed=(), **written):
    repo = Repo(tmp_path, files | {".gitignore": ".venv/\n"})
    packages = {f".venv/lib/python3.12/site-packages/{name}-1.dist-info/METADATA": "" for name in installed}
    repo.write({".venv/bin/python": "", ".venv/pyvenv.cfg": "", **packages})
    tests = resolve_tests(repo.repository, repo.base, settings.Tests(**written), PATH)
    assert resolve_tests(repo.repository, repo.base, tests, PATH) == tests
    return Project.of(repo.repository, repo.base, tests)


@pytest.mark.parametrize(
    ("files", "installed", "arguments"),
    [
        (PACKAGE, (), "-m unittest"),
        (PACKAGE, ("pytest",), PYTEST),
        (PACKAGE | {"tox.ini": "commands = python -m unittest\n"}, ("pytest",), "-m unittest"),
        (PACKAGE | {"tests/test_b.py": FUNCTION}, (), PYTEST),
        (PACKAGE | {"more/test_b.py": CASE}, (), PYTEST),
        ({"test/a_test.py": CASE}, (), "-m unittest discover -s test -p '*test*.py'"),
        (PACKAGE | {"manage.py": DJANGO}, ("pytest",), "manage.py test"),
        (PACKAGE | {"manage.py": DJANGO, "pytest.ini": ""}, ("pytest",), PYTEST),
        (PACKAGE | {"example/manage.py": DJANGO, "runtests.py": DJANGO}, (), "runtests.py"),
        ({"site/manage.py": DJANGO, "site/app/tests.py": CASE}, (), "site/manage.py test site"),
        (PACKAGE | {"tox.ini": "django-admin test --settings tests.db\n"}, (), "-m django test --settings=tests.db"),
        (PACKAGE | {"runtests.py": "os.environ['A'] = '1'\npytest.main()\n"}, ("pytest",), "runtests.py"),
    ],
)
def test_the_projects_own_way_to_test_is_found(tmp_path, files, installed, arguments):
    assert resolve(tmp_path, files, installed).tests.command == f".venv/bin/python {arguments}"


@pytest.mark.parametrize(
    ("files", "command", "left_out"),
    [
        ({"tox.ini": "commands = pytest --doctest-modules\n"}, "pytest", ["the doctests that tox.ini runs"]),
        ({"tox.ini": "commands = pytest --doctest-modules\n"}, "pytest --doctest-modules", []),
        ({"tox.ini": "[pytest]\naddopts = --doctest-modules\n# python -m doctest\n"}, "pytest", []),
        (
            {"tests/test_b.py": "def load_tests(*_): ..."},
            "pytest",
            ["the tests that load_tests adds in tests/test_b.py"],
        ),
        ({"tests/test_b.py": FUNCTION}, "python -m unittest", ["the test functions in tests/test_b.py"]),
        ({"tests/more/test_b.py": CASE}, "python -m unittest", ["tests/more/test_b.py"]),
        (EXTENSION, None, ["the code in quick.c"]),
        (EXTENSION, "python setup.py build_ext -i && pytest", []),
        ({"pyproject.toml": "[tool.maturin]\n", "src/lib.rs": ""}, "pytest", ["the code in src/lib.rs"]),
        ({"examples/embed.c": ""}, "pytest", []),
    ],
)
def test_what_the_command_leaves_out_is_named(tmp_path, files, command, left_out):
    project = resolve(tmp_path, PACKAGE | files, command=command)
    assert [each.what for each in runner_named(project.tests.runner).not_run(project)] == left_out


@pytest.mark.parametrize(("top", "folder"), [("", "src"), ("", "lib"), ("libs/fees/", "libs/fees")])
def test_an_installed_copy_does_not_stand_in_for_the_source(tmp_path, top, folder):
    site = tmp_path / ".venv/lib/python3.12/site-packages"
    origin = json.dumps({"url": (tmp_path / top).as_uri(), "dir_info": {}})
    write_files(site, {"fees/__init__.py": "", "fees-1.dist-info/direct_url.json": origin})
    project = resolve(tmp_path, PACKAGE | {f"{top}pyproject.toml": "", f"{folder}/fees/__init__.py": ""})
    own = replace(project, tests=project.tests.model_copy(update={"command": "python -m unittest"}))

    assert project.tests.command == f"PYTHONPATH={folder} .venv/bin/python -m unittest"
    assert not runner_named("unittest").not_run(project)
    assert [each.what for each in runner_named("unittest").not_run(own)] == [f"the code in {folder}/"]
