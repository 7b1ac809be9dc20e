"""One cell's mean on one metric, and its drift from no pruning."""

import json
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from prunebench.deciding import statistics
from prunebench.deciding.scores import FULL, Scores
from reports.analysis import Analysis

FEWEST_SAMPLED = 4  # requests, for the degrees of freedom
RATIOS = {"cost": "cost_ratio", "cost_with_rereads": "cost_ratio_with_rereads"}


class Measured(NamedTuple):
    """The intervals are two-sided at 95%, and NaN with fewer than two conversations."""

    mean: float
    ci_low: float
    ci_high: float
    full_mean: float  # over the cases that both scored, as the drift is
    drift: float
    drift_low: float
    drift_high: float
    n_cases: int
    n_unscored: int
    n_conversations: int
    # On the cases that the cell prunes, which is what its verdict rests on. A bill's are over all the traffic.
    pruned_drift: float
    pruned_drift_low: float
    pruned_drift_high: float
    n_pruned: int


def table(analysis: Analysis) -> pd.DataFrame:
    """summary.csv. Each cell is measured on all that it ran on."""
    measured = measure_all(analysis.scores)
    rows = [
        (
            record.cell.strategy,
            json.dumps(record.cell.params),
            metric,
            *each[record.row],
            record.standing.value,
            "reference" if record.row == FULL else record.verdict.name,
        )
        for record in analysis.advice.records
        for metric, each in measured.items()
        if each[record.row].n_cases
    ]
    return pd.DataFrame(rows, columns=["strategy", "params", "metric", *Measured._fields, "standing", "verdict"])


def measure_all(scores: Scores) -> dict[str, list[Measured]]:
    """For each metric, in the order of tables, a figure for each cell."""
    rows = range(len(scores.cells))
    found = {name: [_measure(scores, name, row) for row in rows] for name in scores.metrics}
    for name in found.keys() & RATIOS.keys():
        found[RATIOS[name]] = [_as_ratio(cost) for cost in found[name]]
    return {name: found[name] for name in scores.about if name in found}


def _as_ratio(cost: Measured) -> Measured:
    """One bill over the other. A mean of each conversation's ratio would let cheap conversations outvote dear ones."""
    return cost._replace(mean=1 + cost.drift, ci_low=1 + cost.drift_low, ci_high=1 + cost.drift_high, full_mean=1.0)


def _measure(scores: Scores, metric: str, row: int) -> Measured:
    values, full, conversations = scores.paired(metric, row)
    is_a_bill = scores.about[metric].needs == "bill"
    pruned = scores.paired(metric, row, probes=None if is_a_bill else scores.cases["pruned"][row])
    scored = ~np.isnan(values)
    n_unscored = int((~scored).sum())
    if len(pruned.candidate) and np.isnan(pruned.candidate).all():  # the cases that it left alone say nothing of it
        values, scored = np.full_like(values, np.nan), np.zeros_like(scored)
    both = scored & ~np.isnan(full)
    mean = statistics.estimate(values[scored], conversations[scored])
    drift = statistics.drift(values, full, conversations)
    if metric in RATIOS and mean.conversations == 1 and (error := math.sqrt(scores.counts.cost_variance[row].sum())):
        # Between conversations, the error of a sampled bill shows in their spread. With one, it is all there is.
        mean = mean._replace(error=error, conversations=FEWEST_SAMPLED)
        drift = drift._replace(error=error / full[scored].sum(), conversations=FEWEST_SAMPLED)
    lowest = 0 if (values[scored] >= 0).all() else -math.inf
    highest = 1 if scores.about[metric].share else math.inf
    low, high = np.clip(mean.interval, lowest, highest).tolist()
    drift_low, drift_high = np.maximum(drift.interval, lowest - 1).tolist()
    on_pruned = statistics.drift(*pruned) if 0 < len(pruned.candidate) < len(values) else drift
    pruned_low, pruned_high = np.maximum(on_pruned.interval, lowest - 1).tolist()
    return Measured(
        mean=mean.mean,
        ci_low=low,
        ci_high=high,
        full_mean=float(full[both].mean()) if both.any() else math.nan,
        drift=drift.mean,
        drift_low=drift_low,
        drift_high=drift_high,
        n_cases=len(scored),
        n_unscored=n_unscored,
        n_conversations=len(set(conversations[scored].tolist())),
        pruned_drift=on_pruned.mean,
        pruned_drift_low=pruned_low,
        pruned_drift_high=pruned_high,
        n_pruned=len(pruned.candidate),
    )
