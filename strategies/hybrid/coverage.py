"""Spend a budget on what is likely to be needed, and on exact values that nothing kept so far holds."""

import heapq
import re

import numpy as np

from prunebench.history import History
from prunebench.history.messages import Message
from strategies.hybrid.signals import bags
from strategies.parts.codes import codes_in

VALUE_HALF_LIFE = 8  # units
_JSON_TEXT = re.compile(r':\s*"([^"\\]{3,40})"')


def _values(message: Message) -> set[str]:
    return {*codes_in(message.gist), *_JSON_TEXT.findall(message.gist)}


def covering_order(
    history: History, need: np.ndarray, sizes: np.ndarray, taken: np.ndarray, room: int, value_weight: float
) -> np.ndarray:
    """Units by gain for each token, until the room is spent. `need`, `sizes` and `taken` have an entry for each unit.

    An agent's next call takes ids that no query spells out. A value is worth more the later and the more often it
    came up, and less where it is one of many in a long result.
    """
    found = bags(history, _values)
    bounds = found.bounds[np.append(history.unit_starts, len(history))]
    counts, value_of = np.diff(bounds), np.unique(found.rows, return_inverse=True)[1]
    share = value_weight * np.exp2(-np.arange(len(sizes))[::-1] / VALUE_HALF_LIFE) / np.sqrt(np.maximum(counts, 1))
    worth = np.bincount(value_of, np.repeat(share, counts))
    worth[value_of[np.repeat(taken, counts)]] = 0
    gains = need + np.bincount(np.repeat(np.arange(len(sizes)), counts), worth[value_of], len(sizes))
    free = np.flatnonzero(~taken)
    waiting = list(zip((-gains / sizes)[free].tolist(), (-free).tolist(), strict=True))
    heapq.heapify(waiting)
    order, size_of, edges = [], sizes.tolist(), bounds.tolist()
    while waiting:
        unit = -heapq.heappop(waiting)[1]
        if size_of[unit] > room:
            continue
        if edges[unit] < edges[unit + 1]:
            held = np.unique(value_of[edges[unit] : edges[unit + 1]])
            entry = (-(need[unit] + worth[held].sum()) / size_of[unit], -unit)
            if waiting and entry > waiting[0]:  # what was kept since holds some of its values
                heapq.heappush(waiting, entry)
                continue
            worth[held] = 0
        order.append(unit)
        room -= size_of[unit]
    return np.array(order, dtype=np.int64)
