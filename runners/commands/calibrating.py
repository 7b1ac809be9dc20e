"""A judge's agreement with labelled answers."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy import stats
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from golden_datasets.readers.labelled import Labelled, read_labelled
from prunebench import status
from prunebench.errors import ConfigError, InputError, Unscored
from prunebench.scoring.judges import Judge, Score
from prunebench.scoring.metrics.answers import JUDGED
from runners.engine import spending
from runners.engine.options import ModelOptions
from runners.engine.resources import Resources
from runners.shell import Config

BATCH, RESAMPLES = 32, 500


class CalibrateOptions(ModelOptions):
    data: Path
    limit: int | None = Field(ge=1)
    dry_run: bool = False


def run(config: Config) -> dict[str, str]:
    options = CalibrateOptions.of(config, "calibrate")
    items = _chosen(options)
    by_metric = {metric: [item for item in items if item.metric == metric] for metric in JUDGED}
    resources = Resources(options)
    if not (judge := resources.judge):
        raise ConfigError("only a model judges prose, so there is nothing to calibrate; give judge=deepeval or ragas")
    status.show(f"Judge: {judge.identity}\nData: {options.data}")
    spending.require_prices(resources)
    _show_the_spend(options, by_metric)
    if options.dry_run:
        return {}
    found = {}
    for metric, chosen in by_metric.items():
        if chosen:
            found[metric] = _agreement(metric, chosen, _judged(judge, metric, chosen))
            status.show(found[metric])
    return found


def _chosen(options: CalibrateOptions) -> list[Labelled]:
    items = read_labelled(options.data)
    if not items:
        raise InputError(f"{options.data} has no labelled answer")
    if options.limit and options.limit < len(items):
        items = random.Random(0).sample(items, options.limit)
    return items


def _show_the_spend(options: CalibrateOptions, by_metric: dict[str, list[Labelled]]) -> None:
    planner = spending.PlannedResources(options)
    for metric, items in by_metric.items():
        getattr(planner.judge, metric)([item.answered for item in items])
    status.show(spending.plan_text(planner.ledger, planner))


def _judged(judge: Judge, metric: str, items: list[Labelled]) -> list[Score | Unscored]:
    starts = tqdm(range(0, len(items), BATCH), desc=metric, unit=" batches", disable=None, leave=False)
    return [
        mark for start in starts for mark in getattr(judge, metric)([i.answered for i in items[start : start + BATCH]])
    ]


def _agreement(metric: str, items: list[Labelled], marks: list[Score | Unscored]) -> str:
    scored, values, reasons = [], [], Counter[str]()
    for item, mark in zip(items, marks, strict=True):
        if isinstance(mark, Score):
            scored.append(item)
            values.append(mark.value)
        else:
            reasons[str(mark)] += 1
    lines = [f"{metric}: {len(scored)} answers scored, {reasons.total()} unscored"]
    lines += [f"unscored: {reason} ({count})" for reason, count in reasons.items()]
    return "\n  ".join([*lines, *_measures(scored, np.array(values))])


def _measures(items: list[Labelled], values: np.ndarray) -> Iterator[str]:
    labels = np.array([item.label for item in items])
    if len(set(labels)) < 2:
        yield "agreement cannot be measured: the scored answers need at least two different labels"
        return
    measures = {"Spearman": _spearman}
    if len(set(labels)) == 2:
        labels, measures = (labels == labels.max()).astype(float), {"AUC": _auc, "accuracy": _accuracy}
    samples = _resampled(items)
    for name, measure in measures.items():
        low, high = np.nanpercentile([measure(labels[sample], values[sample]) for sample in samples], [2.5, 97.5])
        yield f"{name} {measure(labels, values):.3f} (95% interval {low:.3f} to {high:.3f})"
    published = [item.published for item in items]
    if None not in published:
        yield f"the set's own Ragas scores, on the same answers: Spearman {_spearman(labels, np.array(published)):.3f}"


def _resampled(items: list[Labelled]) -> list[np.ndarray]:
    """The indices of each bootstrap sample. Groups are drawn whole."""
    groups = np.array([item.group for item in items])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    return [np.concatenate([members[index] for index in draw]) for draw in draws]


def _auc(labels: np.ndarray, values: np.ndarray) -> float:
    return float(roc_auc_score(labels, values)) if np.ptp(labels) else np.nan


def _accuracy(labels: np.ndarray, values: np.ndarray) -> float:
    return float(((values >= 0.5) == labels).mean())


def _spearman(labels: np.ndarray, values: np.ndarray) -> float:
    return float(stats.spearmanr(labels, values).statistic) if np.ptp(labels) and np.ptp(values) else 0.0
