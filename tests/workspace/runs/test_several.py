import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import SuiteOrder
from scarsd.settings.suites import resolve_suites
from scarsd.workspace.diff.summary import summarize_diff
from scarsd.workspace.runs.baseline import require_usable
from scarsd.workspace.runs.suite import load_report, run_suite
from tests.support.programs import need
from tests.support.repos import PATH, Repo, environment

PASSES = "def test_it():\n    pass\n"
FILES = {"api/tests/test_it.py": PASSES, "web app/tests/test_it.py": PASSES.replace("pass", "assert False")}


def listed(repo, *suites):
    written = settings.Tests(suites=suites, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    return resolve_suites(repo.repository, repo.base, written, PATH)


def run(repo, tests, files=None):
    need("bwrap")
    head = repo.repository.resolve("HEAD")
    order = SuiteOrder(commit=head, tree=repo.repository.tree_of(head), environment=environment(tests), files=files)
    ran = run_suite(repo.repository, order)
    return ran, ran.report and load_report(repo.repository.state.blobs, ran.report).cases


def writes(folder, result="", status=0):
    command = f"echo '<testsuite><testcase name=\"it\">{result}</testcase></testsuite>' > {{junit}}; exit {status}"
    return {"folder": folder, "command": command}


def test_suites_with_the_same_file_names_give_one_report_with_paths_from_the_top(tmp_path):
    repo = Repo(tmp_path, FILES)
    tests = listed(repo, {"folder": "./api/"}, {"folder": "web app"})
    ran, cases = run(repo, tests)
    assert cases == {"api/tests/test_it.py::test_it": "passed", "web app/tests/test_it.py::test_it": "failed"}
    assert ran.exit_code == 1
    ran, cases = run(repo, tests, ("api/tests/test_it.py",))
    assert (ran.exit_code, [part.folder for part in ran.parts], len(cases)) == (0, ["api"], 1)


def test_one_suites_failure_does_not_explain_the_exit_status_of_another(tmp_path):
    repo = Repo(tmp_path, FILES)
    ran, _ = run(repo, listed(repo, writes("api", status=3), writes("web app", "<failure/>", 1)))
    assert ran.report is None
    assert "status 3 in api/" in ran.problem


def test_a_listed_suite_that_cannot_run_is_a_setup_error_though_another_passes(tmp_path):
    repo = Repo(tmp_path, FILES)
    tests = listed(repo, writes("web app"), {"folder": "api", "command": "no-such-runner {junit}"})
    with pytest.raises(SetupError, match=r"cd api && no-such-runner"):
        require_usable(repo.repository, run(repo, tests)[0], environment(tests))


def test_a_suite_whose_folder_was_deleted_has_no_tests(tmp_path):
    repo = Repo(tmp_path, FILES)
    tests = listed(repo, writes("api"), writes("web app"))
    repo.commit({"api/tests/test_it.py": None})
    assert run(repo, tests)[1] == {"web app/it": "passed"}


def test_each_suite_has_its_own_test_files_and_settings(tmp_path):
    repo = Repo(tmp_path, {**FILES, "js/package.json": '{"scripts": {"test": "node --test"}}'})
    tests = listed(repo, {"folder": "web app"}, {"folder": "js"})
    change = {"web app/a/test_b.py": "", "js/test_b.py": "", "js/package.json": '{"scripts": {"test": "true"}}'}
    found = summarize_diff(repo.repository, repo.base, repo.commit(change), tests)
    assert found.test_files == ("web app/a/test_b.py",)
    assert [phrase.split()[0] for phrase in found.checks_changed] == ["js/package.json"]


@pytest.mark.parametrize(("folder", "cause"), [("../api", "outside the repository"), ("apy", "has no files")])
def test_a_wrong_folder_is_refused(tmp_path, folder, cause):
    with pytest.raises(SetupError, match=cause):
        listed(Repo(tmp_path, FILES), {"folder": folder})
