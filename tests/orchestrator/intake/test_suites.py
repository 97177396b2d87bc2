"""Which of several detected suites are left out, because they are of no use on the base commit."""

import pytest

from scarsd.contracts import settings
from scarsd.contracts.base import SetupError
from scarsd.contracts.frontend import ignore
from scarsd.orchestrator.intake.suites import unusable_suites
from scarsd.settings.suites import resolve_suites
from tests.support.repos import PATH, Repo, environment

REPORT = "echo '<testsuite><testcase name=\"it\">{}</testcase></testsuite>' > {{junit}}"


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo", {"maps/routes.py": ""})


def unusable(repo, command, changed=()):
    written = settings.Tests(suites=[{"folder": "maps", "command": command}])
    tests = resolve_suites(repo.repository, repo.base, written, PATH)
    return unusable_suites(repo.repository, repo.base, environment(tests, backend="none"), changed, ignore)


def test_a_faulty_suite_stops_the_check_only_if_its_project_changed(repo):
    command = f"{REPORT.format('')}; exit 3"

    assert unusable(repo, command, ["fees/fees.py"])
    with pytest.raises(SetupError, match="exited with 3"):
        unusable(repo, command, ["maps/routes.py"])


def test_a_suite_is_tried_again_once_it_may_have_been_set_up(repo, tmp_path):
    installed = tmp_path / "installed"
    command = f"if [ -e {installed} ]; then {REPORT.format('')}; else {REPORT.format('<failure/>')}; exit 1; fi"
    assert unusable(repo, command)

    installed.touch()

    assert not unusable(repo, command)
