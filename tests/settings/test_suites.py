import re
import tomllib

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.settings.languages import LANGUAGES
from scarsd.settings.suites import Scope, resolve_suites
from scarsd.workspace.diff.split import is_test_file
from tests.support.repos import PATH, Repo


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def python(name, imports="os"):
    return {"pyproject.toml": f'[project]\nname = "{name}"\n', f"{name}.py": f"import {imports}\n", "test_it.py": ""}


def collecting(*paths):
    return {"pyproject.toml": f"[tool.pytest.ini_options]\ntestpaths = {list(paths)}\n", "tests/test_top.py": ""}


GO = {"go.mod": "module example.test/cart\n", "cart.go": "", "cart_test.go": ""}
CRATE = {"Cargo.toml": '[package]\nname = "kiln"\n', "src/lib.rs": ""}
NODE = {"package.json": '{"scripts": {"test": "node --test"}}', "it.test.js": ""}
RUBY = {"Gemfile": "", "lib/cart.rb": "", "spec/cart_spec.rb": ""}


def resolve(repo, changed=None, **written):
    return resolve_suites(repo.repository, repo.base, settings.Tests(**written), PATH, Scope(changed))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({**under("a", python("a")), **under("b", GO), **under("c", NODE)}, ["a pytest", "b go", "c node"]),
        ({**python("a"), **under("tests/sample", NODE)}, [" pytest"]),
        ({**python("a"), **CRATE}, [" cargo", " pytest"]),
        ({**GO, **under("tools", GO), **under("testdata/sample", GO)}, [" go", "tools go"]),
        ({"go.work": "use (\n\t./a\n\t./b\n)\n", **under("a", GO), **under("b", GO)}, [" go"]),
        ({"Cargo.toml": "[workspace]\n", **under("a", CRATE), **under("b", CRATE)}, [" cargo"]),
        ({**CRATE, **under("macros", CRATE)}, [" cargo", "macros cargo"]),
        ({**NODE, **under("site", NODE), **under("examples/one", NODE)}, [" node", "site node"]),
        ({**python("a"), **under("plugin", python("b"))}, [" pytest"]),
        ({**collecting("tests"), **under("plugin", python("b"))}, [" pytest", "plugin pytest"]),
        ({**collecting("tests", "libs/*/tests"), **under("libs/b", python("b"))}, [" pytest"]),
        ({"pyproject.toml": "[tool.uv.workspace]\n", **under("libs/b", python("b"))}, ["libs/b pytest"]),
        (under("app", {"requirements.txt": "", "test_it.py": "from app.cart import total\n"}), [" pytest"]),
        ({**python("a"), "docs/Gemfile": "", "docs/plugin.rb": "", "package.json": "{}", "a.js": ""}, [" pytest"]),
    ],
)
def test_each_project_is_tested_once(tmp_path, files, expected):
    tests = resolve(Repo(tmp_path, files))
    assert sorted(f"{each.folder} {each.runner}" for each in tests.each) == expected
    assert not tests.left_out


@pytest.fixture(scope="module")
def monorepo(tmp_path_factory):
    files = {
        **under("core", python("money")),
        **under("billing", python("invoices", imports="money")),
        **under("reports", python("charts", imports="invoices")),
        **under("mail", python("letters")),
        **under("web", {**NODE, "it.test.js": "require('../mail/texts.json')\n"}),
        **under("gem", RUBY),
    }
    return Repo(tmp_path_factory.mktemp("monorepo"), files)


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (["reports/charts.py", "CHANGELOG.md"], "reports"),
        (["core/money.py"], "billing core reports"),
        (["mail/texts.json"], "mail web"),
        (["reports/charts.py", "schema.sql"], "billing core mail reports web"),
        (["README.md"], "billing core mail reports web"),
    ],
)
def test_the_projects_that_a_change_can_affect_run_and_the_others_are_named(monorepo, changed, expected):
    tests = resolve(monorepo, changed)
    assert [each.folder for each in tests.suites if each.folder != "web"] == expected.removesuffix(" web").split()
    named = set(re.findall(r"in (\w+)/", " ".join(tests.left_out)))
    assert named == {"billing", "core", "mail", "reports", "web", "gem"} - set(expected.split())


def test_a_project_that_the_change_adds_is_named(tmp_path):
    repo, added = Repo(tmp_path, python("a")), under("tools", GO) | under("plugin", python("b"))
    scope = Scope(added, repo.commit(added))
    tests = resolve_suites(repo.repository, repo.base, settings.Tests(), PATH, scope)
    assert (tests.runner, list(tests.left_out)) == ("pytest", ["the Go project in tools/"])


def test_resolving_again_changes_nothing(monorepo):
    tests = resolve(monorepo, ["mail/texts.json"], env={"TZ": "UTC"})
    assert resolve_suites(monorepo.repository, monorepo.base, tests, PATH) == tests


def test_shared_data_and_the_tests_of_a_project_that_does_not_run_are_no_code(monorepo):
    is_test = is_test_file(resolve(monorepo, ["core/money.py"]))
    paths = ["testdata/a.yaml", "gem/spec/cart_spec.rb", "gem/lib/cart.rb", "core/money.py"]
    assert list(filter(is_test, paths)) == paths[:2]


def test_other_projects_do_not_stand_in_for_the_only_one_that_changed(monorepo):
    with pytest.raises(SetupError, match=r'(?s)Ruby project \(Gemfile\).*folder = "gem".*rspec'):
        resolve(monorepo, ["gem/lib/cart.rb", "schema.sql"])


def test_a_folder_in_the_settings_is_the_only_suite(monorepo):
    (suite,) = resolve(monorepo, ["core/money.py"], folder="mail", command="pytest -q").each
    assert (suite.typed, suite.runner) == ("(cd mail && pytest -q)", "pytest")


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each.name not in ("Go", "Rust")])
def test_the_settings_that_the_error_suggests_are_accepted(tmp_path, language):
    manifest = language.manifests[0].replace("*", "cart")
    repo = Repo(tmp_path, {manifest: "", f"spec/cart{language.suffixes[0]}": ""})
    with pytest.raises(SetupError, match=f"Found: a {language.name} project") as refused:
        resolve(repo)
    suggested = tomllib.loads(str(refused.value).partition("\n\n")[2])
    assert resolve(repo, **suggested["tests"]).command


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[tests]\ncommand = "pytest"\n[[tests.suites]]\nfolder = "a"', "tests.command cannot go with tests.suites"),
        ('[tests.suites]\nfolder = "a"', r"\[\[tests.suites\]\]"),
        ('[[tests.suites]]\nfoldr = "a"', "Did you mean folder"),
    ],
)
def test_a_mistake_in_the_list_of_suites_is_explained(loaded, text, cause):
    with pytest.raises(SetupError, match=cause):
        loaded(text)


def test_a_project_that_links_to_anothers_file_is_affected_by_it(tmp_path):
    repo = Repo(tmp_path, under("fees", {**python("a"), "rates.json": "1"}) | under("web", NODE) | under("cart", GO))
    (tmp_path / "web/rates.json").symlink_to("../fees/rates.json")
    repo.git("add", "web")
    repo.base = repo.commit({})
    assert [each.folder for each in resolve(repo, ["fees/rates.json"]).suites] == ["fees", "web"]
