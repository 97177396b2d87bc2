import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.contracts.suite import SuiteOrder
from scarsd.workspace.runs import probe as probing
from scarsd.workspace.runs.suite import run_suite
from tests.support.programs import need
from tests.support.repos import Repo, environment
from tests.support.shells import open_shell, output


@pytest.fixture
def repo(tmp_path):
    need("bwrap")
    return Repo(tmp_path / "project")


def test_each_command_gets_a_fresh_one_and_keeps_its_own_files_and_input(repo):
    service = "echo noise; mkdir /tmp/db ~/state && mkfifo /tmp/db/pipe && { echo served > /tmp/db/pipe & }"
    with open_shell(repo, service=service) as shell:
        assert output(shell, "cat /tmp/db/pipe; touch /tmp/db/row; echo mine > /tmp/note") == "served"
        completed = shell.run("ls /tmp/db; cat /tmp/note -; exit 4", 30, stdin=b"input")
        assert (completed.output, completed.exit_code, completed.obstacle) == ("pipe\nmine\ninput", 4, None)
        assert output(shell, "id -u") != "0"


def test_a_worker_can_repair_one_that_fails_but_a_suite_does_not_count_without_it(repo):
    with open_shell(repo, service="cat schema.sql") as shell:
        assert "schema.sql: No such file" in output(shell, "touch schema.sql")
        assert shell.run(":", 30).obstacle is None
    tests = settings.Tests(runner="junit", command="echo '<testsuite><testcase name=\"a\"/></testsuite>' > {junit}")
    order = SuiteOrder(commit=repo.base, tree="", environment=environment(tests, service="cat schema.sql"))
    assert run_suite(repo.repository, order).problem == "could not run, because sandbox.service did not start"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"service": "echo no port; false"}, r"(?s)failed.*no port.*sandbox\.read"),
        ({"service": "sleep 30"}, "in the background"),
        ({"service": "true", "network": True}, "cannot be private"),
        ({"service": "true", "backend": "none"}, "cannot be private"),
    ],
)
def test_one_that_cannot_work_is_refused(repo, monkeypatch, options, message):
    if options["service"] == "sleep 30":
        monkeypatch.setattr(probing, "_SERVICE_TIMEOUT_S", 0.2)
    with pytest.raises(SetupError, match=message):
        probing.probe(repo.repository, environment(**options), repo.base)
