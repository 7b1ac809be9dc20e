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


LEADS = (
    Lead(("correctness",), "right", "no answer", "question", "answers {} of the questions right", "right answers"),
    Lead(
        ("contains_answer",),
        "has it",
        "lacks it",
        "question",
        "has the expected words in {} of its answers",
        "answers with the expected words",
    ),
    Lead(
        ("nothing_forgotten",),
        "forgets nothing",
        "forgets",
        "reply",
        "forgets nothing in {} of its replies",
        "replies that forget nothing",
    ),
    Lead(
        ("evidence_recall",),
        "facts kept",
        "a fact lost",
        "question",
        "keeps the facts for {} of the questions",
        "questions with all their facts",
    ),
    Lead(
        ("state_kept", "quotes_kept"),
        "keeps all",
        "loses some",
        "step",
        "keeps all that {} of the steps used",
        "steps that keep all they used",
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
            return lead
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
