"""Means and drifts with their intervals. Probes of one conversation are not independent, so errors are clustered."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit


class Estimate(NamedTuple):
    mean: float
    error: float  # the standard error; NaN with fewer than two conversations
    conversations: int

    def margin(self, level: float) -> float:
        """The one-sided margin at this confidence, by Student's t."""
        return float(stdtrit(self.conversations - 1, level)) * self.error if self.conversations > 1 else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The two-sided 95% interval."""
        return self.mean - self.margin(0.975), self.mean + self.margin(0.975)


NOTHING = Estimate(math.nan, math.nan, 0)


def estimate(values: np.ndarray, conversations: np.ndarray) -> Estimate:
    """With the CR2 correction, which keeps the error honest when conversations are few or unequal in size."""
    if not len(values):
        return NOTHING
    mean, sizes = float(values.mean()), np.bincount(conversations)
    count = int(np.count_nonzero(sizes))
    if count < 2:
        return Estimate(mean, math.nan, count)
    residuals = np.bincount(conversations, values - mean)
    return Estimate(mean, math.sqrt((residuals**2 / (1 - sizes / len(values))).sum()) / len(values), count)


def drift(candidate: np.ndarray, reference: np.ndarray, conversations: np.ndarray) -> Estimate:
    """(candidate - reference) / reference over the probes that both scored, with the error of a ratio."""
    both = ~np.isnan(candidate) & ~np.isnan(reference)
    candidate, reference = candidate[both], reference[both]
    if not reference.sum():
        return NOTHING
    ratio = candidate.sum() / reference.sum()
    spread = estimate((candidate - ratio * reference) / reference.mean(), conversations[both])
    return spread._replace(mean=float((ratio - 1) * np.sign(reference.sum())))
