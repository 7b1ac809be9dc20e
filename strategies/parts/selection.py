"""The step that all strategies share: protection, pairing, budget and order."""

import math
from dataclasses import dataclass, field

import numpy as np

from prunebench.errors import BudgetError
from prunebench.history import History
from prunebench.history.pruned import Pruned, Reason
from prunebench.history.tokens import Tokenizer


@dataclass
class Ranking:
    """A strategy's wishes, as message indices and masks. Choosing a message brings its whole unit."""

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
        (history.current, Reason.QUERY),
    ):
        if mask is not None:
            reasons[mask] = reason
    required = np.logical_or.reduceat(reasons > 0, history.unit_starts)
    wanted = history.unit_of[ranking.best_first]
    units, opener = _fill(history, required, wanted, ranking, tokenizer)

    kept = units[history.unit_of]
    chosen = ranking.best_first[reasons[ranking.best_first] == 0]
    reasons[chosen] = np.where(kept[chosen], Reason.CHOSEN, Reason.NO_ROOM)
    if opener is not None:
        reasons[history.unit_starts[opener]] = Reason.OPENS
    reasons[kept & (reasons == 0)] = Reason.PAIRED
    order = np.flatnonzero(kept)
    if ranking.layout is not None:
        order = order[np.argsort(ranking.layout[order], kind="stable")]
    return Pruned(history, order, reasons, ranking.scores)


def _fill(
    history: History, required: np.ndarray, wanted: np.ndarray, ranking: Ranking, tokenizer: Tokenizer
) -> tuple[np.ndarray, int | None]:
    """The units to keep, and the user message that was added only so that one comes first."""
    starts = history.unit_starts
    sizes = np.add.reduceat(tokenizer.of_messages(history), starts)
    budget = math.inf if ranking.max_tokens is None else ranking.max_tokens
    fixed = tokenizer.of_envelope(history) + ranking.reserved_tokens
    kept = required.copy()
    kept[wanted] = True
    if kept.all() and fixed + sizes.sum() <= budget:
        return kept, None

    is_system, is_user = history.has("system")[starts], history.has("user")[starts]
    opener_of = np.maximum.accumulate(np.where(is_user, np.arange(len(starts)), -1))
    kept = required.copy()
    speaking = np.flatnonzero(kept & ~is_system)
    first = int(speaking[0]) if len(speaking) else len(starts)
    # `lead` is the user message that the first kept unit needs before it. An earlier choice sets it free again.
    lead = int(opener_of[first]) if len(speaking) and opener_of[first] not in (-1, first) else None
    room = budget - fixed - int(sizes[kept].sum()) - (0 if lead is None else int(sizes[lead]))
    if room < 0:
        raise BudgetError(int(budget - room), int(budget))

    taken = kept.tolist()
    size_of, system, openers = sizes.tolist(), is_system.tolist(), opener_of.tolist()
    smallest = min(size_of)
    for unit in wanted.tolist():
        if taken[unit]:
            continue
        cost, new_first, new_lead = size_of[unit], first, lead
        if unit < first and not system[unit]:
            if openers[unit] < 0:  # a greeting that no user message precedes
                continue
            new_first, new_lead = unit, None if openers[unit] == unit else openers[unit]
            cost += (0 if new_lead is None else size_of[new_lead]) - (0 if lead is None else size_of[lead])
        if cost <= room:
            taken[unit], room, first, lead = True, room - cost, new_first, new_lead
        elif ranking.contiguous or (room < smallest and lead is None):
            break
    if lead is not None:
        taken[lead] = True
    return np.array(taken), lead
