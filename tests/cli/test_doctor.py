import os
import re
import subprocess
from itertools import islice

import pytest
import typer
from typer.testing import CliRunner

from scarsd.api.doctor import doctor as diagnose
from scarsd.cli.commands.doctor import doctor
from scarsd.workspace.git.repository import Repository
from tests.support.programs import need
from tests.support.project import PROGRAM
from tests.support.user import enter_repository

SETTINGS = """
[roles]
archaeologist = "author"
tdd = "author"
critic = "judge"
triage = "author"

[models]
author = { id = "openai/author", api_base = "http://127.0.0.1:1/v1", api_key_env = "LOCAL_KEY" }
judge = { id = "openai/judge", api_base = "http://127.0.0.1:1/v1" }
"""
TESTS = "def test_a():\n    pass\n\n\ndef test_b():\n    assert False\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    need("bwrap")
    files = {"scarsd.toml": SETTINGS, "pytest.ini": "[pytest]\n", "tests/test_a.py": TESTS}
    return enter_repository(tmp_path, monkeypatch, files)


def examine():
    """The exit status, the checks that did not pass, and all that was printed."""
    app = typer.Typer()
    app.command()(doctor)
    result = CliRunner().invoke(app, catch_exceptions=False)
    unwell = {subject: mark for mark, subject in re.findall(r"(?m)^(fail|skip) +(\w+)", result.output)}
    return result.exit_code, unwell, result.output


def test_a_ready_project_passes_though_a_test_fails(project, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "made-up-key")
    status, unwell, output = examine()
    assert (status, unwell) == (0, {})
    assert "1 passed, 1 failed" in output
    assert re.search(r"limits +memory: [\d,]+ MB, measured every", output)
    assert "made-up-key" not in output
    assert not project.git("status", "--porcelain")


def test_one_failure_hides_no_other(project):
    project.write({"scarsd.toml": SETTINGS + '[tests]\ncommand = "no-such-runner {junit}"\n'})
    status, unwell, output = examine()
    assert (status, unwell) == (2, {"keys": "fail", "baseline": "fail"})
    assert "LOCAL_KEY is not set" in output
    assert "correct tests.command" in output


def test_the_baseline_is_not_run_in_a_sandbox_that_failed(project):
    project.write({"scarsd.toml": SETTINGS + '[sandbox]\nread = ["/no/such/folder"]\n'})
    assert examine()[1] == {"keys": "fail", "sandbox": "fail", "limits": "skip", "baseline": "skip"}


def test_a_suite_that_goes_over_a_limit_is_no_baseline_though_it_wrote_a_report(project):
    command = """echo '<testsuite><testcase name="a"/></testsuite>' > {junit}; head -c 9M /dev/zero > big"""
    project.write({"scarsd.toml": f"{SETTINGS}[tests]\ncommand = '''{command}'''\n[sandbox]\ndisk_mb = 1\n"})
    _, unwell, output = examine()
    assert unwell["baseline"] == "fail"
    assert "(sandbox.disk_mb)" in output


@pytest.mark.parametrize(("version", "warns"), [("2.34.1", True), ("2.39.5 (Apple Git-154)", False), ("3.0.0", False)])
def test_a_git_that_cannot_merge_gets_a_warning(project, monkeypatch, version, warns):
    git, answer = Repository.git, f"git version {version}\n".encode()
    monkeypatch.setattr(Repository, "git", lambda *args, **more: answer if "version" in args else git(*args, **more))
    _, second = islice(diagnose(project.root), 2)
    assert (second.result == "warn" and "--rebase" in second.text) == warns


def test_outside_a_repository_only_git_fails(project, monkeypatch):
    monkeypatch.chdir(project.root.parent)
    status, unwell, _ = examine()
    assert (status, unwell.pop("git"), set(unwell.values())) == (2, "fail", {"skip"})


def test_setup_and_service_are_tried_when_set_and_in_any_locale(project):
    settings = '[tests]\nsetup = "touch café"\n[sandbox]\nservice = "echo no server; false"\n'
    project.write({"scarsd.toml": SETTINGS + settings})
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([PROGRAM, "doctor"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr
    assert re.search(
        r"(?s)ok +setup +built caf.\nfail +service .*no server.*skip +baseline +needs service", done.stdout
    )


def test_a_retired_model_is_a_warning_and_no_failure(project, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "made-up-key")
    project.write({"scarsd.toml": SETTINGS.replace("openai/judge", "openai/gpt-5")})
    status, _, output = examine()
    assert status == 0
    assert re.search(r"warn  models +openai/gpt-5 was retired .* openai/gpt-6.2-sol", output)
