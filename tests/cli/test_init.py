import os

import pytest

from scarsd.cli.commands.init import init
from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Role
from scarsd.settings.catalogue import key_variable
from scarsd.settings.files import load, user_file
from scarsd.settings.resolve import require_keys, resolve_models
from scarsd.settings.starter import PROVIDERS
from tests.support.user import enter_repository


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr("scarsd.settings.starter.which", lambda _: None)  # Whatever agents this machine has.
    return enter_repository(tmp_path, monkeypatch)


def initialised(project):
    init()
    return resolve_models(load(project.repository).settings, list(Role))


@pytest.mark.parametrize("provider", [each.provider for each in PROVIDERS])
def test_one_key_is_enough_for_listed_models_and_an_independent_critic(project, monkeypatch, capsys, provider):
    monkeypatch.setenv(key_variable(provider), "made-up-key")
    settings = initialised(project)
    require_keys(settings, list(Role), os.environ)
    assert settings.roles.critic != settings.roles.tdd
    assert all(model.input_price and model.context_tokens for model in settings.models.values())
    assert "made-up-key" not in capsys.readouterr().out + (project.root / "scarsd.toml").read_text()


def test_a_second_provider_reviews(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("GEMINI_API_KEY", "made-up")
    settings = initialised(project)
    assert [settings.pool(role)[0].family for role in (Role.TDD, Role.CRITIC)] == ["gpt", "gemini"]


def test_what_was_not_found_is_said(project, capsys):
    initialised(project)
    said = capsys.readouterr().out
    assert "Export ANTHROPIC_API_KEY" in said
    assert "Set tests.command" in said


def test_the_runner_is_detected_from_a_subfolder(project, monkeypatch):
    project.commit({"pytest.ini": "[pytest]\n", "tests/test_a.py": "def test_a():\n    pass\n"})
    monkeypatch.chdir("tests")
    init()
    assert "Detected: pytest" in (project.root / "scarsd.toml").read_text()


def test_the_user_s_own_models_are_not_overridden(project):
    user_file().parent.mkdir(parents=True)
    user_file().write_text("[roles]\n" + "".join(f'{role} = "ollama/{role}"\n' for role in Role))
    assert initialised(project).roles.tdd == ("ollama/tdd",)


def test_an_existing_file_is_left_alone(project):
    project.write({"scarsd.toml": "mine"})
    with pytest.raises(SetupError, match="exists already"):
        init()
    assert (project.root / "scarsd.toml").read_text() == "mine"
