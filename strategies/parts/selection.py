"""The step that all strategies share: protection, pairing, budget and order."""

import math
from dataclasses import dataclass, field

import numpy as np

from prunebench.history import History
from prunebench.history.pruned import Pruned, Reason
from prunebench.history.tokens import Tokenizer
from strategies.parts.filling import Units


@dataclass
class Ranking:
    """What a strategy wants kept, as message indices and masks. Choosing a message brings its whole unit.

    Args:
        best_first: The indices of the messages to keep, in the order in which they get room.
        max_tokens: The budget of the whole prompt, or None for no limit.

    Example:
        Ranking(scores.argsort()[::-1], scores=scores, max_tokens=2000)
    """

    best_first: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    scores: np.ndarray | None = None  # shown in the report
    always: np.ndarray | None = None  # stays, or BudgetError is raised
    also_protected: np.ndarray | None = None
    keep_protected: bool = True
    max_tokens: int | None = None
    reserved_tokens: int = 0  # the part of the budget for messages that the strategy adds
    contiguous: bool = False  # stop at the first unit that does not fit, in place of skipping it
    layout: np.ndarray | None = None  # a sort key for each message, equal within a unit; ties stay in order


def best_first(scores: np.ndarray, eligible: np.ndarray | None = None) -> np.ndarray:
    """Of two equal scores, the later message wins."""
    order = np.argsort(scores, kind="stable")[::-1]
    return order if eligible is None else order[eligible[order]]


def newest_first(history: History) -> np.ndarray:
    return history.unit_starts[::-1]


def last(mask: np.ndarray, count: int) -> np.ndarray:
    """The last `count` places where the mask is set."""
    result = np.zeros(len(mask), dtype=bool)
    result[np.flatnonzero(mask)[::-1][:count]] = True
    return result


def recent_turns(history: History, count: int) -> np.ndarray:
    """The turn being served, and the `count` finished turns before it."""
    return history.turn_of >= history.turn_of[-1] - count


def select(history: History, ranking: Ranking, tokenizer: Tokenizer) -> Pruned:
    reasons = np.zeros(len(history), dtype=np.uint8)
    protected = history.has("protected") if ranking.keep_protected else None
    for mask, reason in (
        (ranking.always, Reason.ALWAYS_KEPT),
        (ranking.also_protected, Reason.PROTECTED),
        (protected, Reason.PROTECTED),
        (history.has("stands_for_more"), Reason.PROTECTED),  # without it, the request means something else
        (history.current, Reason.QUERY),
    ):
        if mask is not None:
            reasons[mask] = int(reason)
    required = reasons > 0
    budget = math.inf if ranking.max_tokens is None else ranking.max_tokens
    units = history.derived(Units, tokenizer)
    fixed = tokenizer.of_envelope(history) + ranking.reserved_tokens
    alternates = "alternate" in history.envelope.rules
    taken, opener = (units.fill_by_turns if alternates else units.fill)(
        history.units_with(required), history.unit_of[ranking.best_first], budget, fixed, ranking.contiguous
    )

    kept, wanted = taken[history.unit_of], np.zeros(len(history), dtype=bool)
    wanted[ranking.best_first] = True
    reasons[wanted & ~required] = int(Reason.CHOSEN)
    reasons[wanted & ~kept] = int(Reason.NO_ROOM)
    if opener is not None:
        reasons[history.unit_starts[opener]] = Reason.OPENS
    reasons[kept & (reasons == 0)] = int(Reason.PAIRED)
    order = np.flatnonzero(kept)
    if ranking.layout is not None and not alternates and _may_move(history):
        order = order[np.argsort(ranking.layout[order], kind="stable")]
    return Pruned(history, order, reasons, ranking.scores)


def _may_move(history: History) -> bool:
    """A unit that holds a later system message starts with whatever came before it."""
    return not (history.format.system_stays_in_place and history.has("system").any())
