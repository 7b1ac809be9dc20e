"""Which cell to put to the test. The best of many flatters itself, so other conversations then confirm it."""

import math
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.rule import MIN_CONVERSATIONS, Outcome
from prunebench.deciding.scores import FULL, Scores

MOST_CHOOSING = 100
LIKELY = 0.7


def choosing(ids: Sequence[str]) -> set[str]:
    """A third of the conversations choose. A wrong choice is only a miss, so the proof gets the larger part."""
    count = min(MOST_CHOOSING, len(ids) // 3, len(ids) - MIN_CONVERSATIONS)
    shuffled = sorted(ids, key=lambda id: zlib.crc32(id.encode(errors="replace")))
    return set(shuffled[:count] if count > 0 else ids)


def measure(scores: Scores, goal: Goal) -> str:
    return "cost" if goal.objective == "cost" and scores.mean("cost", FULL) > 0 else "tokens"


def price(scores: Scores, row: int, goal: Goal, part: np.ndarray | None = None) -> float:
    """Over that of the full history, in the same conversations."""
    if (name := measure(scores, goal)) not in scores.metrics:
        return math.nan
    own, full, _ = scores.paired(name, row, part)
    both = ~np.isnan(own) & ~np.isnan(full)
    return float(own[both].sum() / full[both].sum()) if full[both].sum() else math.nan


def full_fits(scores: Scores, goal: Goal) -> bool:
    return bool(scores.counts["largest"][FULL].max(initial=0) <= (goal.context_limit or math.inf))


def contenders(scores: Scores, goal: Goal, part: np.ndarray | None = None) -> list[int]:
    """From cheap to dear, the cells that always gave a valid history that fits, and that save where it matters."""
    most = 0.99 if full_fits(scores, goal) else math.inf
    fits = scores.counts["largest"].max(axis=1, initial=0) <= (goal.context_limit or math.inf)
    usable = np.flatnonzero(fits & scores.sound).tolist()
    prices = {row: price(scores, row, goal, part) for row in usable if not scores.cells[row].control}
    return sorted((row for row in prices if prices[row] < most), key=prices.__getitem__)


def choose(scores: Scores, goal: Goal, rows: Iterable[int], part: np.ndarray, confirming: int) -> int | None:
    """The cheapest cell that is likely to be confirmed, else the one with the best saving for its chance."""
    outcomes = {row: against_full(scores, row, goal, part=part) for row in rows}
    outcomes = {row: outcome for row, outcome in outcomes.items() if outcome.keeps_guards}
    chances = {row: _chance(outcome, max(confirming, MIN_CONVERSATIONS)) for row, outcome in outcomes.items()}
    prices = {row: np.nan_to_num(price(scores, row, goal, part), nan=1) for row in outcomes}
    if likely := [row for row in outcomes if chances[row] >= LIKELY]:
        return min(likely, key=prices.__getitem__)

    def promise(row: int) -> tuple[float, float]:
        worst = outcomes[row].worst
        return round(chances[row] * max(0.01, 1 - prices[row]), 3), -(worst.loss if worst else 0)

    return max(outcomes, key=promise, default=None)


def _chance(outcome: Outcome, confirming: int) -> float:
    """A metric that has no case yet counts for the cell, so that a search goes on to score it."""
    return min((f.chance(confirming) for f in outcome.findings if not math.isnan(f.loss)), default=1.0)
