import subprocess
import sys

import pytest

from scarsd.contracts.base import SetupError
from scarsd.demo.sample import BUG
from scarsd.demo.scripted import HttpFault, ScriptedServer
from scarsd.settings.files import user_file
from tests.support.programs import need
from tests.support.story import scarsd


def demo(*args):
    need("bwrap")
    return subprocess.run([sys.executable, "-m", "scarsd", "demo", *args], capture_output=True, text=True, check=False)


def write_user_settings(text):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(text)


@pytest.mark.slow
def test_the_demo_repairs_one_ticket_and_counters_the_other_whatever_the_users_settings(project, tmp_path, monkeypatch):
    write_user_settings("[approvals]\nplan = true\n")
    done = demo("--dir", str(tmp_path / "a sample"))
    assert done.returncode == 0, done
    for part in ("replies are scripted", "rejected it: The fix special-cases", f"{BUG} delivered", "Counter-offer"):
        assert part in done.stdout
    assert "your tests still pass with" in done.stdout
    monkeypatch.chdir(tmp_path / "a sample")
    change = scarsd("diff", BUG).stdout
    assert "test_any_units_add_up" in change
    assert "test_a_part_without_a_unit" in change
    assert "return 5400" not in change
    assert scarsd("verify", BUG).exit_code == 0


def test_chosen_models_replace_the_script_and_a_stall_ends_the_demo(project, tmp_path):
    with ScriptedServer({"plan": [[HttpFault(401)]]}) as server:
        write_user_settings("".join(f'[models.{m}]\nid = "openai/{m}"\napi_base = "{server.url}"\n' for m in "ab"))
        done = demo("--dir", str(tmp_path / "sample"), "--tdd", "a", "--critic", "b")
    assert done.returncode == 4, done
    assert [request.model for request in server.requests] == ["a"]


def test_the_demo_fails_when_the_script_does_not_play_out(project, tmp_path, monkeypatch):
    monkeypatch.setattr("scarsd.demo.playground.Playground.run", lambda playground, ticket, show: 1)
    result = scarsd("demo", "--dir", str(tmp_path / "sample"))
    assert (result.exit_code, "The demo failed" in result.stderr) == (1, True)


def test_a_folder_with_files_is_left_alone(project):
    with pytest.raises(SetupError, match="not an empty folder"):
        scarsd("demo", "--dir", str(project.root))


def test_one_real_model_is_refused(project):
    with pytest.raises(SetupError, match="both --tdd and --critic"):
        scarsd("demo", "--tdd", "a")
