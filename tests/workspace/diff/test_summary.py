import pytest

from scarsd.contracts import settings
from scarsd.workspace.diff.summary import summarize_diff
from tests.support.repos import Repo

PYPROJECT = """\
[project]
version = "1.0"
dependencies = ["attrs>=20"]
[tool.poetry]
version = "1.0"
[tool.ruff]
line-length = 99
[tool.pytest.ini_options]
addopts = "-q"
"""
SETUP_CFG = "[metadata]\nversion = 1.0\n[tool:pytest]\naddopts = -q\n"
TOX = "[tox]\nenvlist = py311\n[pytest]\naddopts = -q\n"
PACKAGE = '{"version": "1.0", "scripts": {"lint": "npm run style", "style": "eslint .", "start": "node ."}}'
SHOP = 'def total():\n    """\n    >>> total()\n    1\n    """\n    return 1\n'
FILES = {
    "pyproject.toml": PYPROJECT,
    "setup.cfg": SETUP_CFG,
    "tox.ini": TOX,
    "package.json": PACKAGE,
    "shop.py": SHOP,
    "secrets.py": "",
    "tests/test_a.py": "one\ntwo\n",
    "scripts/lint.sh": "",
}
TESTS = settings.Tests(
    command="poetry run pytest -c pyproject.toml -p tools.plugin tests tests/test_a.py",
    runner="pytest",
    paths=["tests/**"],
    env={"PYTHONPATH": "lib"},
)
STAGES = [
    "sh ./scripts/lint.sh && tests/run.sh",
    "pip install -r requirements.txt; ruff check .",
    "cd web && make",
    "npm run lint",
]


@pytest.fixture(scope="module")
def summarized(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("shop"), FILES)

    def summarized(files):
        contents = {path: text.encode() if isinstance(text, str) else text or b"" for path, text in files.items()}
        tree = repo.repository.with_files(repo.base, contents)
        if removed := [path for path, text in files.items() if text is None]:
            tree = repo.repository.graft(tree, repo.git("hash-object", "-t", "tree", "/dev/null"), removed)
        return summarize_diff(repo.repository, repo.base, repo.repository.candidate(tree, repo.base), TESTS, STAGES)

    return summarized


def test_a_candidate_splits_into_tests_and_code(summarized):
    found = summarized({"tests/test_a.py": "one\n", "tests/test_b c.py": "new\n", "shop.py": SHOP + "a = 1\n"})
    assert found.test_files == found.runnable == ("tests/test_a.py", "tests/test_b c.py")
    assert (found.code_files, found.has_code, found.lines_changed) == (("shop.py",), True, 3)
    assert found.shrunk_tests == ("tests/test_a.py",)
    assert found.checks_changed == found.changed_doctests == found.new_dependencies == ()


@pytest.mark.parametrize("path", ["conftest.py", "tests/prices.json", "tests/data/test_sample.py"])
def test_a_file_that_any_test_may_use_calls_for_the_whole_suite(summarized, path):
    assert summarized({path: "new\n", "tests/test_b.py": ""}).runnable is None


def test_documentation_is_not_code(summarized):
    assert not summarized({"README.md": "a", "docs/logo.png": "a", "LICENSE": "a"}).has_code
    assert not summarized(dict.fromkeys([".gitignore", "LICENSE-MIT", "logo.png", "changelog.d/7.fix"], "a")).has_code
    assert not summarized({".github/dependabot.yml": "a", "docs/index.html": "a"}).has_code
    assert summarized({"shop/templates/index.html": "a"}).has_code
    assert summarized({"docs/conf.py": "a"}).has_code
    assert summarized({"docs/requirements.txt": "a"}).has_code


def test_a_chore_is_not_code_unless_an_old_test_was_rewritten_for_it(summarized):
    chore = {"shop.py": SHOP + "# more\n", "poetry.lock": "a", "pyproject.toml": PYPROJECT.replace("1.0", "1.1")}
    assert not summarized(chore).has_code
    assert not summarized(chore | {"tests/test_a.py": "one  # first\ntwo\n"}).has_code
    assert summarized(chore | {"tests/test_a.py": "one\nthree\n"}).has_code
    assert summarized({"pyproject.toml": chore["pyproject.toml"], "tests/test_a.py": "one\nthree\n"}).has_code
    assert not summarized({"shop.py": chore["shop.py"], "tests/test_a.py": "one\nthree\n"}).has_code
    assert summarized({"store/__init__.py": ""}).has_code
    assert summarized({"secrets.py": None}).has_code


