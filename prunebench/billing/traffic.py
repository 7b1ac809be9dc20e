"""One cell's requests in one conversation, as a table that any price list can turn into a bill."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.billing.price_list import PriceList
from prunebench.billing.prices import Prices
from prunebench.billing.prompt_cache import Reuse

REREAD_CALL_TOKENS = 100  # the reply that asks for a lost result again
COLUMNS = ("step", "weight", "output", "pruner_input", "pruner_output", "reread", *Reuse._fields)
ROW = np.dtype([(name, "<f4") for name in COLUMNS])


class Bill(NamedTuple):
    """For each row of the table."""

    read: np.ndarray  # tokens
    written: np.ndarray
    input: np.ndarray  # dollars
    output: np.ndarray
    pruner: np.ndarray
    reread: np.ndarray

    @property
    def dollars(self) -> np.ndarray:
        return np.asarray(self.input + self.output + self.pruner)


def bill(table: np.ndarray, models: Sequence[str | None], prices: PriceList) -> Bill:
    """`models` has the model of each step of the conversation."""
    names = np.array([models[int(step)] or "" for step in table["step"]])
    columns = np.zeros((len(Bill._fields), len(table)))
    for name in np.unique(names).tolist():
        columns[:, names == name] = _bill(table[names == name], prices.of(name))
    return Bill(*columns)


def rates(tokens: np.ndarray, prices: Prices) -> tuple[np.ndarray, np.ndarray]:
    """Dollars for a token of input and of output, in prompts of these sizes."""
    tier = prices.long_context
    long = tokens > tier.above if tier else np.zeros(len(tokens), dtype=bool)
    return (
        np.where(long, tier.input if tier else 1, 1) * prices.input / 1e6,
        np.where(long, tier.output if tier else 1, 1) * prices.output / 1e6,
    )


def _bill(table: np.ndarray, prices: Prices) -> Bill:
    row = {name: table[name].astype(float) for name in COLUMNS}
    tokens, (input_rate, output_rate) = row["tokens"], rates(row["tokens"], prices)
    read, written = _cached(row, prices)
    billed = read * prices.cache_read + written * prices.cache_write + (tokens - read - written)
    # One more request reads this prompt again, and what was lost is then written.
    held = read + written
    again = held * prices.cache_read + (tokens - held) + row["reread"] * (prices.cache_write if prices.caching else 1)
    reread = (row["reread"] > 0) * (again * input_rate + REREAD_CALL_TOKENS * output_rate)
    pruner = (row["pruner_input"] * prices.pruner.input + row["pruner_output"] * prices.pruner.output) / 1e6
    return Bill(read, written, billed * input_rate, row["output"] * output_rate, pruner, reread)


def _cached(row: dict[str, np.ndarray], prices: Prices) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that are read from the cache, and those that are written to it."""
    lifetime, least = prices.cache_seconds or np.inf, prices.cache_minimum if prices.caching else np.inf
    longest, age, recent, end = (
        (row["entry"], row["entry_age"], row["recent_entry"], row["marked"])
        if prices.cache_breakpoints
        else (row["prefix"], row["prefix_age"], row["recent"], row["tokens"])
    )
    held = np.maximum(longest * ~(age > lifetime), recent * ~(row["gap"] > lifetime))
    read = np.where(held >= least, held - (held - prices.cache_minimum) % prices.cache_step, 0)
    return read, np.where(end >= least, np.maximum(end - read, 0), 0)


def sampling_error(table: np.ndarray, dollars: np.ndarray) -> float:
    """The standard error of a total from one draw in each stretch of requests, by successive differences.

    See Wolter, Introduction to Variance Estimation, section 8.2. It errs on the large side where there is a trend.
    """
    weights = table["weight"].astype(float)
    if len(table) < 2 or weights.max() <= 1:
        return 0.0
    variance_of_one = (np.diff(dollars) ** 2).mean() / 2
    return float(np.sqrt(variance_of_one * (weights * (weights - 1)).sum()))
