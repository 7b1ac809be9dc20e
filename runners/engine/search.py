"""Search a grid in stages on the choosing conversations, and pick the one cell that the others will confirm."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import FULL, Scores
from prunebench.store import Cell

ROUNDS = (3, 6, 12, 30)  # conversations, after each of which the cells that have clearly lost stop
CLEAR_LOSS, ENOUGH_CASES = 0.15, 12  # beyond the tolerance; with too few conversations for an interval, this also does
FINALISTS = 3
ANCHORS = ("full", "oracle")


class Trials(Protocol):
    """The choosing conversations, numbered from 0, and what has been scored on them so far."""

    count: int
    can_answer: bool

    @property
    def cells(self) -> list[Cell]: ...

    def run(self, rows: Collection[int], conversations: Sequence[int], answers: bool) -> None: ...

    def add_neighbours(self, row: int) -> list[int]:
        """Add the settings halfway between this cell and those beside it, and return their rows."""

    def scores(self) -> Scores: ...


class Race:
    """Cells run round by round, with no answers."""

    def __init__(self, trials: Trials, goal: Goal) -> None:
        self._trials, self._goal = trials, goal
        self._done: Counter[int] = Counter()  # conversations, for each cell
        self.set_aside: list[int] = []

    def run(self, rows: Iterable[int], is_dear: Callable[[Scores, int], bool]) -> list[int]:
        """Returns those that finish. Each goes on from where it stopped, until it has lost or is set aside as dear."""
        trials, alive, self.set_aside = self._trials, list(rows), []
        ends = sorted({min(size, trials.count) for size in (*ROUNDS, trials.count)})
        for start, end in pairwise([0, *ends]):
            due = [row for row in alive if self._done[row] == start]
            if start and due:
                scores = trials.scores()
                pruners = [row for row in due if scores.cells[row].strategy not in ANCHORS]
                lost = [row for row in pruners if _has_lost(scores, row, self._goal)]
                self.set_aside += [row for row in pruners if row not in lost and is_dear(scores, row)]
                alive = [row for row in alive if row not in lost + self.set_aside]
                due = [row for row in due if row in alive]
            trials.run(due, range(start, end), answers=False)
            self._done.update(dict.fromkeys(due, end - start))
        return alive


def search(trials: Trials, goal: Goal, confirming: int, curves: Collection[int] = ()) -> int | None:
    """The chosen row. `curves` are the cells whose answers the plots need, whether or not they can win."""
    everyone, race = range(trials.count), Race(trials, goal)

    def leader(rows: Collection[int]) -> int | None:
        scores = trials.scores()
        among = [row for row in choice.contenders(scores, goal) if row in rows]
        return choice.choose(scores, goal, among, scores.everything, confirming)

    alive = race.run(range(len(trials.cells)), lambda scores, row: _seems_dear(scores, row, goal))
    # What was dear on the first conversations may yet pay on longer ones.
    to_beat = 1.0 if (best := leader(alive)) is None else choice.price(trials.scores(), best, goal)
    hopeful = [row for row in race.set_aside if not trials.cells[row].control]
    alive += race.run(hopeful, lambda scores, row: _least_price(scores, row) >= to_beat)
    if (best := leader(alive)) is not None and (neighbours := trials.add_neighbours(best)):
        trials.run(neighbours, everyone, answers=False)
        alive += neighbours
    if not trials.can_answer:
        return leader(alive)

    # A cell with no answers is given the benefit of the doubt, so the leader is answered until it stays in the lead.
    anchors = [row for row, cell in enumerate(trials.cells) if cell.strategy in ANCHORS]
    trials.run(anchors, everyone, answers=True)
    finalists: list[int] = []
    while (best := leader(alive)) is not None and best not in finalists and len(finalists) < FINALISTS:
        trials.run([best], everyone, answers=True)
        finalists.append(best)
    chosen = leader(finalists)
    trials.run(
        [row for row in curves if row not in finalists],
        everyone[: min(ROUNDS[0], -(-trials.count // 3))],
        answers=True,
    )
    return chosen


def _has_lost(scores: Scores, row: int, goal: Goal) -> bool:
    outcome = against_full(scores, row, goal)
    clearly_worse = any(
        finding.loss > goal.allows(finding.metric) + CLEAR_LOSS
        and len(scores.paired(finding.metric, row)[0]) >= ENOUGH_CASES
        for finding in outcome.findings
    )
    fails = any(finding.verdict is Verdict.FAIL and finding.metric != "cost" for finding in outcome.findings)
    return clearly_worse or fails or not scores.sound[row]


def _seems_dear(scores: Scores, row: int, goal: Goal) -> bool:
    must_save = choice.measure(scores, goal) == "cost" and choice.full_fits(scores, goal)
    return must_save and choice.price(scores, row, goal) > 1 + goal.allows("cost")


def _least_price(scores: Scores, row: int) -> float:
    """If each request yet to come cost what one does in the cell's cheapest conversation. `full` has run on all."""
    costs, _, conversations, ran = scores.metrics["cost"]
    requests, tried = scores.counts["requests"][FULL, conversations], ran[row]
    lowest_rate = np.min(costs[row, tried] / requests[tried])
    return float((costs[row, tried].sum() + lowest_rate * requests[~tried].sum()) / costs[FULL].sum())
