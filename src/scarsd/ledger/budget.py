"""What is left of a ticket's budget.

A `budget.tokens` that is set counts every token as one. That makes a poor default, since a cached token can cost a
twentieth of a fresh one. So without it, a model that costs money draws on dollars, and only the others on tokens.
"""

from scarsd.contracts.settings import DEFAULT_USD, Model, Role
from scarsd.ledger.state.history import History
from scarsd.ledger.state.ticket import TicketState


def why_spent(ticket: TicketState) -> str | None:
    """Why no more work may start, if that is so."""
    budget, spent = ticket.settings.budget, ticket.history.spent
    if budget.tokens is not None and spent.tokens >= budget.tokens:
        return f"{spent.tokens:,} tokens are spent, and budget.tokens is {budget.tokens:,}."
    if budget.usd is not None and spent.usd is None:
        return "Earlier work had no price, so budget.usd cannot be enforced."
    if budget.usd is not None and (spent.usd or 0) >= budget.usd:
        return f"${spent.usd:.2f} is spent, and budget.usd is {budget.usd:.2f}."
    if budget.tokens is not None:
        return None
    if (tokens := _unpriced_tokens(ticket.history)) >= budget.token_limit:
        return (
            f"{tokens:,} tokens are spent on models without a price, and the default limit is {budget.token_limit:,}. "
            f"Set budget.tokens above {spent.tokens:,}."
        )
    if budget.usd is None and (usd := _known_usd(ticket.history)) >= DEFAULT_USD:
        models = [model for role in Role for model in ticket.settings.pool(role)]
        # budget.usd would be refused if any model has no price, whether or not it has worked yet.
        is_priced = spent.usd is not None and all(each.is_priced for each in models)
        remedy = "Set a higher budget.usd" if is_priced else f"Set budget.tokens above {spent.tokens:,}"
        return f"${usd:.2f} is spent, and the default limit is ${DEFAULT_USD:.2f}. {remedy}."
    return None


def left_for(ticket: TicketState, model: Model) -> tuple[int, float | None]:
    """The tokens and the dollars that this model may still spend."""
    budget = ticket.settings.budget
    usd = None if budget.usd is None else budget.usd - _known_usd(ticket.history)
    if budget.tokens is not None:
        return budget.tokens - ticket.history.spent.tokens, usd
    if not model.costs_money:
        return budget.token_limit - _unpriced_tokens(ticket.history), usd
    usd = (budget.usd or DEFAULT_USD) - _known_usd(ticket.history)
    cheapest = min(filter(None, (model.input_price, model.output_price, model.cache_read_price)))
    # As many tokens as the dollars could buy, so that it is the dollars that run out.
    return round(usd / cheapest * 1_000_000), usd


def _known_usd(history: History) -> float:
    return sum(worker.ending.usage.usd or 0 for worker in history.workers.values() if worker.ending)


def _unpriced_tokens(history: History) -> int:
    unpriced = (worker for worker in history.workers.values() if not worker.record.model.costs_money)
    return sum(worker.ending.usage.tokens for worker in unpriced if worker.ending)
