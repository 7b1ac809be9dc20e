"""Dollars, with the provider's prompt cache: a prefix that an earlier request sent is cheap, and the rest is not."""

import datetime
from bisect import bisect_left

import numpy as np
from pydantic import Field

from prunebench.settings import Settings


class Price(Settings):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def dollars(self, prompt_tokens: float, completion_tokens: float) -> float:
        return (prompt_tokens * self.input + completion_tokens * self.output) / 1e6


class Prices(Price):
    model: str
    as_of: datetime.date
    caching: bool = True
    cache_read: float = Field(ge=0)  # times the input price
    cache_write: float = Field(ge=0)
    cache_minimum: int = Field(1024, ge=0)  # tokens
    cache_step: int = Field(1, ge=1)
    cache_seconds: float | None = Field(None, gt=0)
    pruner: Price  # the cheap model behind llm_prompt and the summaries


class PromptCache:
    """A provider's cache over the requests of one conversation."""

    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self._last_sent: dict[int, float | None] = {}

    def bill(self, parts: np.ndarray, sizes: np.ndarray, reply_tokens: int, time: float | None = None) -> float:
        """The price of a request. `parts` has a number for each of its messages, equal for equal messages."""
        prices, ends = self._prices, np.cumsum(sizes)
        total = int(ends[-1])
        if not prices.caching or total < prices.cache_minimum:
            return prices.dollars(total, reply_tokens)
        prefixes = _prefix_hashes(parts)
        shared = bisect_left(prefixes, True, key=lambda prefix: not self._holds(prefix, time))
        read = int(ends[shared - 1]) if shared else 0
        read = 0 if read < prices.cache_minimum else read - (read - prices.cache_minimum) % prices.cache_step
        self._last_sent.update(dict.fromkeys(prefixes, time))
        return prices.dollars(read * prices.cache_read + (total - read) * prices.cache_write, reply_tokens)

    def _holds(self, prefix: int, now: float | None) -> bool:
        if prefix not in self._last_sent:
            return False
        then, lifetime = self._last_sent[prefix], self._prices.cache_seconds
        return now is None or then is None or lifetime is None or now - then <= lifetime


def _prefix_hashes(parts: np.ndarray) -> list[int]:
    mixed = (parts.astype(np.uint64) << np.uint64(24)) + np.arange(1, len(parts) + 1, dtype=np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(multiplier)
    return list(np.cumsum(mixed).tolist())
