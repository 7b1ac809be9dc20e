"""One cell's requests in one conversation, as a table that any price list can turn into a bill."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.billing.price_list import PriceList
from prunebench.billing.prices import Prices
from prunebench.billing.tariffs import Tariff

REREAD_CALL_TOKENS = 100  # the reply that asks for a lost result again


class Row(NamedTuple):
    """One request, in tokens and seconds. An age of NaN is unknown, and counts as fresh."""

    step: float = 0
    weight: float = 1  # how many requests it stands for
    output: float = 0
    pruner_input: float = 0
    pruner_output: float = 0
    reread: float = 0  # what the step lost, and fetches again
    tokens: float = 0
    # What a cache could hold:
    gap: float = math.nan  # since the request before
    recent: float = 0  # the start that it shares with that request
    prefix: float = 0  # the longest start that it shares with any earlier one
    prefix_age: float = math.nan
    # The same, for a provider that caches only up to breakpoints:
    recent_entry: float = 0
    entry: float = 0
    entry_age: float = math.nan
    marked: float = 0  # up to the last breakpoint
    broke: float = 0  # 1 if it does not merely append to the request before
    # What the log's recorded usage shows:
    real_cache: float = math.nan  # the most that was left of it; infinite where it held
    paused: float = 0  # 1 if it was lost in a pause
    other_dollars: float = 0  # for further passes within the request, such as an advisor's
    # More on what was lost:
    reread_requests: float = 0
    carried: float = 0  # fetched by earlier steps, and still in the prompt


ROW = np.dtype([(name, "<f4") for name in Row._fields])


class Bill(NamedTuple):
    """For each row of the table."""

    read: np.ndarray  # tokens
    written: np.ndarray
    input: np.ndarray  # dollars
    output: np.ndarray
    pruner: np.ndarray
    reread: np.ndarray  # for fetching what was lost
    carried: np.ndarray  # and for sending it from then on
    without_cache: np.ndarray  # all but the re-reads, had nothing been cached

    @property
    def dollars(self) -> np.ndarray:
        """Without re-reads."""
        return np.asarray(self.input + self.output + self.pruner)


def bill(table: np.ndarray, tariffs: Sequence[Tariff], prices: PriceList, ideal: bool = False) -> Bill:
    """`tariffs` has one for each step of the conversation. An `ideal` cache is lost only as its provider says."""
    rows_under: dict[Tariff, list[int]] = {}
    for row, step in enumerate(table["step"].astype(int).tolist()):
        rows_under.setdefault(tariffs[step], []).append(row)
    columns = np.zeros((len(Bill._fields), len(table)))
    for tariff, rows in rows_under.items():
        part = table[rows]
        if ideal:
            part["real_cache"] = math.nan
        columns[:, rows] = _bill(part, prices.with_a_cache(tariff) if ideal else prices.of(tariff))
    return Bill(*columns)


def rates(tokens: np.ndarray, prices: Prices) -> tuple[np.ndarray, np.ndarray]:
    """Dollars for a token of input and of output, in prompts of these sizes."""
    input_rate, output_rate = np.full(len(tokens), prices.input / 1e6), np.full(len(tokens), prices.output / 1e6)
    if tier := prices.long_context:
        input_rate[tokens > tier.above] *= tier.input
        output_rate[tokens > tier.above] *= tier.output
    return input_rate, output_rate


def _bill(table: np.ndarray, prices: Prices) -> Bill:
    row = {name: table[name].astype(float) for name in Row._fields}
    tokens = row["tokens"]
    input_rate, output_rate = rates(tokens, prices)
    read, written = _cached(row, prices)
    plain = tokens - read - written
    billed = read * prices.cache_read + written * prices.cache_write + plain

    # A re-read is one more request: it sends this prompt again, and what it fetches is then written.
    write_price = prices.cache_write if prices.caching else 1
    carried_price = np.where(read > 0, prices.cache_read, write_price)
    prompt_again = (read + written) * prices.cache_read + plain + row["carried"] * carried_price
    one_request = prompt_again * input_rate + REREAD_CALL_TOKENS * output_rate
    output = row["output"] * output_rate + row["other_dollars"]
    pruner = (row["pruner_input"] * prices.pruner.input + row["pruner_output"] * prices.pruner.output) / 1e6
    return Bill(
        read=read,
        written=written,
        input=billed * input_rate,
        output=output,
        pruner=pruner,
        reread=row["reread_requests"] * one_request + row["reread"] * write_price * input_rate,
        carried=row["carried"] * np.where(row["broke"] > 0, write_price, carried_price) * input_rate,
        without_cache=tokens * input_rate + output + pruner,
    )


def _cached(row: dict[str, np.ndarray], prices: Prices) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that are read from the cache, and those that are written to it."""
    if not prices.caching:
        return np.zeros(len(row["tokens"])), np.zeros(len(row["tokens"]))
    if not prices.cache_breakpoints:
        longest, age, recent, end = row["prefix"], row["prefix_age"], row["recent"], row["tokens"]
    elif prices.cache_markers:
        longest, age, recent, end = row["entry"], row["entry_age"], row["recent_entry"], row["marked"]
    else:  # the only breakpoint is the end of each request
        recent = np.where(row["broke"] > 0, 0, row["recent"])
        longest, age, end = recent, row["gap"], row["tokens"]
    lifetime = prices.cache_seconds or math.inf
    longest = np.where(age > lifetime, 0, longest)
    by_the_clock = np.maximum(longest, np.where(row["gap"] > lifetime, 0, recent))
    if prices.cache_is_the_logs:  # then the usage knows better than the clock
        held = np.minimum(np.maximum(longest, recent), row["real_cache"])
    else:  # another cache would lapse at other times, but a changed prefix loses any
        held = np.where(row["paused"] > 0, by_the_clock, np.minimum(by_the_clock, row["real_cache"]))
    held = np.where(np.isnan(row["real_cache"]), by_the_clock, held)
    read = np.where(held >= prices.cache_minimum, held - (held - prices.cache_minimum) % prices.cache_step, 0)
    return read, np.where(end >= prices.cache_minimum, np.maximum(end - read, 0), 0)


def sampling_error(table: np.ndarray, dollars: np.ndarray) -> float:
    """The standard error of a total from one draw in each stretch of requests, by successive differences.

    See Wolter, Introduction to Variance Estimation, section 8.2. It errs on the large side where there is a trend.
    """
    is_drawn = table["weight"] > 0
    weights, dollars = table["weight"][is_drawn].astype(float), dollars[is_drawn]
    if len(weights) < 2 or weights.max() <= 1:
        return 0.0
    variance_of_one = (np.diff(dollars) ** 2).mean() / 2
    return float(np.sqrt(variance_of_one * (weights * (weights - 1)).sum()))