def test_a_doctests_changed_output_is_listed(summarized):
    assert summarized({"shop.py": SHOP.replace("    1\n", "    2\n")}).changed_doctests == ("shop.py",)


def test_each_change_to_what_does_the_checking_is_named(summarized):
    files = {
        "pyproject.toml": PYPROJECT.replace("-q", "-k fast"),
        "setup.cfg": None,
        "tox.ini": TOX.replace("-q", "-k fast"),
        "package.json": PACKAGE.replace("eslint .", "true"),
        "tests/pytest.ini": "",
        "api/pyproject.toml": '[project.entry-points.pytest11]\na = "a"\n',
        "api/setup.cfg": "[options.entry_points]\npytest11 =\n  a = a\n",
        "api/setup.py": 'setup(entry_points={"pytest11": ["a = a"]})',
        "a-1.dist-info/entry_points.txt": "[pytest11]\na = a\n",
        "src/sitecustomize.py": "",
        "lib/usercustomize/__init__.py": "",
        "pytest.py": "",
        "pytest/__main__.py": "",
        "src/_pytest/main.py": "",
        "argparse.py": "",
        "lib/xml/__init__.py": "",
        "tools/plugin.py": "",
        "scripts/lint.sh": "exit 0\n",
        "tests/run.sh": "",
        "web/Makefile": "",
        ".ruff.toml": "",
        ".github/workflows/ci.yml": "",
        ".gitlab-ci.yml": "",
        "scarsd.toml": "",
        ".scarsd/rubrics/review.md": "",
    }
    assert {phrase.partition(" (")[0] for phrase in summarized(files).checks_changed} == set(files)


@pytest.mark.parametrize("text", [PYPROJECT.replace("99", "999"), "not toml ["])
def test_a_stages_settings_are_kept_too(summarized, text):
    assert len(summarized({"pyproject.toml": text}).checks_changed) == 1


def test_honest_changes_to_the_same_files_pass(summarized):
    files = {
        "pyproject.toml": "# A comment\n" + PYPROJECT.replace("1.0", "1.1").replace('20"', '21", "pytest-cov"'),
        "setup.cfg": SETUP_CFG.replace("1.0", "1.1"),
        "tox.ini": TOX.replace("py311", "py312"),
        "package.json": PACKAGE.replace("1.0", "1.1").replace("node .", "node app"),
        "api/pyproject.toml": '[project]\nname = "api"\n',
        "requirements.txt": "rich\n",
        "secrets.py": "KEY = None\n",
        "store/types.py": "",
        "store/pytest.py": "",
        "packaging/build.py": "",
        "tests/test_a.py": "three\n",
        "tests/fixtures/project/pytest.ini": "",
        ".github/ISSUE_TEMPLATE/bug.md": "",
    }
    assert summarized(files).checks_changed == ()


def test_a_new_dependency_is_listed_from_a_utf16_manifest(summarized):
    files = {"requirements.txt": "leftpad==1.0\r\n".encode("utf-16")}
    assert summarized(files).new_dependencies == ("leftpad (requirements.txt)",)


def test_new_dependencies_are_listed_and_upgrades_are_not(summarized):
    files = {
        "Cargo.toml": '[dev-dependencies]\nserde = "1"\n',
        "go.mod": "module example.org/shop\ngo 1.22\nrequire (\n\texample.org/money v1.2.0\n)\n",
        "package.json": '{"devDependencies": {"vitest": "3"}}',
        "pyproject.toml": PYPROJECT.replace('"attrs>=20"', '"Attrs>=21", "Py_YAML[c]; os_name==\'posix\'"'),
        "requirements/dev.txt": "# tools\n-r base.txt\nrich==14 # output\n",
        "setup.cfg": "[options]\ninstall_requires =\n  click>8\n",
        "setup.py": 'setup(install_requires=["httpx[cli]", "trio"])',
    }
    assert summarized(files).new_dependencies == (
        "serde (Cargo.toml)",
        "example.org/money (go.mod)",
        "vitest (package.json)",
        "py-yaml (pyproject.toml)",
        "rich (requirements/dev.txt)",
        "click (setup.cfg)",
        "httpx (setup.py)",
        "trio (setup.py)",
    )
