"""A judge's agreement with labelled answers."""

import random
from collections import Counter
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import stats
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from golden_datasets.readers.labelled import Labelled, read_labelled
from prunebench.errors import InputError, Unscored
from prunebench.scoring.judges import Judge, Score
from prunebench.scoring.metrics.answers import JUDGED
from runners.engine import spending
from runners.engine.options import ModelOptions
from runners.engine.resources import Resources
from runners.shell import Config

BATCH, RESAMPLES = 32, 500


class CalibrateOptions(ModelOptions):
    data: Path
    part: Literal["auto", "all", "held_out"]
    limit: int | None = Field(ge=1)
    dry_run: bool = False


def run(config: Config) -> dict[str, str]:
    options = CalibrateOptions.of(config, "calibrate")
    items, public = read_labelled(options.data)
    if held_out := options.part == "held_out" or (options.part == "auto" and public):
        items = [item for item in items if item.held_out]
    if not items:
        raise InputError(f"{options.data} has no labelled answer")
    items = random.Random(0).sample(items, options.limit) if options.limit and options.limit < len(items) else items
    resources = Resources(options)
    print(f"Judge: {resources.judge.identity}\nData: {'the held-out half' if held_out else 'all'} of {options.data}")
    spending.require_prices(resources)
    if resources.endpoints or options.dry_run:
        planner = spending.PlannedResources(options)
        for metric in JUDGED if resources.endpoints else ():
            getattr(planner.judge, metric)([item.answered for item in items if item.metric == metric])
        print(spending.plan_text(planner), flush=True)
    found = {}
    for metric in () if options.dry_run else JUDGED:
        if chosen := [item for item in items if item.metric == metric]:
            found[metric] = _agreement(metric, chosen, _judged(resources.judge, metric, chosen))
            print(found[metric])
    return found


def _judged(judge: Judge, metric: str, items: list[Labelled]) -> list[Score | Unscored]:
    starts = tqdm(range(0, len(items), BATCH), desc=metric, unit=" batches", disable=None, leave=False)
    return [
        mark for start in starts for mark in getattr(judge, metric)([i.answered for i in items[start : start + BATCH]])
    ]


def _agreement(metric: str, items: list[Labelled], marks: list[Score | Unscored]) -> str:
    scored = [(item, mark.value) for item, mark in zip(items, marks, strict=True) if isinstance(mark, Score)]
    labels, values = np.array([item.label for item, _ in scored]), np.array([value for _, value in scored])
    lines = [f"{metric}: {len(scored)} answers scored, {len(items) - len(scored)} unscored"]
    lines += [
        f"  unscored: {reason} ({n})" for reason, n in Counter(str(m) for m in marks if isinstance(m, Unscored)).items()
    ]
    if len(set(labels)) < 2:
        return "\n".join(
            [*lines, "  agreement cannot be measured: the scored answers need at least two different labels"]
        )
    binary = len(set(labels)) == 2
    measures = {"AUC": _auc, "accuracy": _accuracy} if binary else {"Spearman": _spearman}
    labels = (labels == labels.max()).astype(float) if binary else labels
    groups = np.array([item.group for item, _ in scored])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    samples = [np.concatenate([members[index] for index in draw]) for draw in draws]
    for name, measure in measures.items():
        low, high = np.nanpercentile([measure(labels[sample], values[sample]) for sample in samples], [2.5, 97.5])
        lines.append(f"  {name} {measure(labels, values):.3f} (95% interval {low:.3f} to {high:.3f})")
    if all(item.published is not None for item, _ in scored):
        theirs = _spearman(labels, np.array([item.published for item, _ in scored]))
        lines.append(f"  the set's own Ragas scores, on the same answers: Spearman {theirs:.3f}")
    return "\n".join(lines)


def _auc(labels: np.ndarray, values: np.ndarray) -> float:
    return float(roc_auc_score(labels, values)) if np.ptp(labels) else np.nan


def _accuracy(labels: np.ndarray, values: np.ndarray) -> float:
    return float(((values >= 0.5) == labels).mean())


def _spearman(labels: np.ndarray, values: np.ndarray) -> float:
    return float(stats.spearmanr(labels, values).statistic) if np.ptp(labels) and np.ptp(values) else 0.0
