"""Reads what litellm knows of models and providers from its data files, since importing it takes seconds."""

import json
import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from scarsd.contracts.base import SetupError
from scarsd.contracts.settings import PriceTier

# litellm keeps these in code, not in its data files.
_KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "cerebras": "CEREBRAS_API_KEY",
    "deepinfra": "DEEPINFRA_API_KEY",
    "deepseek": "DEEPSEEK_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "groq": "GROQ_API_KEY",
    "mistral": "MISTRAL_API_KEY",
    "moonshot": "MOONSHOT_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "xai": "XAI_API_KEY",
    "zai": "ZAI_API_KEY",
}
_UNLISTED_PROVIDERS = ("aiohttp_openai", "custom_openai", "ollama_chat", "sagemaker_nova", "vertex_ai_beta")
_ALIASES = {"ollama_chat": "ollama", "vertex_ai_beta": "vertex_ai"}
_PRICE_FIELDS = {
    "input_price": "input_cost_per_token",
    "output_price": "output_cost_per_token",
    "cache_read_price": "cache_read_input_token_cost",
    "cache_write_price": "cache_creation_input_token_cost",
}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
# Elsewhere the table's 0 can mean that it does not know, or that the model is not billed by the token.
_COSTS_NOTHING = re.compile(r"^(ollama|lemonade)/(?!.*cloud$)|[-:]free$")


@dataclass(frozen=True)
class Listing:
    """One model in litellm's table. Prices are dollars for a million tokens."""

    provider: str
    input_price: float | None
    output_price: float | None
    cache_read_price: float | None
    cache_write_price: float | None
    price_tiers: tuple[PriceTier, ...] | None
    context_tokens: int | None
    vision: bool
    retires: date | None
    successor: str | None
    reasons_only_if_asked: bool


def listing(model_id: str) -> Listing | None:
    """Return the table's entry for an id, with or without its provider."""
    prefix, _, name = model_id.partition("/")
    provider = _ALIASES.get(prefix, prefix)
    if not name:
        return _entry(model_id)
    if found := _entry(f"{provider}/{name}"):
        return found
    # Some providers' models are listed bare, but another provider's price for the same model says nothing.
    bare = _entry(name.removeprefix("converse/").removeprefix("responses/"))
    return bare if bare and bare.provider.startswith(provider) else None


def key_variable(provider: str) -> str | None:
    """Name the variable that usually holds a provider's key. None leaves it to litellm, as for cloud credentials."""
    return _KEY_VARIABLES.get(provider) or _compatible_providers().get(provider, {}).get("api_key_env")


def is_provider(name: str) -> bool:
    return name in _KEY_VARIABLES or name in providers()


@cache
def providers() -> frozenset[str]:
    documented = json.loads(_read("provider_endpoints_support_backup.json"))["providers"]
    listed = {key.partition("/")[0] for key in model_ids() if "/" in key}
    return frozenset({*documented, *listed, *_compatible_providers(), *_KEY_VARIABLES, *_UNLISTED_PROVIDERS})


def model_ids() -> list[str]:
    return [key for key, entry in json.loads(_table()).items() if entry.get("mode") in ("chat", "responses")]


@cache
def _entry(key: str) -> Listing | None:
    # Parsing one entry, and not all five megabytes, keeps this out of a command's start-up time.
    table, opening = _table(), f"{json.dumps(key)}: {{"
    start = table.rfind(opening)
    if start < 0:
        return None
    entry, _ = json.JSONDecoder().raw_decode(table, start + len(opening) - 1)
    if entry.get("mode") not in ("chat", "responses"):
        return None

    # A table has tiers in one of two forms: a list of ranges, or further fields that name their threshold.
    steps = {int(tier["range"][0]): _prices(tier) for tier in entry.get("tiered_pricing", ()) if "range" in tier}
    steps |= {int(found[2]) * 1000: _prices(entry, found[1]) for field in entry if (found := _TIER.fullmatch(field))}
    prices = steps.pop(0, {}) | _prices(entry)
    if not prices.get("input_price") and not _COSTS_NOTHING.search(key):
        prices, steps = {}, {}
    return Listing(
        provider=entry["litellm_provider"],
        input_price=prices.get("input_price"),
        output_price=prices.get("output_price"),
        cache_read_price=prices.get("cache_read_price"),
        cache_write_price=prices.get("cache_write_price"),
        price_tiers=tuple(
            PriceTier.model_validate({"above_tokens": above, "output_price": prices["output_price"], **higher})
            for above, higher in sorted(steps.items())
            if "output_price" in prices and "input_price" in higher
        )
        or None,
        context_tokens=int(entry.get("max_input_tokens") or 0) or None,
        vision=bool(entry.get("supports_vision")),
        retires=date.fromisoformat(entry["deprecation_date"]) if "deprecation_date" in entry else None,
        successor=entry.get("successor_model"),
        reasons_only_if_asked=entry.get("default_reasoning_effort") == "none",
    )


def _prices(entry: dict[str, Any], suffix: str = "") -> dict[str, float]:
    listed = {name: entry.get(field + suffix) for name, field in _PRICE_FIELDS.items()}
    return {name: round(float(price) * 1e6, 6) for name, price in listed.items() if price is not None}


def _table() -> str:
    return _read("model_prices_and_context_window_backup.json")


@cache
def _compatible_providers() -> Any:
    return json.loads(_read("llms/openai_like/providers.json"))


@cache
def _read(name: str) -> str:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        raise SetupError("litellm is not installed. Install scarsd again, with its dependencies.")
    return (Path(spec.origin).parent / name).read_text(encoding="utf-8")
