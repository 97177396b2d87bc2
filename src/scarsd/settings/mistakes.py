"""Says what is wrong with the settings. A value is never repeated, since it may be a key."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pydantic import BaseModel, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from scarsd.contracts.settings import Model, MutantSettings, Settings, Stage, Suite, TeamCondition, Tests
from scarsd.contracts.text import ODD_SPACES
from scarsd.workspace.git.globs import bad_pattern

_EXPECTED = {
    "bool_type": "true or false, without quotes",
    "dict_type": 'a table, such as { NAME = "value" }',
    "finite_number": "a finite number",
    "float_type": "a number, without quotes or a unit",
    "greater_than": "more than {gt:g}",
    "greater_than_equal": "at least {ge:g}",
    "int_type": "a whole number, without quotes",
    "invalid-json-value": "text, a number, true, false, a list or a table",
    "less_than_equal": "at most {le:g}",
    "literal_error": "{expected}",
    "model_type": "a section: write [{key}] on a line, with its settings below",
    "string_too_short": "some text, not empty",
    "string_type": "text in quotes",
    "tuple_type": 'text in quotes, or a list such as ["a", "b"]',
}
_SECRET_NAME = re.compile(r"(^|[-_])(api[-_]?key|key|token|secret|password|authorization|credentials)$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"^(sk-|Bearer |AIza|gsk_|hf_|xai-|gh[pousr]_|github_pat_|lin_api_)\S{8}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20}")
_ADDRESS = re.compile(r"https?://[^/\s]+\S*")
_ADDRESS_WITH_SECRET = re.compile(r"://[^/]*@|[?&][\w-]*(key|token)=", re.IGNORECASE)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#.*""")
_RESERVED_PARAMS = {
    **dict.fromkeys(("api_base", "base_url", "custom_llm_provider", "model"), "is set by scarsd, from id and api_base"),
    **dict.fromkeys(("messages", "n", "response_format", "stream", "tools"), "is set by scarsd"),
    **dict.fromkeys(("max_retries", "num_retries", "retry_policy"), "is not needed, since scarsd retries by itself"),
    **dict.fromkeys(
        ("context_window_fallback_dict", "fallbacks", "model_list"),
        "would let a model answer that the record does not name; a list in [roles] is a pool",
    ),
}
_EXAMPLES = {"run": "ruff check .", "holds": "scarsd.lines_changed <= 400"}
_KEY_REMEDY = "Put the key in an environment variable, and give that variable's name as api_key_env."


@dataclass(frozen=True)
class Mistake:
    key: tuple[str, ...]
    text: str


def explain(error: ValidationError) -> list[Mistake]:
    """Turn each of pydantic's errors into a cause and a remedy."""
    return [_explain(details) for details in error.errors(include_url=False)]


def model_mistakes(settings: Settings) -> Iterator[Mistake]:
    """Find values that have the right type but are wrong. Above all, find keys: every record copies the settings."""
    for name, model in settings.models.items():
        for problem in _model_problems(model):
            yield Mistake(("models", name), f"models.{name}.{problem}")
    for role, names in settings.roles:
        if any(map(looks_like_key, names)):
            yield Mistake(("roles", role), f"roles.{role} seems to hold a key. {_KEY_REMEDY}")
        if "" in names:
            yield Mistake(("roles", role), f"roles.{role} has an empty name. Give a litellm id or a name in [models].")


def suite_mistakes(tests: Tests) -> Iterator[Mistake]:
    """Find settings that would be ignored, because each suite has its own."""
    for key in ("command", "runner", "select", "reports", "folder"):
        if tests.suites and getattr(tests, key):
            yield Mistake(("tests", key), f"tests.{key} cannot go with tests.suites. Move it under [[tests.suites]].")
    if tests.left_out:
        yield Mistake(("tests", "left_out"), "tests.left_out is set by scarsd. Remove it, and list tests.suites.")


def mutant_mistakes(mutants: MutantSettings) -> Iterator[Mistake]:
    if (pattern := bad_pattern(mutants.ignore)) is not None:
        yield Mistake(
            ("mutants", "ignore"), f"{pattern!r} in mutants.ignore can match no file. Write it as in .gitignore."
        )


def command_mistakes(settings: Settings) -> Iterator[Mistake]:
    """Find commands that look right, and that a shell would split into other words."""
    tests = settings.tests
    commands: list[tuple[tuple[str, ...], str | None]] = [(("sandbox", "service"), settings.sandbox.service)]
    commands += [(("tests", key), getattr(tests, key)) for key in ("command", "setup", "select")]
    commands += [
        (("tests", "suites", key), getattr(each, key)) for each in tests.suites for key in ("command", "select")
    ]
    commands += [(("stages", name, "run"), stage.run) for name, stage in settings.stages.items()]
    for key, command in commands:
        if problem := odd_space_in(command or ""):
            yield Mistake(key, f"{'.'.join(key)} {problem}")


