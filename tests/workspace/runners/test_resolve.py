import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.workspace.diff.split import is_snapshot, is_test_file
from scarsd.workspace.runners import resolve_tests
from tests.support.repos import PATH, Repo

FILES = {"shop.py": "", "tests/test_a.py": "", "tests/unit/test_b.py": "", "Makefile": "test:\n\tpytest\n"}
REPORT = "--junitxml={junit}"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("shop"), FILES)


def resolve(repo, **written):
    return resolve_tests(repo.repository, repo.base, settings.Tests(**written), PATH)


def test_pytest_is_detected_and_resolving_again_changes_nothing(shop):
    tests = resolve(shop)
    assert (tests.runner, tests.command) == ("pytest", f"python -m pytest {REPORT}")
    assert tests.select == f"{tests.command} {{files}}"
    assert resolve(shop, **tests.model_dump()) == tests


@pytest.mark.parametrize(
    ("ignore", "python"),
    [({".gitignore": ".venv/"}, ".venv/bin/python"), ({".venv/.gitignore": "*"}, ".venv/bin/python"), ({}, "python")],
)
def test_a_git_ignored_virtual_environment_is_preferred(tmp_path, ignore, python):
    repo = Repo(tmp_path, FILES)
    repo.write({".venv/bin/python": "", **ignore})
    assert resolve(repo).command.split()[0] == python


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("make test", "pytest"),
        ("tox -- --junitxml={junit}", "pytest"),
        ("pip install pytest && .venv/bin/pytest", "pytest"),
        ("pnpm exec vitest run --outputFile={junit}", "vitest"),
        ("node --import tsx --test", "node"),
        ("CGO_ENABLED=0 go test ./...", "go"),
        ("go test -v ./... | go-junit-report > {junit}", "junit"),
        ("cargo +stable test", "cargo"),
        ("NODE_ENV=test nyc _mocha test/", "mocha"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "jest"),
        ("eslint --env mocha . && c8 ava", "ava"),
        ("JEST_JUNIT_OUTPUT_FILE={junit} npx jest --reporters=jest-junit", "junit"),
        ("mocha --reporter-option output={junit}", "junit"),
    ],
)
def test_the_runner_is_told_from_the_users_command(shop, command, runner):
    assert resolve(shop, command=command).runner == runner


@pytest.mark.parametrize(
    ("command", "select"),
    [
        ("pytest -q tests --junitxml={junit}", "pytest -q --junitxml={junit} {files}"),
        ("A=1 uv run pytest -k tests ./tests/ 2>&1", "A=1 uv run pytest -k tests --junitxml={junit} {files} 2>&1"),
        ("pytest --junitxml {junit} --runslow", "pytest --junitxml {junit} --runslow {files}"),
        ("pytest --cov tests", ""),
        ("pytest tests/unit", ""),
        ("pytest tests shop.py", ""),
        ("pytest $TESTS", ""),
        ("pytest --ignore=tests/unit", ""),
        ("cd tests && pytest", ""),
        ("make test", ""),
        ("npx vitest -c unit.js --coverage", "npx vitest run {files} -c unit.js --coverage"),
        ("vitest run src", ""),
        ("cd web && vitest run", ""),
        ("jest --env node --ci", "jest --runTestsByPath {files} --env node --ci"),
        ("jest src", ""),
        ("jest --testPathPatterns=unit", ""),
        ("xo && ava -T 1m && tsd", "xo && ava {files} -T 1m && tsd"),
        ("mocha", ""),
        ("go test -tags db ./... -race", "go test -tags db -race {files}"),
        ("go test ./cart/...", ""),
    ],
)
def test_a_selection_is_derived_only_where_it_is_sure_to_work(shop, command, select):
    assert resolve(shop, command=command).select == select


