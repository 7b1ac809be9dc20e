"""Each request's prompt under each cell: its size, the part that was cached, and whether the cache broke."""

import math
from typing import NamedTuple

import numpy as np

from prunebench.billing import traffic
from prunebench.billing.price_list import PriceList
from prunebench.store import Account, Json, Stretch, pack

POINTS = 1_000_000  # in a whole page; past that, neighbouring requests are averaged
FEWEST_POINTS = 40


class Turns(NamedTuple):
    request: np.ndarray  # counted from 1
    tokens: np.ndarray
    cached: np.ndarray
    breaks: np.ndarray
    spent: np.ndarray  # so far


def _turns(stretch: Stretch, label: str, prices: PriceList | None) -> Turns | None:
    account = stretch.replay.get(label, Account())
    if account.curve:  # a run folder of version 1 knows nothing of the cache
        request, tokens, spent = map(np.array, account.curve)
        return Turns(request, tokens, np.zeros_like(tokens), np.zeros_like(tokens), spent)
    if (table := account.table) is None or not prices:
        return None
    bill, usual = traffic.bill(table, stretch.tariffs, prices), prices.of(stretch.tariffs[-1])
    lapsed = np.where(np.isnan(table["real_cache"]), table["gap"] > (usual.cache_seconds or math.inf), False)
    broke = (table["broke"] > 0) | lapsed | np.isfinite(table["real_cache"])
    breaks = broke & usual.caching & (table["tokens"] >= usual.cache_minimum)
    return Turns(table["step"] + 1, table["tokens"], bill.read, breaks, np.cumsum(bill.dollars * table["weight"]))


def packed(stretch: Stretch, label: str, prices: PriceList | None, series: int) -> Json | None:
    """For the page, which holds this many such series."""
    if not (found := _turns(stretch, label, prices)):
        return None
    count = len(found.request)
    starts = np.unique(
        np.linspace(0, count, min(count, max(FEWEST_POINTS, POINTS // series)), endpoint=False).astype(int)
    )
    sizes, unit = np.diff(starts, append=count), math.ceil(found.tokens.max() / 2000) if series > 500 else 1
    tokens, cached = (np.add.reduceat(values, starts) / sizes / unit for values in (found.tokens, found.cached))
    columns = [found.request[starts], tokens, cached, np.add.reduceat(found.breaks.astype(int), starts)]
    steps = np.diff(np.round(columns).astype("<i4"), prepend=np.int32(0))  # differences compress far better
    return {"steps": pack(steps), "unit": unit, "cost": round(float(found.spent[-1]), 6), "shown": count}
