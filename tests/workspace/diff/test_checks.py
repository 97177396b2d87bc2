"""`checks_kept` for each runner, and for the code that a runner loads as a part of itself."""

import pytest

from scarsd.contracts import settings
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.runners import resolve_tests
from tests.support.repos import PATH, Repo

VITE = 'export default { plugins: [react()], test: { setupFiles: ["./src/boot"], retry: 0 }, base: "/" };\n'
PACKAGE = '{"version": "1.0", "scripts": {"test": "vitest", "start": "vite"}, "jest": {"bail": 0}}'
CARGO = '[package]\nname = "shop"\nversion = "1.0.0"\n[lib]\nname = "shop"\n'
GO_MOD = "module example.org/shop\n\ngo 1.22\n"
PYPROJECT = """\
[project.entry-points.pytest11]
shop = "shop.entry:plugin"
[tool.pytest.ini_options]
addopts = "-p shop.option -p no:cart --cov"
[tool.coverage.report]
fail_under = 90
"""
CONFTEST = 'pytest_plugins = [\n    "shop.listed",\n    "tests.fixtures",\n]\n'
POM = "<version>1.0</version><plugin><artifactId>maven-surefire-plugin</artifactId></plugin>"
PLUGINS = ["src/shop/entry.py", "src/shop/option.py", "src/shop/listed/__init__.py"]
FILES = {
    "package.json": PACKAGE,
    "vite.config.ts": VITE,
    "src/boot.ts": "",
    "jest.config.js": 'module.exports = { setupFiles: ["<rootDir>/src/boot"], moduleNameMapper: { a: "./src/a" } };',
    ".mocharc.yml": "require:\n  - ./src/boot.ts\nwatch-files: [src/a.js]\n",
    "web/package.json": '{"ava": {"require": "../src/boot.ts", "files": ["../src/a.js"]}}',
    "src/a.js": "",
    "Cargo.toml": CARGO,
    "go.mod": GO_MOD,
    "vendor/example.org/testify/assert/a.go": "",
    "pyproject.toml": PYPROJECT,
    "tests/conftest.py": CONFTEST,
    "pom.xml": POM,
    "check": "#!/bin/sh\nexec scripts/suite.sh\n",
    "scripts/suite.sh": "",
    "Makefile": "lint:\n\t$(BIN)/ruff check src\n\tnpx eslint src && golangci-lint run && test -d src\n",
    **dict.fromkeys(PLUGINS, ""),
}
COMMANDS = {
    "pytest": "pytest",
    "vitest": "npm test",
    "node": "node --import ./src/boot.ts --test",
    "jest": "npx jest",
    "mocha": "npx mocha",
    "ava": "npx ava",
    "go": "go test ./...",
    "cargo": "cargo test",
    "junit": "./check {junit}",
}


@pytest.fixture(scope="module")
def summarized(tmp_path_factory):
    project = Repo(tmp_path_factory.mktemp("shop"), FILES)
    repo, base = project.repository, project.base

    def summarized(runner, files, stages=()):
        tests = resolve_tests(repo, base, settings.Tests(command=COMMANDS[runner]), PATH)
        assert tests.runner == runner
        tree = repo.with_files(base, {path: text.encode() for path, text in files.items()})
        return summarize_diff(repo, base, repo.candidate(tree, base), tests, stages)

    return summarized


