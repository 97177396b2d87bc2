import pytest

from scarsd.contracts.results import Job
from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage
from scarsd.ledger.budget import left_for, why_spent
from scarsd.ledger.entries import Failed
from tests.support.ledgers import History

PRICED = Model(id="priced", input_price=2.0, output_price=10.0, cache_read_price=0.1)
FREE = Model(id="free", input_price=0.0, output_price=0.0)
UNKNOWN = Model(id="unknown")


def after(*work, critic=PRICED, **budget):
    models = {"author": PRICED, "judge": critic}
    roles = {"archaeologist": "author", "tdd": "author", "critic": "judge", "triage": "author"}
    history = History(budget=budget, roles=roles, models=models)
    for model, tokens, usd in work:
        worker = history.assign(Job.PLAN, model=model).state.history.running[0].record.id
        usage = Usage(tokens=tokens, usd=usd)
        history.add(Failed(worker=worker, transcript=None, usage=usage, outcome="failed", reason="", permanent=False))
    return history.state


def test_the_default_outlasts_cheap_cached_work_beside_a_model_without_a_price():
    ticket = after((UNKNOWN, 1_000_000, None), (PRICED, 20_000_000, 2.0))
    assert why_spent(ticket) is None
    assert left_for(ticket, PRICED) == (80_000_000, 8.0)
    assert left_for(ticket, UNKNOWN) == (4_000_000, None)


def test_the_default_stops_at_ten_dollars_and_names_a_setting_that_would_be_accepted():
    assert "Set a higher budget.usd" in why_spent(after((PRICED, 5_000_000, 10.0)))
    assert "Set budget.tokens above 5,000,001" in why_spent(after((UNKNOWN, 1, None), (PRICED, 5_000_000, 10.0)))
    assert "Set budget.tokens above 5,000,000" in why_spent(after((PRICED, 5_000_000, 10.0), critic=UNKNOWN))


@pytest.mark.parametrize(("model", "usd"), [(UNKNOWN, None), (FREE, 0.0)])
def test_the_default_counts_tokens_where_dollars_say_nothing(model, usd):
    assert why_spent(after((model, 4_999_999, usd))) is None
    assert "budget.tokens" in why_spent(after((model, 5_000_000, usd)))


def test_tokens_that_are_set_all_count_as_one_and_bring_no_limit_on_dollars():
    assert "budget.tokens is 5,000,000" in why_spent(after((PRICED, 5_000_000, 0.5), tokens=5_000_000))
    ticket = after((PRICED, 4_000_000, 30.0), tokens=5_000_000)
    assert (why_spent(ticket), left_for(ticket, PRICED)) == (None, (1_000_000, None))


def test_dollars_that_are_set_replace_the_default():
    ticket = after((PRICED, 9_000_000, 18.0), usd=20.0)
    assert (why_spent(ticket), left_for(ticket, PRICED)) == (None, (20_000_000, 2.0))
