"""Warns about the chosen models. A warning stops no run, because litellm's table may be out of date."""

from collections.abc import Iterator
from datetime import date, timedelta

from scarsd.contracts.settings import Model, Role, Settings
from scarsd.settings import catalogue

_NOTICE = timedelta(days=60)


def model_warnings(settings: Settings, today: date) -> list[str]:
    """Return each warning once, however many roles its model has."""
    models = (model for role in Role for model in settings.pool(role))
    return list(dict.fromkeys(warning for model in models for warning in _warnings(model, today)))


def _warnings(model: Model, today: date) -> Iterator[str]:
    listing = catalogue.listing(model.id)
    if listing is None:
        return
    if listing.retires and listing.retires <= today + _NOTICE:
        tense = "was" if listing.retires <= today else "will be"
        remedy = (
            f"Its successor is {_with_provider(model, listing.successor)}" if listing.successor else "Choose another"
        )
        yield f"{model.id} {tense} retired on {listing.retires}, by litellm's table. {remedy}."
    if listing.reasons_only_if_asked and "reasoning_effort" not in model.params:
        yield f'{model.id} does no reasoning unless asked. Set params.reasoning_effort = "medium" under [models].'


def _with_provider(model: Model, name: str) -> str:
    """The table leaves the provider out of some names."""
    provider, _, rest = model.id.partition("/")
    return f"{provider}/{name.removeprefix(f'{provider}/')}" if rest else name