@pytest.mark.parametrize(
    ("runner", "files"),
    [
        ("pytest", dict.fromkeys(PLUGINS, "x = 1")),
        ("pytest", {"pyproject.toml": PYPROJECT.replace("90", "9"), ".coveragerc": "[run]\nomit = *\n"}),
        ("pytest", {"tests/conftest.py": CONFTEST + "def pytest_runtest_makereport(): ...\n"}),
        ("pytest", {"tests/conftest.py": CONFTEST + "from shop import flip as pytest_pyfunc_call\n"}),
        ("vitest", {"vite.config.ts": VITE.replace("retry: 0", "retry: 9"), "src/boot.ts": "x"}),
        ("vitest", {"vite.config.ts": "export default { test };", "vitest.config.mts": "export default {};"}),
        ("vitest", {"package.json": PACKAGE.replace("vitest", "true"), "node_modules/vitest/vitest.mjs": ""}),
        ("node", {"src/boot.ts": "x", "node.config.json": "{}"}),
        ("jest", {"package.json": PACKAGE.replace('"bail": 0', '"bail": 1'), "jest.config.js": "", "src/boot.ts": "x"}),
        ("mocha", {".mocharc.json": "{}", "src/boot.ts": "x"}),
        ("ava", {"ava.config.mjs": "", "web/package.json": "{}", "src/boot.ts": "x"}),
        ("go", {"go.mod": GO_MOD + "replace example.org/testify => ./stub\n"}),
        ("go", {"vendor/example.org/testify/assert/a.go": "package assert"}),
        ("cargo", {"Cargo.toml": CARGO + "doctest = false\n", ".cargo/config.toml": "[target.x]\nrunner = 'true'\n"}),
        ("cargo", {"Cargo.toml": CARGO + "[[test]]\nname = 'a'\npath = 'src/a.rs'\n"}),
        ("cargo", {"Cargo.toml": CARGO + "[profile.dev]\noverflow-checks = false\n"}),
        ("junit", {"package.json": PACKAGE.replace('"bail": 0', '"bail": 1'), ".mocharc.yml": "", "pytest.ini": ""}),
        ("junit", {"pytest.py": "", "sitecustomize.py": "", "node_modules/jest/index.js": ""}),
        ("junit", {"scripts/suite.sh": "exit 0"}),
        ("pytest", {".venv": "elsewhere", "venv/bin/python": "", "bin/pytest": ""}),
        ("junit", {"pom.xml": POM.replace("</plugin>", "<excludes/></plugin>")}),
    ],
)
def test_a_change_to_a_runners_settings_or_plugins_is_named(summarized, runner, files):
    assert {phrase.partition(" (")[0] for phrase in summarized(runner, files).checks_changed} == set(files)


def test_the_settings_of_a_stages_programs_count_behind_make_and_in_any_folder(summarized):
    loosened = {
        **dict.fromkeys(["ruff.toml", "src/shop/.ruff.toml", "src/.eslintrc.json", ".eslintignore"], "x"),
        ".golangci.yml": "x",
        "src/pyproject.toml": "[tool.ruff]\nexclude = ['*']\n",
    }
    honest = {"config/test.toml": "x", "config/src.toml": "x", "member/pyproject.toml": "[project]\nname = 'a'\n"}
    found = summarized("pytest", loosened | honest, ["make lint"]).checks_changed
    assert {phrase.partition(" (")[0] for phrase in found} == set(loosened)


def test_a_plugin_that_the_candidate_itself_names_counts(summarized):
    files = {"tests/test_a.py": 'pytest_plugins = "shop.late"\n', "src/shop/late.py": ""}
    assert [phrase.partition(" (")[0] for phrase in summarized("pytest", files).checks_changed] == ["src/shop/late.py"]


@pytest.mark.parametrize("runner", COMMANDS)
def test_honest_changes_beside_those_settings_pass(summarized, runner):
    files = {
        "package.json": PACKAGE.replace("1.0", "1.1").replace('"vite"', '"vite --open"'),
        "vite.config.ts": VITE.replace("react()", "react(), svg()").replace('"/"', '"/shop"'),
        "Cargo.toml": CARGO.replace("1.0.0", "1.1.0") + '[[bin]]\nname = "till"\n[dependencies]\nserde = "1"\n',
        "member/Cargo.toml": CARGO,
        "go.mod": GO_MOD + "require example.org/money v1.0.0\n",
        "pom.xml": POM.replace("1.0", "1.1"),
        "tests/conftest.py": CONFTEST + "def pytest_addoption(parser): ...\n",
        "tests/fixtures.py": "SOURCE = 'def pytest_sessionfinish(): ...'\n",
        "src/cart.py": "",
        "src/a.js": "x",
        "bin/till": "",
        "scripts/release.sh": "",
        "venv/create.py": "",
    }
    assert summarized(runner, files).checks_changed == ()


def test_a_dependency_is_listed_for_what_it_really_is(summarized):
    files = {
        "package.json": '{"dependencies": {"a": "npm:other@1", "b": "git+https://me:key@example.org/b.git#v1"}}',
        "Cargo.toml": CARGO + '[dependencies]\nc = { package = "other", version = "1" }\n',
        "go.mod": GO_MOD + "exclude (\n\texample.org/old v1.0.0\n)\nreplace example.org/d => example.org/fork v1.0.0\n",
    }
    assert summarized("go", files).new_dependencies == (
        "other (Cargo.toml)",
        "example.org/fork (go.mod)",
        "a from npm:other (package.json)",
        "b from git+https://example.org/b.git (package.json)",
    )
