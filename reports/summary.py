"""Each cell's means, drifts and verdict: the numbers that the CSV, the terminal, the plots and the page share."""

import json
import math
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from prunebench.deciding import statistics
from prunebench.deciding.recommendation import Goal, Recommendation, recommend
from prunebench.deciding.rule import Finding, Outcome, Verdict
from prunebench.deciding.scores import FULL, Scores
from prunebench.scoring.metrics import LABELS, UNBOUNDED


class Measured(NamedTuple):
    """One cell on one metric. The intervals are two-sided at 95%, and NaN with fewer than two conversations."""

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


class Summary:
    def __init__(self, scores: Scores, goal: Goal) -> None:
        self.scores, self.goal, self.cells = scores, goal, scores.cells
        self.measured = {
            name: [_measure(scores, name, row) for row in range(len(self.cells))] for name in scores.metrics
        }
        if "cost" in self.measured:
            self.measured["cost_ratio"] = [_as_ratio(cost) for cost in self.measured["cost"]]
        self.measured = {name: self.measured[name] for name in LABELS if name in self.measured}
        self.outcomes: list[Outcome] = [scores.against_full(row, goal.tolerance) for row in range(len(self.cells))]
        self.recommendation: Recommendation = recommend(scores, goal)
        by_cost = goal.objective == "cost" and not math.isnan(self.mean("cost_ratio", FULL))
        self.price_metric = "cost_ratio" if by_cost else "tokens_kept"

    def mean(self, metric: str, row: int) -> float:
        return self.measured[metric][row].mean if metric in self.measured else math.nan

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            (cell.strategy, json.dumps(cell.params), metric, *measured[row])
            for row, cell in enumerate(self.cells)
            for metric, measured in self.measured.items()
        ]
        return pd.DataFrame(rows, columns=["strategy", "params", "metric", *Measured._fields])

    def verdict(self, row: int) -> str:
        if self.scores.counts["largest"][row].max(initial=0) > (self.goal.context_limit or math.inf):
            return "OVERFLOWS"
        if row == FULL:
            return "reference"
        return self.outcomes[row].verdict.name if self.scores.finished else "unfinished"

    def worst(self, row: int) -> Finding | None:
        """The quality metric with the lowest drift."""
        measured = [finding for finding in self.outcomes[row].findings if not math.isnan(finding.drift.mean)]
        return min(measured, key=lambda finding: finding.drift.mean, default=None)

    def quality(self, row: int) -> float:
        """The worst score, as a share of that of the full history."""
        return 1 + worst.drift.mean if (worst := self.worst(row)) else math.nan

    @cached_property
    def rows_by_strategy(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, cell in enumerate(self.cells):
            rows[cell.strategy].append(row)
        return dict(rows)

    @cached_property
    def repeats(self) -> list[int]:
        return self.rows_by_strategy["full"][1:]

    @cached_property
    def ruled_out(self) -> set[int]:
        """Cells that cannot be shipped whatever they score: they were invalid, failed to prune, or overflowed."""
        return {row for row, sound in enumerate(self.scores.sound) if not sound or self.verdict(row) == "OVERFLOWS"}

    @cached_property
    def frontier(self) -> list[int]:
        """From cheap to dear, the usable cells that no cheaper one matches. `full` is one of the choices."""
        usable = [r for r, c in enumerate(self.cells) if (r == FULL or not c.control) and r not in self.ruled_out]
        points = [(self.mean(self.price_metric, r), -self.quality(r), r) for r in usable]
        found: list[int] = []
        for *_, row in sorted(point for point in points if not np.isnan(point).any()):
            if not found or self.quality(row) > self.quality(found[-1]):
                found.append(row)
        return found

    @cached_property
    def featured(self) -> list[int]:
        """`full`, and of each strategy the cheapest cell that passes or else the one that loses least."""

        def rank(row: int) -> tuple[bool, bool, float]:
            passes = self.outcomes[row].verdict is Verdict.PASS
            measure = self.mean(self.price_metric, row) if passes else -self.quality(row)
            return self.cells[row] != self.recommendation.cell, not passes, np.nan_to_num(measure, nan=math.inf)

        return [
            FULL,
            *(min(rows, key=rank) for rows in self.rows_by_strategy.values() if not self.cells[rows[0]].control),
        ]

    @property
    def setup(self) -> dict[str, str]:
        """What ran."""
        manifest = self.scores.manifest
        data, models, prices = manifest["data"], manifest["models"], manifest["config"]["prices"]
        done, probes = len(self.scores.conversations), len(self.scores.probes)
        extent = f"{done:,}" if done == data["conversations"] else f"{done:,} of {data['conversations']:,}"
        size = f"{extent} conversation{'s' * (extent != '1')}, {probes:,} probe{'s' * (probes != 1)}"
        caching = "with" if prices.get("caching", True) else "without"
        return {
            "Data": f"{data['name']}: {size}",
            "Answerer": models["answerer"],
            "Judge": models["judge"],
            "Tokens": models["tokenizer"],
            "Prices": f"{prices['model']} as of {prices['as_of']}, {caching} prompt caching",
            "Unscored": f"{self.scores.unscored_cases:,} of {len(self.scores.probes) * len(self.cells):,} cases",
        }

    @property
    def caveats(self) -> list[str]:
        manifest, found = self.scores.manifest, []
        if not self.scores.finished:
            found.append(f"This run is {manifest['status']}. Its figures cover only the part that was done.")
        if manifest["models"]["answerer"].startswith("local"):
            found.append(
                "Small local models answered. They show whether what an answer needs survived, "
                "not how a large model reacts to a long prompt."
            )
        if manifest["models"]["answerer"] == "none":
            found.append("No answers were made. The scores show only what stayed in the history.")
        if skipped := manifest["data"]["skipped"]:
            found.append(f"{len(skipped):,} bad records were skipped; manifest.json lists them.")
        noise = [
            abs(f.drift.mean) for r in self.repeats for f in self.outcomes[r].findings if not math.isnan(f.drift.mean)
        ]
        if noise:
            found.append(f"Noise: answering again on the full history moved a score by up to {max(noise):.1%}.")
        return found


def _as_ratio(cost: Measured) -> Measured:
    """One bill over the other. A mean of each conversation's ratio would let cheap conversations outvote dear ones."""
    return cost._replace(mean=1 + cost.drift, ci_low=1 + cost.drift_low, ci_high=1 + cost.drift_high, full_mean=1.0)


def _measure(scores: Scores, metric: str, row: int) -> Measured:
    values, _, conversations = scores.metrics[metric]
    scored = ~np.isnan(values[row])
    both = scored & ~np.isnan(values[FULL])
    mean = statistics.estimate(values[row, scored], conversations[scored])
    drift = statistics.drift(values[row], values[FULL], conversations)
    return Measured(
        mean.mean,
        *np.clip(mean.interval, 0, math.inf if metric in UNBOUNDED else 1).tolist(),
        float(values[FULL, both].mean()) if both.any() else math.nan,
        drift.mean,
        *np.maximum(drift.interval, -1).tolist(),
        len(scored),
        int((~scored).sum()),
        mean.conversations,
    )  # type: ignore[call-arg]
