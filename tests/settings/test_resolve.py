import subprocess
import sys

import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Role, Settings
from scarsd.settings import catalogue
from scarsd.settings.resolve import require_keys, resolve_environment, resolve_models

SONNET, OPUS, GPT = "anthropic/claude-sonnet-5-5", "anthropic/claude-opus-5-5", "openai/gpt-6.2-sol"
LOOPBACK = "http://127.0.0.1:1/v1"
PAIR = (Role.TDD, Role.CRITIC)


def resolved(tdd=SONNET, critic=GPT, **sections):
    return resolve_models(Settings.model_validate({"roles": {"tdd": tdd, "critic": critic}, **sections}), PAIR)


@pytest.mark.parametrize("name", [SONNET, "claude-sonnet-5-5"])
def test_a_listed_model_is_completed_from_litellm_s_table(name):
    model = resolved(tdd=name).models[name]
    assert (model.family, model.api_key_env, model.context_tokens) == ("claude", "ANTHROPIC_API_KEY", 1_000_000)
    assert (model.input_price, model.output_price) == (2, 10)


def test_resolving_again_changes_nothing():
    assert resolve_models(resolved(), PAIR) == resolved()


def test_the_table_is_read_without_importing_litellm():
    code = f"import sys, scarsd.settings.catalogue as c; assert c.listing({GPT!r}); print('litellm' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_entries_are_found_throughout_the_table():
    assert all(catalogue.listing(name) for name in catalogue.model_ids()[::100])


def test_one_provider_s_price_is_not_another_s():
    assert catalogue.listing("groq/claude-sonnet-5-5") is None


def test_what_the_user_wrote_wins():
    model = resolved(critic="m", models={"m": {"id": GPT, "input_price": 0.0, "api_key_env": "MINE"}}).models["m"]
    assert (model.input_price, model.cache_read_price, model.output_price, model.api_key_env) == (0, None, 10, "MINE")


def test_a_provider_s_key_is_not_chosen_for_another_address():
    assert resolved(critic="m", models={"m": {"id": GPT, "api_base": LOOPBACK}}).models["m"].api_key_env is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"critic": []}, "No model is chosen for critic.*--critic MODEL"),
        ({"critic": "locl", "models": {"local": {"id": "openai/m"}}}, "roles.critic.*neither.*Did you mean local"),
        ({"critic": "antropic/x"}, "no provider antropic. Did you mean anthropic"),
        ({"critic": "m", "models": {"m": {"id": "my-model"}}}, "models.m.id.*names no provider"),
        ({"critic": [GPT, "vertex_ai/claude-sonnet-5-5"]}, "are the same model"),
        ({"critic": OPUS, "review": {"independence": "family"}}, r"same family \(claude\)"),
        ({"critic": [GPT, "azure/gpt-6.2-sol"], "review": {"critics": 2}}, "and the critic azure"),
        ({"review": {"critics": 2}}, "roles.critic has 1 model"),
        ({"critic": "openai/unlisted", "budget": {"usd": 1.0}}, "price of openai/unlisted is unknown"),
    ],
)
def test_models_that_cannot_work_are_refused(changes, message):
    with pytest.raises(SetupError, match=message):
        resolved(**changes)


def test_process_independence_allows_the_author_s_model():
    assert list(resolved(critic=SONNET, review={"independence": "process"}).models) == [SONNET]


def test_a_lone_critic_may_be_one_model_at_two_providers():
    assert len(resolved(critic=[GPT, "azure/gpt-6.2-sol"]).pool(Role.CRITIC)) == 2


def test_only_the_keys_of_roles_in_play_are_required():
    environ = {"OPENAI_API_KEY": "made-up", "ANTHROPIC_API_KEY": " "}
    require_keys(resolved(), [Role.CRITIC], environ)
    with pytest.raises(SetupError, match=r"ANTHROPIC_API_KEY is not set.*tdd"):
        require_keys(resolved(), PAIR, environ)


def test_ignored_environments_are_shared_unless_the_settings_say(project):
    commit = project.commit({".gitignore": "node_modules/\n", "web/package.json": "{}", "venv/tracked.py": ""})
    project.write({".venv/.gitignore": "*", ".venv/pyvenv.cfg": "", "web/node_modules/a/index.js": ""})

    def share(**sandbox):
        settings = Settings.model_validate({"tests": {"command": "pytest --junitxml={junit}"}, "sandbox": sandbox})
        return resolve_environment(project.repository, commit, settings, "/usr/bin").sandbox.share

    assert share() == (".venv", "web/node_modules")
    assert share(share=[]) == ()


def test_long_prompts_have_their_listed_prices_unless_the_user_gives_others():
    (tier,) = resolved().models[GPT].price_tiers
    assert (tier.above_tokens, tier.input_price, tier.output_price) == (272_000, 4, 15)
    assert catalogue.listing("dashscope/qwen3-coder-plus").price_tiers[0].above_tokens == 32_000
    assert resolved(critic="m", models={"m": {"id": GPT, "input_price": 1.0}}).models["m"].price_tiers is None


def test_the_tables_zero_is_a_price_only_for_a_local_model():
    names = ("sagemaker/meta-textgeneration-llama-2-7b-f", "ollama/gpt-oss:120b-cloud", "ollama_chat/llama3")
    assert [catalogue.listing(name).input_price for name in names] == [None, None, 0]


def test_one_id_cannot_be_two_critics_whatever_the_independence():
    with pytest.raises(SetupError, match="twice"):
        resolved(critic=[GPT, GPT], review={"critics": 2, "independence": "process"})


@pytest.mark.parametrize("key", ["made-up\nkey", "made-up-key\u200b", "made-up-key-that-is-in-the-settings"])
def test_a_key_that_would_be_written_down_is_refused_unquoted(key):
    settings = resolved(tests={"env": {"SERVICE": "made-up-key-that-is-in-the-settings"}})
    with pytest.raises(SetupError, match="OPENAI_API_KEY") as refusal:
        require_keys(settings, [Role.CRITIC], {"OPENAI_API_KEY": key})
    assert "made-up" not in str(refusal.value)
