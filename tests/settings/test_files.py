import pytest

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import Model, Settings
from scarsd.settings.files import load, user_file

KEY = "sk-made-up-0123456789abcdefghij"


def write_user_file(text):
    user_file().parent.mkdir(parents=True)
    user_file().write_text(text)


def test_no_file_means_the_defaults(project):
    assert load(project.repository).settings == Settings()


def test_flags_override_the_repository_which_overrides_the_user(loaded):
    write_user_file("[budget]\ntokens = 1\nrounds = 1\nworker_steps = 1\n")
    flags = {"budget.rounds": 3, "budget.tokens": None, "roles.critic": ["x"], "roles.tdd": []}
    result = loaded("[budget]\ntokens = 2\nrounds = 2\n", flags=flags)
    budget = result.settings.budget
    assert (budget.worker_steps, budget.tokens, budget.rounds) == (1, 2, 3)
    assert result.sources == {
        "budget.worker_steps": str(user_file()),
        "budget.tokens": "scarsd.toml",
        "budget.rounds": "--rounds",
        "roles.critic": "--critic",
    }


def test_a_model_that_is_defined_again_inherits_no_key(loaded):
    write_user_file('[models.m]\nid = "openai/a"\napi_key_env = "MY_KEY"\n')
    settings = loaded('[models.m]\nid = "openai/b"\napi_base = "http://127.0.0.1:1"\n').settings
    assert settings.models["m"] == Model(id="openai/b", api_base="http://127.0.0.1:1")


def test_a_commit_s_settings_ignore_the_checkout_s(project, loaded):
    commit = project.commit({"scarsd.toml": "[budget]\nrounds = 7\n"})
    assert loaded("not even toml", at=commit).settings.budget.rounds == 7


def test_a_file_saved_on_windows_or_pasted_from_a_page_loads(loaded):
    assert loaded("\r\n[budget]\r\n\xa0\xa0rounds = 7 # café\r\n".encode("utf-16")).settings.budget.rounds == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sandbox]\nnetwrok = true", "unknown key sandbox.netwrok. Did you mean network?"),
        ("[budgets]\nrounds = 1", "unknown key budgets. Did you mean budget?"),
        ("rounds = 1", "unknown key rounds. Did you mean rounds under [budget]?"),
        ("[budget]\nwall_clock = 1", "unknown key budget.wall_clock. The keys here are tokens, usd,"),
        ('[budget]\nrounds = "3"', "budget.rounds must be a whole number, without quotes."),
        ("[budget]\nusd = 0", "budget.usd must be more than 0."),
        ("[budget]\nusd = nan", "budget.usd must be"),
        ("[review]\nquorum = 0", "review.quorum must be at least 1."),
        ("[review]\nquorum = 2", "in [review], quorum is 2, but critics is 1."),
        ('[sandbox]\nbackend = "docker"', "sandbox.backend must be 'bubblewrap' or 'none'."),
        ("[tests]\nenv = { DEBUG = 1 }", "tests.env.DEBUG must be text in quotes."),
        ("[roles]\ntdd = 4", "roles.tdd must be text in quotes, or a list"),
        ('[roles]\ncritic = ""', "roles.critic has an empty name."),
        ('roles = "x"', "roles must be a section"),
        ('[models.m]\nfamily = "x"', "models.m.id is missing."),
        ('[models.m]\nid = "a/b"\napi_base = "localhost:80"', "models.m.api_base must be an address"),
        ('[models.m]\nid = "a/b"\nparams = { base_url = "x" }', "models.m.params.base_url is set by scarsd"),
    ],
)
def test_a_mistake_is_named_with_its_file_key_and_remedy(loaded, text, message):
    with pytest.raises(SetupError) as refusal:
        loaded(text)
    assert str(refusal.value).startswith(f"scarsd.toml: {message}")


def test_each_mistake_is_laid_at_its_own_source(loaded):
    write_user_file("[budget]\ntokens = 0\n")
    with pytest.raises(SetupError) as refusal:
        loaded("[budget]\nworker_s = 5\n", flags={"budget.rounds": 0})
    assert [line.partition(": ")[0] for line in str(refusal.value).splitlines()] == [str(user_file()), "--rounds"]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("[roles]\ntdd = “x”\n", "curly quotes"),
        ("\n```toml\n[roles]\n```\n", "Markdown fence"),
        ("[roles]\n[roles]\n", "Keep one"),
        ('[tests]\ncommand = "a\\pytest"\n', "single quotes"),
        ("[roles]\ntdd = x\n", 'key = "text"'),
    ],
)
def test_bad_syntax_is_named_with_its_line(loaded, text, remedy):
    with pytest.raises(SetupError, match=rf"scarsd\.toml is not valid TOML: .*line 2.*{remedy}"):
        loaded(text)


@pytest.mark.parametrize(
    "line",
    [
        f'api_key_env = "{KEY}"',
        'api_key_env = "made_up_0123456789abcdefghij"',
        f"api_key_env = {KEY}",
        f'api_key = "{KEY}"',
        f'api_base = "http://me:{KEY}@127.0.0.1:1"',
        f'params = {{ api_key = "{KEY}" }}',
        'params = { extra_headers = { X-Api-Key = "0123456789" } }',
        f'params = {{ user = "{KEY}" }}',
    ],
)
def test_a_pasted_key_is_refused_and_not_repeated(loaded, line):
    with pytest.raises(SetupError) as refusal:
        loaded(f'[models.m]\nid = "openai/m"\n{line}\n')
    assert "0123456789" not in str(refusal.value)


def test_ordinary_params_are_not_taken_for_keys(loaded):
    text = '[models.m]\nid = "openai/m"\napi_key_env = "team2_key"\nparams = { max_tokens = 9, stop = ["END"] }\n'
    assert loaded(text).settings.models["m"].params == {"max_tokens": 9, "stop": ["END"]}


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('[tests]\ncommand = "pytest\xa0-q"', "tests.command has a no-break space .* at character 7"),
        ('[[tests.suites]]\ncommand = "\u200bpytest"', "tests.suites.command has a zero width space"),
        ('[stages.lint]\nrun = "! grep -r\u202fTODO ."', "stages.lint.run has a narrow no-break space"),
    ],
)
def test_a_space_that_a_shell_would_not_split_at_is_refused(loaded, text, key):
    with pytest.raises(SetupError, match=key):
        loaded(text)


def test_a_no_break_space_in_quotes_is_meant(loaded):
    assert "\xa0" in loaded("[stages.lint]\nrun = \"! grep -r '\xa0' docs\"").settings.stages["lint"].run
