"""What two sides of a rollout came to, and the ratio of treated to control on each measure."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.statistics import Estimate

MEASURES = ("cost", "steps", "rereads", "failed_calls", "success")


class Totals(NamedTuple):
    """Of one conversation or task. NaN is not known."""

    id: str
    cost: float
    steps: float = math.nan
    rereads: float = math.nan
    failed_calls: float = math.nan
    success: float = math.nan
    first_tokens: float = math.nan  # the size of its first request, which no pruner has touched
    user_turns: float = math.nan
    task: str | None = None  # by which it pairs with one of the other side


@dataclass
class Side:
    name: str
    totals: list[Totals]
    times: list[float] = field(default_factory=list)  # when each began
    models: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def by_task(self) -> dict[str, Totals]:
        """Without a task that several share, since nothing says which is whose partner."""
        runs = Counter(each.task for each in self.totals)
        return {each.task: each for each in self.totals if each.task and runs[each.task] == 1}

    def values(self, name: str) -> np.ndarray:
        return np.array([getattr(each, name) for each in self.totals], dtype=float)


class Change(NamedTuple):
    control: float  # the mean
    treated: float
    log_ratio: Estimate  # on this scale the interval of a long-tailed ratio is about symmetric

    @property
    def ratio(self) -> float:
        if math.isnan(self.log_ratio.mean) and self.control:
            return self.treated / self.control
        return math.exp(self.log_ratio.mean)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.exp(np.clip(self.log_ratio.interval, -20, 20)).tolist()
        return low, high


def paired_change(control: np.ndarray, treated: np.ndarray) -> Change | None:
    known = ~np.isnan(control + treated)
    if not known.any():
        return None
    control, treated = control[known], treated[known]
    if not control.sum() or not treated.sum():
        return Change(control.mean(), treated.mean(), statistics.NOTHING)
    drift = statistics.drift(treated, control, np.arange(len(control)))
    log_ratio = Estimate(math.log1p(drift.mean), drift.error / (1 + drift.mean), len(control))
    return Change(control.mean(), treated.mean(), log_ratio)


def unpaired_change(control: np.ndarray, treated: np.ndarray, covariates: Sequence[np.ndarray] = ()) -> Change | None:
    """The ratio of the means, between conversations that are alike in the covariates. Each has control's values first.

    It is the coefficient of a Poisson regression, which needs no distribution to be right (Santos Silva and Tenreyro,
    The Log of Gravity). Its error is the HC3 sandwich, which holds up where a few conversations carry the bill.
    """
    values = np.concatenate([control, treated])
    is_treated = np.arange(len(values)) >= len(control)
    known = ~np.isnan(values)
    if not (known & is_treated).any() or not (known & ~is_treated).any():
        return None
    means = float(np.nanmean(control)), float(np.nanmean(treated))
    fewest = int(min((known & is_treated).sum(), (known & ~is_treated).sum()))
    if not all(means) or fewest < 2:
        return Change(*means, statistics.NOTHING)
    scaled = [(each - each.mean()) / each.std() for each in covariates]
    design = np.column_stack([np.ones(len(values)), is_treated, *scaled])[known]
    coefficients, errors = _poisson(design, values[known] / values[known].mean())
    return Change(*means, Estimate(float(coefficients[1]), float(errors[1]), fewest))


def _poisson(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, by Newton's method, and their standard errors."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        fitted = np.exp(design @ coefficients)
        inverse = np.linalg.pinv(design.T @ (design * fitted[:, None]))
        step = inverse @ design.T @ (values - fitted)
        coefficients += step / max(1, abs(step).max())
        if abs(step).max() < 1e-9:
            break
    leverage = np.minimum(fitted * np.einsum("ij,jk,ik->i", design, inverse, design), 0.99)
    influence = (design * ((values - fitted) / (1 - leverage))[:, None]) @ inverse
    return coefficients, np.sqrt((influence**2).sum(axis=0))
