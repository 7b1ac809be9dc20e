"""What a verdict is about: the traffic that a cell prunes, and any part of it that suffers far more than the rest."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import Scores

LENGTHS = [1000 * 2**power for power in range(10)]  # tokens
FAR_MORE = 0.15  # of the score with no pruning
CONFIDENCE = 0.99  # high, since many groups are looked at


class Extent(NamedTuple):
    requests: int
    of_requests: int
    conversations: int
    of_conversations: int
    probes: int
    of_probes: int
    kinds: dict[str, int]  # of the pruned probes, the most common first
    shortest: int  # the tokens of the shortest conversation that it prunes


class WeakSpot(NamedTuple):
    group: str
    metric: str
    loss: float
    loss_elsewhere: float


def extent_of(scores: Scores, row: int, probes: np.ndarray | None = None) -> Extent:
    """`probes` replaces the mask of those that the cell prunes."""
    counts = scores.counts
    pruned = list(compress(scores.probes, scores.pruned[row] if probes is None else probes))
    touched = {probe.conversation for probe in pruned} | set(np.flatnonzero(counts.pruned_requests[row]).tolist())
    return Extent(
        requests=round(counts.pruned_requests[row].sum()),
        of_requests=round(counts.requests[row].sum()) if scores.manifest.counts_pruned_requests else 0,
        conversations=len(touched),
        of_conversations=scores.tried_on(row),
        probes=len(pruned),
        of_probes=round(counts.cases[row].sum()),
        kinds=dict(Counter(probe.kind for probe in pruned).most_common()),
        shortest=min((scores.conversations[index].tokens for index in touched), default=0),
    )


def weak_spot(scores: Scores, row: int, goal: Goal) -> WeakSpot | None:
    """The kind of probe or the range of lengths that is shown to lose most beyond the rest, if one is."""
    found = []
    for name in scores.quality:
        at_stake, direction = scores.at_stake(name, row), scores.about[name].direction
        for group, inside in _groups(scores):
            own, rest = (
                statistics.drift(*scores.paired(name, row, None, at_stake & side)) for side in (inside, ~inside)
            )
            loss, elsewhere = -direction * own.mean, -direction * rest.mean
            is_shown = loss - own.margin(CONFIDENCE) > max(goal.allows(name), elsewhere)
            if is_shown and loss > elsewhere + FAR_MORE:
                found.append(WeakSpot(group, name, loss, elsewhere))
    return max(found, key=lambda spot: spot.loss - spot.loss_elsewhere, default=None)


def _groups(scores: Scores) -> Iterator[tuple[str, np.ndarray]]:
    kinds = np.array([probe.kind for probe in scores.probes])
    for kind in np.unique(kinds):
        yield f"probes of the kind {kind}", kinds == kind
    tokens = np.array([scores.conversations[probe.conversation].tokens for probe in scores.probes])
    for length in reversed(LENGTHS):
        yield f"conversations of over {length:,} tokens", tokens > length
    for length in LENGTHS:
        yield f"conversations of up to {length:,} tokens", tokens <= length
