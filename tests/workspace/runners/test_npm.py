import json
import subprocess

import pytest

from scarsd.contracts import settings
from scarsd.contracts.suite import Report
from scarsd.workspace.runners import resolve_tests, runner_named
from scarsd.workspace.runners.base import Project
from scarsd.workspace.runners.package_scripts import expanded
from tests.support.repos import PATH, Repo

SAY = 'echo "$npm_lifecycle_event:${PWD##*/}"'


def manifest(scripts=(), **more):
    return json.dumps({"scripts": dict(scripts), **more})


def resolve(repo, **written):
    return resolve_tests(repo.repository, repo.base, settings.Tests(**written), PATH)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    scripts = {"pretest": "echo before", "test": "echo test", "posttest": "echo after", "again": "npm run again"}
    scripts |= {"check:a": "echo a", "check:b": "echo b", "check:b:fix": "echo fix", "mode": "echo $MODE"}
    files = {
        "package.json": manifest(scripts),
        "pnpm-workspace.yaml": "packages:\n  - 'libs/*' # all\n  - '!libs/old'\nonlyBuilt:\n  - other\n",
        "libs/app/package.json": manifest({"test": SAY}, name="@s/app", dependencies={"@s/core": "*"}),
        "libs/core/package.json": manifest({"test": SAY, "build": SAY}, name="@s/core"),
        "libs/old/package.json": manifest({"test": SAY}),
        "other/package.json": manifest({"test": SAY}),
    }
    repo = Repo(tmp_path_factory.mktemp("studio"), files)
    return Project(repo.repository, repo.base, settings.Tests())


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("npm test -- 'a;b'", "before test a;b after"),
        ("pnpm --color -r run test", "test:core test:app"),
        ("yarn workspaces foreach -A run test", "test:core test:app"),
        ("pnpm turbo run build test", "build:core test:core test:app"),
        ("pnpm --filter '@s/*' build", "build:core"),
        ("npm test -w libs/app", "test:app"),
        ("yarn workspace @s/core test", "test:core"),
        ("(cd other && npm test) && npm run check:a", "test:other a"),
        ("run-s check:*", "a b"),
        ("cross-env MODE=hot node --run mode", "hot"),
    ],
)
def test_scripts_run_as_their_package_manager_would_run_them(studio, command, printed):
    (studio.root / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
    (studio.root / "node_modules/.bin/turbo").touch()

    output = subprocess.check_output(["/bin/sh", "-c", expanded(command, studio)], cwd=studio.root, env={}, text=True)

    assert output.split() == printed.split()


@pytest.mark.parametrize(
    "command", ["npm install", "npm run absent", "bun test", "pnpm --filter ...core test", "pnpm --odd test"]
)
def test_a_call_that_is_not_understood_is_left_to_the_package_manager(studio, command):
    assert expanded(command, studio) == command


def test_a_script_that_calls_itself_is_followed_once(studio):
    assert expanded("npm run again", studio).count("npm run again") == 1


@pytest.mark.parametrize(("script", "runner"), [("npm run unit", "npm"), ("node --test", "node")])
def test_the_test_script_outranks_a_dependency(tmp_path, script, runner):
    scripts = {"test": script, "unit": "node --test"}
    repo = Repo(tmp_path, {"package.json": manifest(scripts, devDependencies={"vitest": "4"}), "a.test.js": ""})

    tests = resolve(repo)

    assert (tests.runner, tests.command.endswith(script)) == (runner, True)
    assert resolve(repo, **tests.model_dump()) == tests


@pytest.mark.parametrize(
    ("imported", "more", "is_built"),
    [
        ("../dist/kiln.js", {}, True),
        ("..", {}, True),
        ("kiln", {}, True),
        ("../src/kiln.js", {}, False),
        ("../dist/kiln.js", {"dist/kiln.js": ""}, False),
    ],
)
def test_a_package_is_built_only_if_its_tests_load_what_is_not_committed(tmp_path, imported, more, is_built):
    package = manifest({"build": "tsc", "test": "node --test"}, name="kiln", main="dist/kiln.js")
    files = {"package.json": package, "src/kiln.js": "", "test/a.js": f"require('{imported}');\n"}

    assert resolve(Repo(tmp_path, files | more)).command.startswith("npm run build; ") == is_built


def test_a_script_that_is_not_followed_and_a_member_without_results_are_named(tmp_path):
    files = {"a/package.json": manifest({"test": "node --test"}), "b/package.json": manifest({"test": "tap"})}
    files |= {"a/a.test.js": "", "b/b.test.js": "", "package.json": manifest({"test": "nx test"}, workspaces=["*"])}
    repo = Repo(tmp_path, files)
    runner, project = runner_named("npm"), Project(repo.repository, repo.base, resolve(repo))

    found = [*runner.not_run(project), *runner.unreported(project, Report(cases={"a/a.test.js::x": "passed"}))]

    assert [each.what for each in found] == ["the package's test script, `nx test`", "the tests of b"]


def test_a_members_test_scripts_are_settings_and_its_other_scripts_are_not():
    def settings_with(**changed):
        scripts = {"test": "npm run unit", "unit": "vitest", "start": "vite", **changed}
        return runner_named("npm").settings_in("libs/app/package.json", manifest(scripts))

    assert settings_with(start="vite --open") == settings_with() != settings_with(unit="vitest -t easy")


def test_a_local_package_that_was_installed_as_a_copy_is_named(tmp_path):
    top = manifest({"test": "node --test"}, dependencies={"a": "file:libs/a", "b": "file:./libs/b"})
    repo = Repo(tmp_path, {"package.json": top, "libs/a/package.json": "{}", "libs/b/package.json": "{}"})
    (tmp_path / "node_modules/a").mkdir(parents=True)
    (tmp_path / "node_modules/b").symlink_to("../libs/b")

    found = runner_named("node").not_run(Project(repo.repository, repo.base, resolve(repo)))

    assert [each.what for each in found] == ["the code in libs/a/"]