@pytest.mark.parametrize(
    "files",
    [
        {"pytest.ini": "[pytest]\ntestpaths = tests/unit\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = ["--ignore", "tests/unit"]\n'},
        {"tests/conftest.py": 'collect_ignore = ["unit"]\n'},
        {"tests/unit/pytest.ini": ""},
    ],
)
def test_nothing_is_selected_where_a_named_file_would_run_differently(tmp_path, files):
    assert resolve(Repo(tmp_path, FILES | files)).select == ""


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ({"command": "python -m nose2"}, "JUnit XML to {junit}"),
        ({"command": "pytest a && pytest b"}, "one pytest"),
        ({"runner": "nose"}, "Use one of: .*pytest, .*, junit"),
        ({"runner": "junit"}, "Set tests.command"),
        ({"reports": "*.xml"}, "needs tests.command"),
        ({"command": "mvn test", "reports": "../*.xml"}, "outside the repository"),
        ({"command": "go test", "runner": "go", "reports": "*.xml"}, "is for JUnit XML"),
        ({"command": "make test", "runner": "cargo"}, "start `cargo test` itself"),
        ({"command": "vitest a; vitest b", "runner": "vitest"}, "start vitest itself, once"),
        ({"select": "pytest tests"}, "no {files}"),
        ({"paths": ["tests\\"]}, ".gitignore"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_a_remedy(shop, written, remedy):
    with pytest.raises(SetupError, match=remedy):
        resolve(shop, **written)


def test_a_project_without_tests_is_asked_for_a_command(tmp_path):
    with pytest.raises(SetupError, match="No test suite was detected"):
        resolve(Repo(tmp_path))


def test_default_paths_take_in_data_and_snapshots_but_not_a_librarys_test_tools(tmp_path):
    tests = ["tests/data/a.json", "api/test/test_a.py", "api/test/a.csv", "lib/b_test.py", "lib/__snapshots__/b.ambr"]
    code = ["lib/b.py", "lib/testing/asserts.py", "lib/test/client.py", "latest_news.py"]
    is_test = is_test_file(resolve(Repo(tmp_path, dict.fromkeys(tests + code, ""))))
    assert list(filter(is_test, tests + code)) == tests


def test_conftest_is_a_test_file_whatever_the_paths_say():
    tests = settings.Tests(paths=["./tests/**", "!conftest.py"], snapshots=["*.ambr"])
    files = ["conftest.py", "lib/conftest.py", "tests/a.ambr", "lib/tests/a.py"]
    assert list(filter(is_test_file(tests), files)) == files[:3]
    assert list(filter(is_snapshot(tests), files)) == ["tests/a.ambr"]


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"go.mod": "", "a_test.go": "", "b_test.go": "", "tools/test_a.py": ""}, "go test ./..."),
        ({"go.work": "use (\n\t./api\n\t./web\n)\n", "api/go.mod": "", "web/go.mod": ""}, "./api/... ./web/..."),
        ({"server/go.mod": ""}, "cd server && go test ./..."),
        ({"Cargo.toml": "[workspace]", "cart/Cargo.toml": ""}, "cargo test --offline --workspace"),
        ({"package.json": '{"devDependencies": {"vitest": "4"}}'}, "vitest run"),
        ({"package.json": '{"scripts": {"pretest": "tsc", "test": "node --test"}}'}, "npm run pretest && node --test"),
        ({"package.json": '{"devDependencies": {"jest": "30"}}'}, "; jest"),
        ({"package.json": '{"scripts": {"test": "mocha"}, "devDependencies": {"vitest": "4"}}'}, "; mocha"),
        ({"test/a.mjs": 'import test from "node:test";'}, "node --test"),
    ],
)
def test_each_runner_is_detected_and_resolving_again_changes_nothing(tmp_path, files, ending):
    repo = Repo(tmp_path, files)
    tests = resolve(repo)
    assert tests.command.endswith(ending)
    assert resolve(repo, **tests.model_dump()) == tests


def test_the_names_that_mocha_is_given_are_test_files(tmp_path):
    script = '{"scripts": {"test": "eslint *.js && mocha lib/**/*-test.js"}}'
    files = {"package.json": script, ".mocharc.yml": "spec: src/*Spec.ts\n"}
    tests, code = ["lib/cart/a-test.js", "src/cartSpec.ts"], ["index.js", "lib/latest.js"]
    assert list(filter(is_test_file(resolve(Repo(tmp_path, files))), tests + code)) == tests


def test_rust_modules_that_the_code_declares_are_code(tmp_path):
    tests = ["tests/a.rs", "tests/common/mod.rs", "src/cart/tests/a.rs"]
    code = ["src/tests.rs", "src/tax/tests/mod.rs", "src/cart/src/tests/mod.rs"]
    is_test = is_test_file(resolve(Repo(tmp_path, {"Cargo.toml": "", "src/cart/Cargo.toml": ""})))
    assert list(filter(is_test, tests + code)) == tests
