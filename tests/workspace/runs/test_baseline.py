import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import SuiteOrder
from scarsd.workspace.runners import resolve_tests
from scarsd.workspace.runs.baseline import require_a_pass, require_usable
from scarsd.workspace.runs.suite import run_suite
from tests.support.programs import need
from tests.support.repos import PATH, Repo, environment

PYTEST = "python -m pytest -q --junitxml={junit}"
PASSES, FAILS = "def test_a():\n    pass\n", "def test_b():\n    assert False\n"


@pytest.fixture
def judge(tmp_path):
    need("bwrap")

    def run_and_judge(files, command=PYTEST, ignored=None, share=(), timeout_s=60, later=None):
        project = Repo(tmp_path / "project", {".gitignore": "_version.py\n.env\nbuild/\n", **files})
        project.write(ignored or {})
        repo, base = project.repository, project.base
        tests = settings.Tests(command=command, timeout_s=timeout_s, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        where = environment(resolve_tests(repo, base, tests, PATH), share=share)
        run = run_suite(repo, SuiteOrder(commit=base, tree=repo.tree_of(base), environment=where))
        try:
            require_usable(repo, run, where)
            require_a_pass(repo, run, where, later)
        except SetupError as refusal:
            return str(refusal)
        return None

    return run_and_judge


@pytest.mark.parametrize(
    "files",
    [{}, {"tests/test_b.py": FAILS}, {"tests/test_a.py": PASSES, "tests/test_c.py": "import absent"}],
    ids=["no tests yet", "only failures", "one file does not load"],
)
def test_an_imperfect_suite_is_usable(judge, files):
    assert judge(files) is None


def test_a_suite_that_lacks_its_set_up_is_refused_with_the_first_traceback(judge):
    refusal = judge({"tests/test_a.py": "import os\n\ndef test_a():\n    assert os.environ['SITE']\n"})
    assert "No test passed on the base commit (1 failed)" in refusal
    assert "tests/test_a.py::test_a" in refusal
    assert "KeyError: 'SITE'" in refusal


def test_a_suite_that_is_all_skipped_is_refused(judge):
    assert "1 skipped" in judge({"tests/test_a.py": "import pytest\n\n@pytest.mark.skip\n" + PASSES})


@pytest.mark.parametrize(
    ("later", "is_refused"),
    [({"t.py::test_b": "passed"}, False), ({"t.py::test_b": "failed", "t.py::test_new": "passed"}, True)],
)
def test_only_a_change_that_repairs_an_old_test_excuses_a_base_where_none_passes(judge, later, is_refused):
    assert bool(judge({"t.py": FAILS}, f"{PYTEST} t.py", later=later)) == is_refused


def test_a_run_that_stops_at_an_old_failure_would_hide_regressions(judge):
    files = {"tests/test_a.py": PASSES + FAILS, "tests/test_c.py": PASSES}
    assert "stopped early" in judge({**files, "run.sh": "stop=-x; python -m pytest $stop\n"}, "sh run.sh")


def test_a_suite_that_hangs_names_the_timeout(judge):
    assert "tests.timeout_s" in judge({}, "sleep 60 # {junit}", timeout_s=0.2)


@pytest.mark.parametrize("command", ["no-such-runner {junit}", "python -S -m pytest --junitxml={junit}"])
def test_a_missing_runner_is_told_from_a_missing_report(judge, command):
    assert "the test runner was not found" in judge({}, command)


def test_a_missing_report_comes_with_the_end_of_the_output(judge):
    refusal = judge({}, "seq 1000 # {junit}")
    assert "wrote no report" in refusal
    assert "    1000\n" in refusal
    assert "    900\n" not in refusal


def test_a_suite_of_which_nothing_loads_shows_why_and_blames_no_bystander(judge):
    refusal = judge({"tests/test_c.py": "import absent"}, ignored={"build/x": "", "_version.py": ""})
    assert "no test could be loaded" in refusal
    assert "absent" in refusal
    assert "sandbox.share" not in refusal


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ({"shop/__init__.py": "from ._version import V", "tests/test_a.py": "import shop"}, "shop/_version.py"),
        ({"shop/__init__.py": "from . import _version", "tests/conftest.py": "import shop"}, "shop/_version.py"),
        ({"tests/test_a.py": "def test_a():\n    open('.env')"}, ".env"),
    ],
)
def test_an_ignored_file_that_the_tests_miss_is_named_with_what_is_shared_already(judge, files, missing):
    refusal = judge(files, ignored={missing: "V = 1", "build/x": ""}, share=("build",))
    assert f'sandbox.share = ["build", "{missing}"]' in refusal


@pytest.mark.parametrize(
    ("files", "ending", "cause"),
    [
        ({"tests/test_a.py": PASSES}, "; exit 2", "exited with 2, but its report shows no failure"),
        ({"tests/test_a.py": PASSES + FAILS}, " || true", "shows a failure, but the command exited with 0"),
    ],
)
def test_an_exit_status_that_disagrees_with_the_report_is_refused_before_any_work(judge, files, ending, cause):
    assert cause in judge(files, PYTEST + ending)
