"""Which cells to put to the test. The best of many flatters itself, so other conversations then confirm it.

Cells that are tested in an order fixed beforehand, up to the first that does not pass, share one error rate:
Learn then Test, arXiv 2110.01052, and Pareto Testing, arXiv 2210.07913.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import MIN_CONVERSATIONS, Outcome, Verdict
from prunebench.deciding.scores import FULL, Scores

FIRST_ROUND = 12  # the conversations that a search tries every cell on, and draws its curves from
MOST_CHOOSING = 100
SAVES_BELOW = 0.99  # of the price of no pruning
SURE, HOPELESS = 2.5, -1.5  # standard errors by which a cell looks set to pass
CLEAR_LOSS, ENOUGH_CASES, ENOUGH_CONVERSATIONS = 0.15, 12, 3


def choosing(digests: Mapping[str, str], seed: int) -> list[str]:
    """The conversations that choose, drawn by the digests of their content and never by their names.

    A wrong choice is only a miss, so the proof gets the larger part: about two thirds.
    """
    total = len(digests)
    wanted = max(total // 3, min(FIRST_ROUND, total * 3 // 8))
    count = min(wanted, MOST_CHOOSING, total - MIN_CONVERSATIONS)
    shuffled = sorted(digests, key=lambda id: hashlib.sha256(f"{seed} {digests[id]}".encode()).digest())
    return shuffled[:count] if count > 0 else shuffled


def price_drift(scores: Scores, row: int, goal: Goal, part: np.ndarray | None = None) -> statistics.Estimate:
    if (name := goal.measure(scores)) not in scores.metrics:
        return statistics.NOTHING
    return statistics.drift(*scores.paired(name, row, part))


def price(scores: Scores, row: int, goal: Goal, part: np.ndarray | None = None) -> float:
    """Over that of the full history, in the same conversations."""
    return 1 + price_drift(scores, row, goal, part).mean


def shows_a_saving(scores: Scores, row: int, goal: Goal) -> bool:
    """Where the full history does not fit, a cell need not save anything."""
    drift = price_drift(scores, row, goal)
    return not goal.fits(scores) or (drift.interval[1] < 0 and 1 + drift.mean < SAVES_BELOW)


def contenders(scores: Scores, goal: Goal, part: np.ndarray | None = None) -> list[int]:
    """From cheap to dear, the cells that always gave a valid history that fits, and that save where it matters."""
    most = SAVES_BELOW if goal.fits(scores) else math.inf
    usable = [row for row in np.flatnonzero(scores.sound).tolist() if goal.fits(scores, row)]
    prices = {row: price(scores, row, goal, part) for row in usable if not scores.cells[row].control}
    return sorted((row for row in prices if prices[row] < most), key=prices.__getitem__)


def least_lossy(scores: Scores, goal: Goal, rows: Iterable[int]) -> list[int]:
    """Where some loss cannot be avoided: the cells that keep the guards, by their worst score on the same cases."""
    usable = [row for row in rows if against_full(scores, row, goal).keeps_guards]
    shortfalls: dict[int, list[float]] = {row: [] for row in usable}
    for name in scores.quality:
        values, columns, conversations, ran = scores.metrics[name]
        common = ran[[FULL, *usable]].all(axis=0)
        if scores.about[name].yields_to_answers:
            common &= ~scores.answered[usable][:, columns].all(axis=0)
        for row in usable if common.any() else ():
            drift = statistics.drift(values[row, common], values[FULL, common], conversations[common])
            shortfalls[row].append(np.nan_to_num(-scores.about[name].direction * drift.mean, nan=1))
    return sorted(usable, key=lambda row: (round(max(shortfalls[row], default=0), 3), price(scores, row, goal)))


def has_lost(scores: Scores, row: int, goal: Goal, outcome: Outcome) -> bool:
    """It fails on quality or on a guard, or is so far beyond the tolerance that it needs no interval."""
    if any(finding.verdict is Verdict.FAIL and finding.metric != "cost" for finding in outcome.findings):
        return True
    return any(
        finding.loss > goal.allows(finding.metric) + CLEAR_LOSS
        and finding.drift.conversations >= ENOUGH_CONVERSATIONS
        and len(scores.paired(finding.metric, row, probes=scores.pruned[row]).candidate) >= ENOUGH_CASES
        for finding in outcome.quality
    )


def assurance(outcome: Outcome, scale: float) -> float:
    """That of its weakest metric. One with no case yet counts for the cell, so that a search goes on to score it."""
    return min((finding.assurance(scale) for finding in outcome.quality), default=SURE)


def sequence(scores: Scores, goal: Goal, rows: Iterable[int], part: np.ndarray, confirming: int) -> list[int]:
    """The order in which to confirm, from safest to cheapest. It rests on the conversations in `part` alone.

    A cell stands in it if every cheaper one looks less safe.
    """
    scale = max(confirming, MIN_CONVERSATIONS) / max(1, int(part.sum()))
    prices = {row: price(scores, row, goal, part) for row in rows}
    front: dict[int, float] = {}  # from cheap to safe, each with its assurance
    for row in sorted(prices, key=lambda row: np.nan_to_num(prices[row], nan=1)):
        outcome = against_full(scores, row, goal, part=part)
        safety = min(assurance(outcome, scale), SURE)
        if outcome.keeps_guards and safety > max(front.values(), default=-math.inf):
            front[row] = safety
    safest_first = list(reversed(front))
    return safest_first[:1] + [row for row in safest_first[1:] if front[row] > HOPELESS]
