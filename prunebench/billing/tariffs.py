"""What each request is priced as: its model, and the terms that the log's recorded usage shows."""

from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

from prunebench.billing.catalogue import rate_at
from prunebench.history.conversations import Step

LOST_SHARE = 0.9  # a cache that gives less than this share of the last prompt was lost
LIFETIMES = (1800, 3600, 86_400)  # the seconds that providers offer beyond five minutes
SURELY_OVER_FIVE_MINUTES = 450  # a log's times are not quite those of the provider's cache
SURELY_CACHEABLE = 5000  # tokens


class Tariff(NamedTuple):
    model: str = ""
    hour: bool = False  # it writes to Anthropic's cache of an hour, which costs more
    fast: bool = False
    uncached: bool = False  # the conversation never touched the cache
    outlasts: int = 0  # seconds that its cache was seen to last
    rate: int | None = None  # which of the model's dated prices held at the time


def tariffs_of(steps: Sequence[Step]) -> list[Tariff]:
    """A request that writes nothing has the lifetime of the last one that did."""
    uncached, outlasts = _never_cached(steps), _lifetime_seen(steps)
    tariffs, hour = [], False
    for step in steps:
        if step.usage and step.usage.written:
            hour = 2 * step.usage.written_for_an_hour > step.usage.written
        fast = bool(step.usage and step.usage.fast)
        already_covered = hour and outlasts <= 3600
        rate = rate_at(step.model, step.time)
        tariffs.append(Tariff(step.model or "", hour, fast, uncached, 0 if already_covered else outlasts, rate))
    return tariffs


def _never_cached(steps: Sequence[Step]) -> bool:
    usages = [step.usage for step in steps if step.usage]
    cacheable = sum(usage.prompt >= SURELY_CACHEABLE for usage in usages)
    return cacheable >= 2 and not any(usage.read or usage.written for usage in usages)


def _lifetime_seen(steps: Sequence[Step]) -> int:
    """The shortest lifetime on offer that explains the longest pause through which the cache held, or 0."""
    longest = max(starmap(_pause_outlasted, pairwise(steps)), default=0.0)
    if longest <= SURELY_OVER_FIVE_MINUTES:
        return 0
    if "claude" in (steps[-1].model or ""):  # which has no other
        return 3600
    return next((seconds for seconds in LIFETIMES if seconds >= longest), LIFETIMES[-1])


def _pause_outlasted(before: Step, step: Step) -> float:
    """The seconds between two requests, if the second found the first in the cache."""
    if not (before.usage and step.usage and before.time and step.time):
        return 0
    return step.time - before.time if step.usage.read >= before.usage.prompt * 0.98 else 0
