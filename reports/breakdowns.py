"""Scores by the kind of probe, by the place of its evidence, and by the length of its conversation."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from prunebench.deciding.scores import FULL, Scores

PLACES = ["first third", "middle third", "last third"]
KINDS_SHOWN = 16


class Breakdown(NamedTuple):
    metric: str
    groups: list[str]
    sizes: list[int]  # probes in each group
    means: np.ndarray  # cells by groups
    full_means: np.ndarray  # over the probes that each cell has, since a search runs most cells on a part


def breakdowns(scores: Scores) -> dict[str, list[Breakdown]]:
    if not scores.probes:
        return {}
    probes = pd.DataFrame(scores.probes)
    tokens = pd.Series([scores.conversations[index]["tokens"] for index in probes["conversation"]])
    thirds = (tokens.rank(method="min") - 1) * 3 // len(tokens)
    spans = tokens.groupby(thirds).agg(
        lambda t: " to ".join(f"{n:,}" for n in dict.fromkeys([t.min(), t.max()])) + " tokens"
    )
    common = probes["kind"].isin(probes["kind"].value_counts().index[:KINDS_SHOWN])
    groupings = {
        "probe kind": pd.Categorical(probes["kind"].where(common, "other").str.replace("_", " ")),
        "position of the evidence": pd.Categorical(
            pd.cut(probes["evidence_at"].astype(float), [-1, 1 / 3, 2 / 3, 1], labels=PLACES)
        ),
        "conversation length": pd.Categorical(thirds.map(spans), categories=list(spans)),
    }
    found = {name: [_split(scores, metric, groups) for metric in scores.quality] for name, groups in groupings.items()}
    return {name: [split for split in splits if split.groups] for name, splits in found.items()}


def _split(scores: Scores, metric: str, groups: pd.Categorical) -> Breakdown:
    values, columns, *_ = scores.metrics[metric]
    full_values = np.where(np.isnan(values), np.nan, values[FULL])
    own, full = (pd.DataFrame(table.T).groupby(groups[columns], observed=True) for table in (values, full_values))
    return Breakdown(metric, list(own.size().index), own.size().tolist(), own.mean().values.T, full.mean().values.T)
