"""Works out what one call cost, by the prices pinned in the worker's record."""

import json
from dataclasses import dataclass
from typing import Any, Self

from scarsd.contracts.settings import Model
from scarsd.contracts.transcript import Usage

_PICTURE = "." * 6_000  # Providers scale a picture down, and charge by its pixels and not its bytes.


def estimate_tokens(value: object) -> int:
    """Errs on the high side, as a cap should. A real tokenizer would have to be downloaded."""
    return len(json.dumps(value, ensure_ascii=False, default=lambda _: _PICTURE).encode(errors="replace")) // 3


@dataclass(frozen=True)
class Tokens:
    prompt: int  # The cache's reads and writes are part of it.
    completion: int
    cache_read: int = 0
    cache_write: int = 0

    @classmethod
    def of_call(cls, usage: dict[str, Any], sent: object, received: object) -> Self:
        """What a server leaves out is estimated, or no cap would ever trip."""

        def count(fields: dict[str, Any], name: str) -> int:
            return max(int(fields.get(name) or 0), 0)

        prompt = count(usage, "prompt_tokens") or estimate_tokens(sent)
        # Some providers bill reasoning and count it in the total alone.
        completion = max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt)
        cache = usage.get("prompt_tokens_details") or {}
        cache_read, cache_write = count(cache, "cached_tokens"), count(cache, "cache_write_tokens")
        return cls(prompt, completion or estimate_tokens(received), cache_read, cache_write)

    def cost(self, model: Model) -> Usage:
        total = self.prompt + self.completion
        if model.input_price is None or model.output_price is None:
            return Usage(tokens=total, usd=None)
        reached = [tier for tier in model.price_tiers or () if self.prompt > tier.above_tokens]
        tier = max(reached, key=lambda tier: tier.above_tokens, default=None)
        fresh, output = (tier.input_price, tier.output_price) if tier else (model.input_price, model.output_price)
        read, write = (tier or model).cache_read_price, (tier or model).cache_write_price
        priced = (
            (max(self.prompt - self.cache_read - self.cache_write, 0), fresh),
            (self.cache_read, fresh if read is None else read),
            (self.cache_write, fresh if write is None else write),
            (self.completion, output),
        )
        return Usage(tokens=total, usd=sum(tokens * price for tokens, price in priced) / 1_000_000)
