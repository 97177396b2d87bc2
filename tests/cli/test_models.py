import json

import pytest

from scarsd.api.models import show_models
from scarsd.cli.terminal.models import print_models
from scarsd.contracts.base import SetupError
from scarsd.contracts.intervals import wilson
from scarsd.contracts.results import Job
from scarsd.ledger import entries
from scarsd.settings.files import user_file
from tests.support.story import Story, scarsd, screen

SETTINGS = """\
[roles]
tdd = "anthropic/claude-sonnet-5-5"
critic = ["openai/gpt-6.2-sol", "local"]  # They take turns.

[models.local]
id = "openai/qwen3"
api_base = "http://127.0.0.1:8080/v1"
"""


@pytest.fixture
def configured(project, monkeypatch):
    project.write({"scarsd.toml": SETTINGS})
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    return project


def rows(output):
    return [" ".join(line.split()) for line in output.splitlines()]


def test_each_role_is_shown_with_its_source_family_price_and_key(configured):
    scarsd("models", "set", "triage", "openai/gpt-6-luna", "--user")
    shown = scarsd("models").output
    assert rows(shown)[1:6] == [
        "archaeologist not chosen",
        "tdd anthropic/claude-sonnet-5-5 claude 2 / 10 ANTHROPIC_API_KEY not set scarsd.toml",
        "critic openai/gpt-6.2-sol gpt 2 / 10 OPENAI_API_KEY set scarsd.toml",
        "local (openai/qwen3) qwen unknown none named scarsd.toml",
        "triage openai/gpt-6-luna gpt 0.1 / 0.5 OPENAI_API_KEY set ~/.config/scarsd/scarsd.toml",
    ]
    assert "No model is chosen for archaeologist" in shown
    local = json.loads(scarsd("models", "--json").output)["models"][2]
    assert (local["name"], local["input_price"], local["key_set"]) == ("local", None, None)


def test_a_narrow_terminal_cuts_no_id(configured):
    console = screen(terminal=True)
    print_models(console, show_models(configured.root))
    lines = console.file.getvalue().splitlines()
    assert max(map(len, lines)) <= console.width
    assert "tdd anthropic/claude-sonnet-5-5" in rows(console.file.getvalue())


def test_set_changes_one_role_and_keeps_the_comments(configured):
    assert "It was openai/gpt-6.2-sol, local." in scarsd("models", "set", "critic", "local").output
    assert (configured.root / "scarsd.toml").read_text() == SETTINGS.replace(
        '["openai/gpt-6.2-sol", "local"]', '"local"'
    )


def test_set_says_when_the_repository_overrides_the_users_file(configured):
    assert "overrides" in scarsd("models", "set", "critic", "xai/grok-4.7", "--user").output
    assert "grok" in user_file().read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("set critic", "models set ROLE MODEL"),
        ("critic local x", "models set ROLE MODEL"),
        ("set critc local", "Did you mean critic"),
        ("set critic locl", "Did you mean local"),
        ("set critic vertex_ai/claude-sonnet-5-5", "same model"),
        ("set tdd azure/gpt-6.2-sol", "same model"),
        ("set critic sk-made-up-0123456789", "^That looks like a key, not a model. Keys belong in the environment.$"),
        ("set triage local --user", "other repositories"),
    ],
)
def test_a_choice_that_cannot_work_changes_nothing(configured, words, message):
    with pytest.raises(SetupError, match=message):
        scarsd("models", *words.split())
    assert ((configured.root / "scarsd.toml").read_text(), user_file().exists()) == (SETTINGS, False)


def test_stats_without_a_ledger_make_none(project):
    assert "No model has finished a job" in scarsd("models", "--stats").output
    assert not project.repository.state.ledger.exists()


def test_stats_count_each_role_apart_and_only_what_is_known(project):
    Story(project, "T-1").fixed().passed().delivered()
    waived = Story(project, "T-2").fixed(b"OTHER = 1\n").disputed()
    waived.journal.record(
        entries.Waived(condition="reviewed", tree=waived.state.change.candidate.tree, because="It is right")
    )
    unpriced = Story(project, "T-3", usd=None).planned()
    unpriced.end(unpriced.assign(Job.TESTS), entries.Failed, outcome="expired", reason="Slow")

    records = {record["role"]: record for record in json.loads(scarsd("models", "--stats", "--json").output)["records"]}
    counts = {
        role: [each[name] for name in ("sound", "flagged", "pending", "failed")] for role, each in records.items()
    }
    assert counts == {
        "archaeologist": [1, 0, 2, 0],
        "tdd": [2, 0, 2, 1],
        "critic": [1, 1, 0, 0],
        "triage": [0, 0, 1, 0],
    }
    assert (records["critic"]["interval"], records["triage"]["interval"]) == (list(wilson(1, 2)), None)
    shown = rows(scarsd("models", "--stats").output)
    assert "critic made-up/critic 2 1 of 2 9% to 91% 0 0 0 $0.25" in shown
    assert "tdd made-up/tdd 5 2 of 2 34% to 100% 2 0 1 unknown" in shown


def test_choosing_a_retired_model_names_its_successor(configured):
    shown = " ".join(scarsd("models", "set", "tdd", "anthropic/claude-sonnet-4-5").output.split())
    assert "Its successor is anthropic/claude-sonnet-5-5." in shown
