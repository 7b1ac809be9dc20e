"""The one figure that a screen leads with: the share of the questions, replies or steps that came out right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.scores import Scores


class Lead(NamedTuple):
    metrics: tuple[str, ...]  # a probe is right if it scores 1 on all that it has
    right: str
    wrong: str
    noun: str
    phrase: str  # what a setting does, with a place for the share
    axis: str
    past: str  # as in "23 came out right"


LEADS = (
    Lead(
        metrics=("correctness",),
        right="right",
        wrong="no answer",
        noun="question",
        phrase="answers {} of the questions right",
        axis="right answers",
        past="came out right",
    ),
    Lead(
        metrics=("contains_answer",),
        right="has the answer",
        wrong="lacks it",
        noun="question",
        phrase="has the expected words in {} of its answers",
        axis="answers with the expected words",
        past="got the expected words",
    ),
    Lead(
        metrics=("nothing_forgotten",),
        right="forgets nothing",
        wrong="forgets",
        noun="reply",
        phrase="forgets nothing in {} of its replies",
        axis="replies that forget nothing",
        past="forgot nothing",
    ),
    Lead(
        metrics=("evidence_recall",),
        right="has all facts",
        wrong="lacks some",
        noun="question",
        phrase="keeps the facts for {} of the questions",
        axis="questions with all their facts",
        past="had all their facts",
    ),
    Lead(
        metrics=("state_kept", "quotes_kept"),
        right="keeps all it used",
        wrong="loses some",
        noun="step",
        phrase="keeps all that {} of the steps used",
        axis="steps that keep all they used",
        past="had all that they used",
    ),
)
WHOLE = 1 - 1e-6


class Shares(NamedTuple):
    """Of the probes that have the lead metric. They add up to 1."""

    right: float
    partly: float
    wrong: float
    false: float
    unscored: float


def lead_of(scores: Scores, rows: Sequence[int]) -> Lead | None:
    """The most telling one that all these cells have."""
    for lead in LEADS:
        if all(any(scores.has(name, row) for name in lead.metrics) for row in rows):
            tells_false_apart = lead.metrics != ("correctness",) or "false_answer_rate" in scores.metrics
            return lead if tells_false_apart else lead._replace(wrong="not right")  # a run of an earlier release
    return None


def by_probe(scores: Scores, metrics: Sequence[str], row: int) -> np.ndarray:
    """The lowest of these scores on each probe. NaN is unscored, and infinity is none at all."""
    lowest = np.full(len(scores.probes), np.inf)
    for values, columns, _, ran in (scores.metrics[name] for name in metrics if name in scores.metrics):
        lowest[columns] = np.minimum(lowest[columns], np.where(ran[row], values[row], np.inf))
    return lowest


def shares_of(scores: Scores, lead: Lead, row: int, probes: np.ndarray | None = None) -> Shares | None:
    values = by_probe(scores, lead.metrics, row)
    inside = ~np.isinf(values) if probes is None else ~np.isinf(values) & probes
    if not inside.any():
        return None
    is_graded = lead.metrics == ("correctness",)
    right, unscored = values[inside] >= WHOLE, np.isnan(values[inside])
    partly = is_graded & (values[inside] > 0) & ~right
    false = is_graded & (by_probe(scores, ["false_answer_rate"], row)[inside] == 1)
    wrong = ~(right | partly | false | unscored)
    return Shares(*(float(mask.mean()) for mask in (right, partly, wrong, false, unscored)))


def right_share(scores: Scores, lead: Lead, row: int, against: int | None = None) -> statistics.Estimate:
    """With `against`, how far it is above that row's, as a difference of shares."""
    values = by_probe(scores, lead.metrics, row)
    inside, right = ~np.isinf(values), (values >= WHOLE).astype(float)
    if against is not None:
        right -= by_probe(scores, lead.metrics, against) >= WHOLE
    return statistics.estimate(right[inside], scores.conversation_of[inside])
