"""The shipped example and the reference keep up with the settings."""

import re
import tomllib
from pathlib import Path

import pytest

from scarsd.contracts.settings import Model, Role, Settings, Stage, TeamCondition
from scarsd.contracts.shipped import shipped
from scarsd.settings.resolve import resolve_models

EXAMPLE = shipped("config/scarsd.toml").read_text()
UNCOMMENTED = re.sub(r"(?m)^# (?=\w+ = |\[)", "", EXAMPLE)
TABLES = {"models": Model, "stages": Stage, "conditions": TeamCondition}
KEYS = {name: set(section) for name, section in Settings().model_dump().items()}
KEYS["tests"].remove("left_out")  # Only scarsd sets it.
KEYS |= {section: set(kind.model_fields) for section, kind in TABLES.items()}


def test_the_example_gives_the_defaults(loaded):
    assert loaded(EXAMPLE).settings == Settings()


def test_the_example_shows_every_key():
    shown = tomllib.loads(UNCOMMENTED)
    shown |= {section: next(iter(shown[section].values())) for section in TABLES}
    assert {name: set(section) for name, section in shown.items()} == KEYS


def test_the_example_works_with_every_line_uncommented(loaded):
    assert resolve_models(loaded(UNCOMMENTED).settings, list(Role)).pool(Role.CRITIC)[1].id == "openai/my-model"


def test_the_reference_covers_every_key():
    reference = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert {key for keys in KEYS.values() for key in keys if f"`{key}`" not in reference} == set()


@pytest.mark.parametrize("name", ["one-vendor", "mixed-vendors", "ollama", "llama-cpp"])
def test_each_set_of_models_that_is_shipped_is_whole_priced_and_names_its_keys(loaded, name):
    text = shipped(f"config/{name}.toml").read_text()
    models = resolve_models(loaded(text).settings, list(Role)).models.values()
    assert all(None not in (model.input_price, model.output_price, model.context_tokens) for model in models)
    assert {model.api_key_env for model in models} - {None} == set(re.findall(r"\w+_API_KEY", text))
