"""The part of the traffic that suffers far more than the rest, if one does."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.comparison import at_stake
from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import FULL, Scores

LENGTHS = [1000 * 2**power for power in range(10)]  # tokens
FAR_MORE = 0.15  # of the score with no pruning
CONFIDENCE = 0.99  # high, since many groups are looked at


class WeakSpot(NamedTuple):
    group: str
    metric: str
    loss: float
    loss_elsewhere: float


def weak_spot(scores: Scores, row: int, goal: Goal) -> WeakSpot | None:
    """The kind of probe or the range of lengths that is shown to lose most beyond the rest, if one is."""
    found = []
    for name in scores.quality:
        stake, direction = at_stake(scores, name, row), scores.about[name].direction
        for group, inside in _groups(scores):
            own, rest = (statistics.drift(*scores.paired(name, row, FULL, stake & side)) for side in (inside, ~inside))
            loss, elsewhere = -direction * own.mean, -direction * rest.mean
            is_shown = loss - own.margin(CONFIDENCE) > max(goal.allows(name), elsewhere)
            if is_shown and loss > elsewhere + FAR_MORE:
                found.append(WeakSpot(group, name, loss, elsewhere))
    return max(found, key=lambda spot: spot.loss - spot.loss_elsewhere, default=None)


def _groups(scores: Scores) -> Iterator[tuple[str, np.ndarray]]:
    kinds = np.array([probe.kind for probe in scores.probes])
    for kind in np.unique(kinds):
        yield f'the kind "{kind}"', kinds == kind
    tokens = np.array([scores.conversations[probe.conversation].tokens for probe in scores.probes])
    for length in reversed(LENGTHS):
        yield f"conversations of over {length:,} tokens", tokens > length
    for length in LENGTHS:
        yield f"conversations of up to {length:,} tokens", tokens <= length
