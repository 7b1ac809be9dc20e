"""What a log's recorded usage says: what was paid, and where the real cache was lost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prunebench.billing.price_list import HOUR_WRITE, PriceList
from prunebench.billing.prices import Prices
from prunebench.billing.tariffs import LOST_SHARE, Tariff, tariffs_of
from prunebench.history.conversations import Recorded, Step

CHARACTERS_A_TOKEN = 4


@dataclass
class Paid:
    """Every figure is a sum over requests, at the list prices of the log's own models."""

    dollars: float = 0
    requests: int = 0
    lost_after_a_pause: int = 0
    lost_to_a_change: int = 0
    lost_dollars: float = 0

    def __add__(self, other: "Paid") -> "Paid":
        return Paid(**{name: value + getattr(other, name) for name, value in vars(self).items()})


class Shown(NamedTuple):
    """Of one request. The fields are those of `traffic.Row`."""

    real_cache: float = math.nan
    paused: bool = False
    other_dollars: float = 0


class RecordedBill:
    def __init__(self, steps: Sequence[Step], list_prices: PriceList) -> None:
        self.tariffs = tariffs_of(steps)
        self.paid = Paid()
        self.shown: list[Shown] = []
        self._list_prices = list_prices
        last_with_model: dict[str | None, Step] = {}  # a cache belongs to one model
        for step, tariff in zip(steps, self.tariffs, strict=True):
            self.shown.append(self._add(step, last_with_model.get(step.model), tariff))
            last_with_model[step.model] = step

    def _add(self, step: Step, before: Step | None, tariff: Tariff) -> Shown:
        usage = step.usage
        if not usage and step.same_start is not None:  # a cache holds no more than the start that is the same
            return Shown(real_cache=step.same_start / CHARACTERS_A_TOKEN)
        if not usage or not step.billed:
            return Shown()
        prices = self._list_prices.of(Tariff(tariff.model, fast=usage.fast, rate=tariff.rate))
        other_dollars = self._other_passes(usage, prices)
        self.paid.dollars += usage.dollars or list_price(usage, prices) + other_dollars
        self.paid.requests += 1

        cache = self._list_prices.of(tariff)
        lost_tokens = _lost_tokens(usage, before, cache)
        if not lost_tokens:
            return Shown(math.inf, False, other_dollars)
        paused = _has_lapsed(cache, before, step)
        if paused:
            self.paid.lost_after_a_pause += 1
        else:
            self.paid.lost_to_a_change += 1
        paid_instead = cache.cache_write if usage.written else 1
        input_rate, _ = prices.rates(usage.prompt)
        self.paid.lost_dollars += lost_tokens * (paid_instead - prices.cache_read) * input_rate
        return Shown(usage.read, paused, other_dollars)

    def _other_passes(self, usage: Recorded, own_prices: Prices) -> float:
        """Their dollars. An advisor's pass may be another model's."""
        return sum(
            list_price(each, self._list_prices.of(Tariff(model)) if model else own_prices)
            for model, each in usage.other_passes
        )


def _lost_tokens(usage: Recorded, before: Step | None, cache: Prices) -> int:
    """Those of the request before that were not read from the cache. 0 where it held, but for rounding."""
    if not before or not before.usage or not cache.caching:
        return 0
    expected = min(before.usage.prompt, usage.prompt)
    if expected < cache.cache_minimum or usage.read >= LOST_SHARE * expected - cache.cache_step:
        return 0
    return expected - usage.read


def _has_lapsed(cache: Prices, before: Step | None, step: Step) -> bool:
    if not before or not before.time or not step.time:
        return False
    return step.time - before.time > (cache.cache_seconds or math.inf)


def list_price(usage: Recorded, prices: Prices) -> float:
    input_rate, output_rate = prices.rates(usage.prompt)
    for_an_hour = usage.written_for_an_hour
    writes = (usage.written - for_an_hour) * prices.cache_write + for_an_hour * HOUR_WRITE
    return (usage.plain + usage.read * prices.cache_read + writes) * input_rate + usage.output * output_rate
