"""Search a grid in stages on the choosing conversations, and pick the one cell that the others will confirm."""

from collections.abc import Collection, Sequence
from typing import Protocol

from prunebench.deciding import choice
from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import Scores
from prunebench.store import Cell

ROUNDS = (3, 6, 12, 30)  # conversations, after each of which the cells that have clearly lost stop
CLEAR_LOSS, ENOUGH_CASES = 0.15, 12  # beyond the tolerance; with too few conversations for an interval, this also does
CLEARLY_DEARER = 2.0
FINALISTS = 3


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


def search(trials: Trials, goal: Goal, confirming: int, curves: Collection[int] = ()) -> int | None:
    """The chosen row. `curves` are the cells whose answers the plots need, whether or not they can win."""
    everyone = range(trials.count)
    alive = list(range(len(trials.cells)))

    def leader(rows: Collection[int]) -> int | None:
        scores = trials.scores()
        among = [row for row in choice.contenders(scores, goal) if row in rows]
        return choice.choose(scores, goal, among, scores.everything, confirming)

    done = 0
    for end in sorted({min(size, trials.count) for size in (*ROUNDS, trials.count)}):
        if done:
            scores = trials.scores()
            alive = [row for row in alive if not _has_lost(scores, row, goal)]
        trials.run(alive, everyone[done:end], answers=False)
        done = end
    if (best := leader(alive)) is not None and (neighbours := trials.add_neighbours(best)):
        trials.run(neighbours, everyone, answers=False)
        alive += neighbours
    if not trials.can_answer:
        return leader(alive)

    # A cell with no answers is given the benefit of the doubt, so the leader is answered until it stays in the lead.
    anchors = [row for row, cell in enumerate(trials.cells) if cell.strategy in ("full", "oracle")]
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
    if scores.cells[row].strategy in ("full", "oracle"):
        return False
    outcome = against_full(scores, row, goal)
    clearly_worse = any(
        finding.loss > goal.allows(finding.metric) + CLEAR_LOSS
        and len(scores.paired(finding.metric, row)[0]) >= ENOUGH_CASES
        for finding in outcome.findings
    )
    # Pruning may cost more on short conversations and still pay on long ones, so a little more does not stop a cell.
    fails = any(finding.verdict is Verdict.FAIL and finding.metric != "cost" for finding in outcome.findings)
    price, worst = choice.price(scores, row, goal), outcome.worst
    is_dear = price > CLEARLY_DEARER and choice.full_fits(scores, goal)
    both_worse = (
        price > 1 and worst is not None and worst.loss > goal.allows(worst.metric) and choice.full_fits(scores, goal)
    )
    return clearly_worse or fails or is_dear or both_worse or not scores.sound[row]