def odd_space_in(command: str) -> str | None:
    """Describe the first space in a command that a shell does not take for one. In quotes, it may be meant."""
    unquoted = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), command)
    if not (found := re.search(f"[{ODD_SPACES}]", unquoted)):
        return None
    return (
        f"has a {unicodedata.name(found[0]).lower()} (U+{ord(found[0]):04X}) at character {found.end()}, which a shell "
        "takes for part of a word. Type the command again with plain spaces, or put that one in quotes."
    )


def looks_like_key(text: str) -> bool:
    return bool(_SECRET_VALUE.match(text))


def is_variable_name(text: str) -> bool:
    """Tell a variable's name from a key, though many keys have only the characters of a name."""
    return bool(_VARIABLE.fullmatch(text)) and not (_RANDOM_RUN.search(text) or looks_like_key(text))


def suggestion(word: str, choices: Collection[str]) -> str | None:
    """Return `Did you mean …?` if one of the choices is close."""
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {close[0]}?" if close else None


def _explain(details: ErrorDetails) -> Mistake:
    key = tuple(part for part in details["loc"] if isinstance(part, str))[:4]
    dotted, context = ".".join(key), details.get("ctx", {})
    match details["type"]:
        case "extra_forbidden":
            text = f"unknown key {dotted}. {_nearest_key(key)}"
        case "missing":
            text = f'{dotted} is missing. Add it, as in {key[-1]} = "{_EXAMPLES.get(key[-1], "provider/model")}".'
        case "value_error":
            text = f"in [{dotted}], {context['error']}."
        case "tuple_type" | "model_type" if key == ("tests", "suites"):
            text = "tests.suites must be a list of tables. Start each suite with [[tests.suites]] on a line."
        case kind if kind in _EXPECTED:
            text = f"{dotted} must be {_EXPECTED[kind].format(key=dotted, **context)}."
        case _:
            text = f"{dotted} is not valid. {details['msg']}."
    return Mistake(key, text)


def _nearest_key(key: tuple[str, ...]) -> str:
    sections = {
        name: field.annotation.model_fields
        for name, field in Settings.model_fields.items()
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
    }
    if key[0] in ("models", "fleet") and _SECRET_NAME.search(key[-1]):
        return _KEY_REMEDY
    if key[0] in ("tracker", "forge") and _SECRET_NAME.search(key[-1]):
        return "Put the token in an environment variable, and give that variable's name as token_env."
    if key[:2] == ("tests", "suites"):
        return suggestion(key[-1], Suite.model_fields) or f"A suite's keys are {', '.join(Suite.model_fields)}."
    tables = {"stages": Stage.model_fields, "conditions": TeamCondition.model_fields}
    siblings = Settings.model_fields if len(key) == 1 else (sections | tables).get(key[0], Model.model_fields)
    elsewhere = [f"Did you mean {key[-1]} under [{name}]?" for name, keys in sections.items() if key[-1] in keys]
    if elsewhere and key[0] not in ("models", *tables):
        return elsewhere[0]
    return suggestion(key[-1], siblings) or f"The keys here are {', '.join(siblings)}."


def _model_problems(model: Model) -> Iterator[str]:
    if model.api_key_env is not None and not is_variable_name(model.api_key_env):
        yield "api_key_env must be the name of an environment variable, such as OPENAI_API_KEY, not a key or $NAME."
    if model.api_base is not None:
        if _ADDRESS_WITH_SECRET.search(model.api_base):
            yield f"api_base seems to hold a key or a password. {_KEY_REMEDY}"
        elif not _ADDRESS.fullmatch(model.api_base):
            yield "api_base must be an address that starts with http:// or https://."
    if model.program:
        yield from _program_problems(model, model.program.title)
    for name, value in model.params.items():
        if name in _RESERVED_PARAMS:
            yield f"params.{name} {_RESERVED_PARAMS[name]}. Remove it."
        elif _holds_secret(name, value):
            yield f"params.{name} seems to hold a key. {_KEY_REMEDY}"


def _program_problems(model: Model, title: str) -> Iterator[str]:
    written = model.model_dump(exclude_defaults=True, exclude={"id", "api_base", "api_key_env", "family", "vision"})
    params = [f"params.{name}" for name in written.pop("params", ()) if name != "reasoning_effort"]
    for name in ("input_price", "output_price"):
        if written.pop(name, 0):
            yield f"{name} can only be 0, which says that your plan covers {title}. scarsd cannot see what it costs."
    for name in (*written, *params):
        yield f"{name} means nothing to {title}. Remove it."


def _holds_secret(name: str, value: JsonValue) -> bool:
    if isinstance(value, dict):
        return any(_holds_secret(*entry) for entry in value.items())
    if isinstance(value, list):
        return any(_holds_secret(name, item) for item in value)
    if not isinstance(value, str) or name == "prompt_cache_key":
        return False
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.match(value))
