"""Search a grid in stages on the choosing conversations, and pick the few cells that the others will confirm."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from math import inf
from typing import Protocol

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import Scores
from prunebench.store import Cell

ROUNDS = (choice.FIRST_ROUND, 30)  # conversations, after each of which the cells that have clearly lost stop
CONFIRMED, CONFIRMED_WITH_ANSWERS = 6, 3  # cells at most
FALLBACKS = 3
WITH_CURVES = ("fifo", "sliding_window", "top_k", "rir", "llm_prompt", "empty")


class Trials(Protocol):
    """The choosing conversations, numbered from 0, and what has been scored on them so far."""

    count: int
    can_answer: bool

    @property
    def cells(self) -> list[Cell]: ...

    def prune(self, rows: Collection[int], conversations: Sequence[int]) -> None:
        """Bill these cells, and score what needs no answer."""

    def answer(self, rows: Collection[int], conversations: Sequence[int], sample: bool = False) -> None:
        """On every probe, or on a `sample` that is large enough for a curve."""

    def add_neighbours(self, row: int) -> list[int]:
        """Add the settings halfway between this cell and those beside it, and return their rows."""

    def scores(self) -> Scores: ...


def search(trials: Trials, goal: Goal, confirming: int) -> list[int]:
    """The rows to confirm, from safest to cheapest."""
    everyone = range(trials.count)

    def front(rows: Collection[int]) -> list[int]:
        scores = trials.scores()
        hopeful = [row for row in choice.contenders(scores, goal) if row in rows and not _has_lost(scores, row, goal)]
        return choice.sequence(scores, goal, hopeful, scores.everything, confirming)

    alive = _race(trials, goal)
    fallbacks = _least_lossy(trials.scores(), alive, goal)
    if leaders := front(alive):
        neighbours = trials.add_neighbours(leaders[len(leaders) // 2])
        trials.prune(neighbours, everyone)
        alive += neighbours
    if not trials.can_answer:
        return list(dict.fromkeys(_spread(front(alive), CONFIRMED) + fallbacks))
    curves = [row for row, cell in enumerate(trials.cells) if cell.strategy in WITH_CURVES]
    trials.answer(curves, everyone[: choice.FIRST_ROUND], sample=True)

    # A cell with no answers has the benefit of the doubt, so those that its answers rule out make room for others.
    answered = set(fallbacks)
    trials.answer(answered, everyone)
    for _ in range(2):
        finalists = set(_spread(front(alive), CONFIRMED_WITH_ANSWERS))
        trials.answer(finalists - answered, everyone)
        answered |= finalists
    return list(dict.fromkeys(_spread(front(answered), CONFIRMED_WITH_ANSWERS) + fallbacks))


def _race(trials: Trials, goal: Goal) -> list[int]:
    """All cells run the first round. Returns those that run every round."""
    alive = list(range(len(trials.cells)))
    ends = sorted({min(size, trials.count) for size in (*ROUNDS, trials.count)})
    for start, end in pairwise([0, *ends]):
        if start:
            scores = trials.scores()
            fallbacks = _least_lossy(scores, alive, goal)
            alive = [row for row in alive if row in fallbacks or _goes_on(scores, row, goal)]
        trials.prune(alive, range(start, end))
    return alive


def _least_lossy(scores: Scores, rows: Collection[int], goal: Goal) -> list[int]:
    """Under a context limit there must be an answer even if every cell loses too much."""
    if not goal.context_limit:
        return []
    fitting = [row for row in rows if scores.sound[row] and goal.fits(scores, row) and not scores.cells[row].control]
    # One with no budget may yet overflow on a longer conversation.
    with_a_budget = [
        row for row in fitting if (scores.cells[row].params.get("max_tokens") or inf) <= goal.context_limit
    ]
    best = choice.least_lossy(scores, goal, fitting)[:FALLBACKS] + choice.least_lossy(scores, goal, with_a_budget)[:1]
    return list(dict.fromkeys(best))


def _goes_on(scores: Scores, row: int, goal: Goal) -> bool:
    if scores.cells[row].control:
        return scores.cells[row].strategy == "full"
    is_dear = goal.fits(scores) and choice.price_drift(scores, row, goal).interval[0] > 0
    return bool(scores.sound[row]) and not is_dear and not _has_lost(scores, row, goal)


def _has_lost(scores: Scores, row: int, goal: Goal) -> bool:
    return choice.has_lost(scores, row, goal, against_full(scores, row, goal))


def _spread(rows: list[int], most: int) -> list[int]:
    """Evenly from the first to the last."""
    places = np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)
    return [rows[place] for place in places]
