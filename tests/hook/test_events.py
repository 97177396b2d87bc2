"""The stop hook, through a coding agent's turns."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from scarsd.api.gc import gc
from scarsd.execution.environment import worker_environment
from scarsd.hook.events import answer
from scarsd.hook.memory import Memory
from tests.support.library import FIXED, NEW_TEST, OLD_TESTS, SOURCE, WITNESS
from tests.support.project import PROGRAM, wait_for

CODE = "library/loans.py"


def event(project, name="Stop", retry=False, session="one"):
    fields = {"session_id": session, "cwd": str(project.root), "hook_event_name": name, "stop_hook_active": retry}
    return json.dumps(fields | {"prompt": "half an emoji: \ud83d"}).encode()


@pytest.fixture
def send(project, monkeypatch):
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    return lambda *args, **kwargs: answer(event(project, *args, **kwargs))


@pytest.fixture
def checks(project, monkeypatch):
    """Lists the paths of each change that the hook would check, and runs no test."""
    seen = []

    def check_turn(repo, change):
        seen.append([each.path for each in repo.changes(change.base, change.commit)])
        raise ZeroDivisionError

    monkeypatch.setattr("scarsd.api.turn_check.check_turn", check_turn)
    return seen


def test_an_agent_is_sent_back_until_its_change_is_proven_and_nothing_is_recorded(project, send):
    assert send("BeforeAgent") == {}
    project.commit({CODE: FIXED.replace("title()", "upper()")})

    reason = send("AfterAgent")["reason"]
    assert "Add a test that fails" in reason
    assert "1 test newly failed: tests/test_loans.py::test_label" in reason

    assert send("BeforeAgent") == {}  # The agent takes the reason for a prompt.
    stood_by = send("AfterAgent", retry=True)
    assert list(stood_by) == ["systemMessage"]
    assert "test_label" in stood_by["systemMessage"]

    project.write({CODE: FIXED, "tests/test_late.py": NEW_TEST})
    passed = send("AfterAgent", retry=True)
    assert list(passed) == ["systemMessage"]
    assert f"is proven. 1 test failed without it and passed with it ({WITNESS})" in passed["systemMessage"]
    assert send("AfterAgent") == {}
    assert not project.repository.state.ledger.exists()
    assert not project.repository.state.blobs.folder.exists()
    assert project.git("for-each-ref", "refs/scarsd") == ""

    turns = project.repository.state.turns
    assert (turns / "0").exists()
    gc(project.root)
    assert [path.name for path in turns.iterdir() if path.is_dir()] == ["sessions"]


@pytest.mark.slow
def test_a_turn_has_three_blocks_and_old_checks_are_cleared_away(project, send, monkeypatch):
    monkeypatch.setattr("scarsd.api.turn_check._CHECKS_A_SLOT", 2)
    replies = []
    for number, retry in enumerate([False, True, True, True, False]):
        project.write({CODE: f"{SOURCE}TRY = {number}\n"})
        replies.append(send(retry=retry))

    assert ["decision" in reply for reply in replies] == [True, True, True, False, True]
    assert replies[3]["systemMessage"].endswith("No new or changed test fails without the change. No test broke.")
    assert len(list(project.repository.state.turns.glob("*/locks/*.lock"))) == 1


def test_an_agent_that_never_says_it_retries_still_uses_up_its_blocks():
    memory = Memory(start={"tree": "a", "head": "b", "reflog_length": 1}, blocks=2, was_sent_back=True)
    memory.enter_turn(is_retry=False)
    assert memory.blocks == 2


@pytest.mark.slow
def test_a_dropped_test_is_for_the_person_to_decide(project, send):
    project.write({"tests/test_loans.py": OLD_TESTS.partition("\n\ndef test_label")[0]})
    reply = send()
    assert list(reply) == ["systemMessage"]
    assert "needs your decision. 1 test no longer ran: tests/test_loans.py::test_label" in reply["systemMessage"]


@pytest.mark.slow
def test_a_failed_stage_comes_with_its_output(project, send):
    project.configure(stages={"lint": {"run": "echo line too long; exit 1"}})
    project.write({"README.md": "Fees.\n"})
    reason = send()["reason"]
    assert "- lint: " in reason
    assert "\n    line too long\n" in reason


@pytest.mark.slow
def test_a_survivor_is_told_to_the_person_and_blocks_only_if_the_settings_say_so(project, send):
    project.configure(mutants={"limit": 10})
    loose = {CODE: SOURCE.replace("0 if days_late < 2", "0 if days_late < 1 or days_late > 90")}
    project.write(loose | {"tests/test_late.py": NEW_TEST})
    reply = send()
    assert list(reply) == ["systemMessage"]
    assert f"wrong version: {CODE}:2 (" in reply["systemMessage"]

    project.configure(mutants={"require": True})
    assert f"{CODE}:2" in send()["reason"]


def test_only_the_agents_own_work_is_checked(project, send, checks):
    project.git("switch", "-qc", "theirs")
    project.commit({"library/theirs.py": "A = 1\n"})
    project.git("switch", "-q", "main")
    project.write({CODE: FIXED})

    send("UserPromptSubmit")
    project.git("commit", "-qam", "What the person wrote")
    project.write({".claude/settings.local.json": "{}"})
    assert send() == {}

    project.write({"library/draft.py": "B = 1\n"})
    send("UserPromptSubmit")
    project.git("switch", "-q", "theirs")
    assert send() == {}

    send("UserPromptSubmit")
    project.git("merge", "-q", "--no-edit", "main")
    project.commit({"library/new.py": "C = 1\n"})
    project.git("switch", "-qc", "later")
    send("UserPromptSubmit", session="another")
    send()
    assert checks == [["library/new.py"]]


def test_a_first_commit_is_checked_and_a_first_pull_is_not(project, send, checks):
    project.git("switch", "-q", "--orphan", "new")
    send("UserPromptSubmit")
    project.write({"first.py": "A = 1\n"})
    assert "no commit yet" in send()["systemMessage"]
    project.git("add", "first.py")
    project.git("commit", "-qm", "First")
    assert "was empty before" in send()["systemMessage"]

    project.git("update-ref", "-d", "HEAD")
    send("UserPromptSubmit")
    project.commit({"first.py": "A = 2\n"})
    send()

    project.git("switch", "-q", "--orphan", "empty")
    project.git("reflog", "expire", "--expire=all", "--all")
    send("UserPromptSubmit")
    project.git("pull", "-q", ".", "main")
    project.write({"second.py": "B = 1\n"})
    send()
    assert checks == [["first.py"], ["second.py"]]


def test_work_in_another_worktree_is_checked_there_and_when_it_is_merged(project, send, checks, tmp_path):
    send("UserPromptSubmit")
    top, other = project.root, tmp_path / "other"
    project.git("worktree", "add", "-qb", "fix", str(other))
    project.root = other
    project.write({CODE: FIXED})
    project.git("commit", "-qam", "Fix", f"--date=@{int(time.time()) + 2}")
    project.root = other / "library"
    send()

    project.root = top
    project.git("merge", "-q", "fix")
    send()
    assert checks == [[CODE], [CODE]]


def test_commits_left_on_another_branch_are_told_to_the_person(project, send):
    send("UserPromptSubmit")
    project.git("switch", "-qc", "fix")
    project.commit({CODE: FIXED})
    project.git("switch", "-q", "main")
    assert "`scarsd check fix`" in send()["systemMessage"]
    send("UserPromptSubmit")
    assert send() == {}


def test_a_fault_of_ours_blocks_nothing(project, send, checks):
    project.write({CODE: FIXED})
    assert list(send()) == ["systemMessage"]
    for path in project.repository.state.turns.glob("sessions/*.json"):
        path.write_text("{damaged")
    assert "crashed with ZeroDivisionError" in send()["systemMessage"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is not valid JSON"),
        (b"\xff\x00{", "is not valid JSON"),
        (b"[]", "is not a JSON object"),
        (b'{"session_id": "a", "hook_event_name": "Stop", "cwd": 3}', "has no usable cwd"),
    ],
)
def test_a_malformed_event_is_explained(content, words):
    reply = answer(content)
    assert list(reply) == ["systemMessage"]
    assert words in reply["systemMessage"]


def test_other_events_and_other_folders_get_an_empty_reply(project, send, checks):
    project.write({CODE: FIXED})
    assert send("SubagentStop") == {}
    project.root = project.home
    assert send() == {}


def test_it_is_silent_in_a_worker(project):
    project.write({CODE: FIXED})
    env = worker_environment(project.root)
    assert subprocess.check_output([PROGRAM, "hook"], input=event(project), env=env) == b"{}\n"


def test_a_turn_that_changed_nothing_imports_nothing_heavy(project):
    command = [sys.executable, "-X", "importtime", "-m", "scarsd", "hook"]
    done = subprocess.run(command, input=event(project), env=project.env, capture_output=True, check=True)
    imported = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.stdout, b"typer" in imported) == (b"{}\n", True)
    assert not imported & {b"trio", b"scarsd.ledger", b"scarsd.settings"}


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "number"), [("bubblewrap", signal.SIGTERM), ("none", signal.SIGKILL)])
def test_the_agents_time_limit_leaves_nothing_running_or_broken(project, send, backend, number):
    project.configure(sandbox={"backend": backend})
    project.write({CODE: f"import os\nos.system('sleep 99')\n{FIXED}"})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAM, "hook"], env=project.env, start_new_session=True, **pipes) as hook:
        hook.stdin.write(event(project))
        hook.stdin.close()
        family = psutil.Process(hook.pid).children
        wait_for(lambda: any(each.info["name"] == "sleep" and each in family(True) for each in _processes()))
        started = {each.pid for each in family(recursive=True)}
        os.killpg(hook.pid, number)
        reply = hook.stdout.read()

    wait_for(lambda: not any(each.pid in started and each.info["status"] != "zombie" for each in _processes()), 10)
    if number == signal.SIGTERM:
        assert (hook.returncode, list(json.loads(reply))) == (0, ["systemMessage"])
    assert "raise its timeout" in send("UserPromptSubmit")["systemMessage"]
    project.write({CODE: FIXED, "tests/test_late.py": NEW_TEST})
    assert "is proven" in send(session="another")["systemMessage"]


def _processes():
    return psutil.process_iter(["name", "status"])
