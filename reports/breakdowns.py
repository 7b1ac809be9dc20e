"""Scores by the kind of probe, by the place of its evidence, and by the length of its conversation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from prunebench.deciding.scores import FULL, Scores

PLACES = ["first third", "middle third", "last third"]
KINDS_SHOWN = 16
SUMMARIES = ["never", "once", "twice", "three times", "four times or more"]


class Breakdown(NamedTuple):
    """Its arrays are cells by groups."""

    metric: str
    groups: list[str]
    sizes: np.ndarray  # the probes that each cell scored, since a search runs most cells on a part
    means: np.ndarray
    full_means: np.ndarray  # over those same probes


def breakdowns(scores: Scores) -> dict[str, list[Breakdown]]:
    if not scores.probes:
        return {}
    probes = pd.DataFrame(scores.probes)
    common = probes["kind"].isin(probes["kind"].value_counts().index[:KINDS_SHOWN])
    places = pd.cut(probes["evidence_at"].astype(float), [-1, 1 / 3, 2 / 3, 1], labels=PLACES)
    groupings = {
        "probe kind": pd.Categorical(probes["kind"].where(common, "other").str.replace("_", " ")),
        "position of the evidence": pd.Categorical(places),
        "conversation length": _by_length([scores.conversations[probe.conversation].tokens for probe in scores.probes]),
    }
    found = {name: [_split(scores, metric, groups) for metric in scores.quality] for name, groups in groupings.items()}
    if scores.times_summarised:
        found["how many times the evidence was summarised"] = [_by_summaries(scores, name) for name in scores.quality]
    return {name: [split for split in splits if split.groups] for name, splits in found.items()}


def _by_length(sizes: list[int]) -> pd.Categorical:
    def span(tokens: pd.Series) -> str:
        return " to ".join(f"{end:,}" for end in dict.fromkeys([tokens.min(), tokens.max()])) + " tokens"

    tokens = pd.Series(sizes)
    thirds = (tokens.rank(method="min") - 1) * 3 // len(tokens)
    spans = tokens.groupby(thirds).agg(span)
    return pd.Categorical(thirds.map(spans), categories=list(spans))


def _split(scores: Scores, metric: str, groups: pd.Categorical, only_observed: bool = True) -> Breakdown:
    values, columns, _, ran = scores.metrics[metric]
    values = np.where(ran, values, np.nan)
    full_values = np.where(np.isnan(values), np.nan, values[FULL])
    own, full = (
        pd.DataFrame(table.T).groupby(groups[columns], observed=only_observed) for table in (values, full_values)
    )
    return Breakdown(metric, list(own.size().index), own.count().values.T, own.mean().values.T, full.mean().values.T)


def _by_summaries(scores: Scores, metric: str) -> Breakdown:
    """Each cell has groups of its own."""
    times = np.zeros(scores.pruned.shape, dtype=int)
    for place, count in scores.times_summarised.items():
        times[place] = min(count, len(SUMMARIES) - 1)
    groups = [pd.Categorical.from_codes(own, SUMMARIES) for own in times]
    splits = [_split(scores, metric, own, only_observed=False) for own in groups]
    sizes = np.array([split.sizes[row] for row, split in enumerate(splits)])
    means = np.array([split.means[row] for row, split in enumerate(splits)])
    full_means = np.array([split.full_means[row] for row, split in enumerate(splits)])
    return Breakdown(metric, SUMMARIES, sizes, means, full_means)
