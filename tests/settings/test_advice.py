from datetime import date

import pytest

from scarsd.contracts.settings import Model, Roles, Settings
from scarsd.settings.advice import model_warnings


def warnings(model_id, today, **settings):
    models = {"it": Model(id=model_id, **settings)}
    return model_warnings(Settings(roles=Roles(tdd="it", triage="it"), models=models), today)


@pytest.mark.parametrize(
    ("model_id", "successor"),
    [
        ("openai/gpt-5", "openai/gpt-6.2-sol"),
        ("gpt-5", "gpt-6.2-sol"),
        ("anthropic/claude-sonnet-4-5", "anthropic/claude-sonnet-5-5"),
        ("mistral/mistral-medium-latest", "mistral/mistral-large-4"),
    ],
)
def test_a_retired_model_is_named_once_with_its_successor(model_id, successor):
    (warning,) = warnings(model_id, date(2028, 1, 1))
    assert warning.startswith(f"{model_id} was retired on")
    assert warning.endswith(f"Its successor is {successor}.")


def test_a_retirement_is_announced_only_when_it_is_near():
    assert not warnings("openai/gpt-5", date(2026, 9, 1))
    assert "will be retired on 2026-12-11" in warnings("openai/gpt-5", date(2026, 11, 1))[0]


def test_a_model_that_does_not_reason_is_named_until_it_is_asked_to():
    assert "params.reasoning_effort" in warnings("openai/gpt-5.4", date(2026, 1, 1))[0]
    assert not warnings("openai/gpt-5.4", date(2026, 1, 1), params={"reasoning_effort": "low"})
