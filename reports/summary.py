"""Each cell's means, drifts and verdict: the numbers that the CSV, the terminal, the plots and the page share."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from prunebench.billing.prices import Prices
from prunebench.deciding import statistics
from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.recommendation import Recommendation, recommend
from prunebench.deciding.rule import Finding, Outcome, Verdict
from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import InputError
from prunebench.store import Json, RunFolder
from reports.advice import Advice

FEWEST_SAMPLED = 6  # requests, for the degrees of freedom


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
        goal.require_known(scores.about)
        self.scores, self.goal, self.cells = scores, goal, scores.cells
        self.labels = {name: metric.label for name, metric in scores.about.items()}
        self.labels["answer_relevancy"] += "*" * scores.manifest["models"]["judge"].startswith("local")
        rows = range(len(self.cells))
        measured = {name: [_measure(scores, name, row) for row in rows] for name in scores.metrics}
        for name in measured.keys() & {"cost", "cost_with_rereads"}:
            measured[name.replace("cost", "cost_ratio")] = [_as_ratio(cost) for cost in measured[name]]
        self.measured = {name: measured[name] for name in scores.about if name in measured}
        self.outcomes: list[Outcome] = [against_full(scores, row, goal) for row in rows]
        self.recommendation: Recommendation = recommend(scores, goal)
        by_cost = goal.objective == "cost" and not math.isnan(self.mean("cost_ratio", FULL))
        self.price_metric = "cost_ratio" if by_cost else "tokens_kept"

    @classmethod
    def read(
        cls, folder: Path, terms: Mapping[str, Any] | None = None, prices: Mapping[str, Any] | None = None
    ) -> "Summary":
        """`terms` and `prices` replace the run's own. Prices with no preset or model change only what they name."""
        manifest = RunFolder(folder).manifest()
        config = manifest["config"]
        if prices and "prices" not in manifest:
            raise InputError(f"{folder} stores dollars and not tokens, so it cannot be repriced; run its sweep again")
        if prices and not prices.keys() & {"preset", "model"}:
            prices = {**config["prices"], **prices}
        elif prices:
            prices = {"preset": "auto", **prices}
        own_terms = {name: config[name] for name in Goal.model_fields if name in config}
        return cls(Scores.read(folder, prices or None), Goal.of({**own_terms, **(terms or {})}, "report"))

    def mean(self, metric: str, row: int) -> float:
        return self.measured[metric][row].mean if metric in self.measured else math.nan

    def comparable(self, metric: str, row: int) -> tuple[float, float, float]:
        """The mean and its interval, for a plot. A search tries most cells on some conversations only, which may be
        easier or harder than the rest, so such a cell's drift is applied to the score of `full` on them all."""
        own, full = self.measured[metric][row], self.measured[metric][FULL]
        if own.n_cases == full.n_cases or metric not in self.scores.quality:
            return own[:3]
        top = 1 if self.scores.about[metric].share else math.inf
        mean, low, high = np.minimum(
            full.mean * (1 + np.array([own.drift, own.drift_low, own.drift_high])), top
        ).tolist()
        return mean, low, high

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            (cell.strategy, json.dumps(cell.params), metric, *measured[row])
            for row, cell in enumerate(self.cells)
            for metric, measured in self.measured.items()
            if measured[row].n_cases
        ]
        return pd.DataFrame(rows, columns=["strategy", "params", "metric", *Measured._fields])

    @cached_property
    def advice(self) -> Advice:
        return Advice(self)

    @property
    def decision(self) -> Json:
        return self.advice.record

    def verdict(self, row: int) -> str:
        if self.scores.counts["largest"][row].max(initial=0) > (self.goal.context_limit or math.inf):
            return "OVERFLOWS"
        if row == FULL:
            return "reference"
        if not self.scores.finished:
            return "unfinished"
        return (
            "RULED OUT"
            if not self.scores.sound[row] and not self.scores.counts["invalid"][row].any()
            else self.outcomes[row].verdict.name
        )

    def worst(self, row: int) -> Finding | None:
        """The quality metric with the lowest drift."""
        return self.outcomes[row].worst

    def quality(self, row: int) -> float:
        """The worst score, as a share of that of the full history."""
        return 1 - worst.loss if (worst := self.worst(row)) else math.nan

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
        label = self.scores.prices.label if self.scores.prices else Prices.model_validate(prices).label
        name = (
            Path(data["name"]).name
            if Path(data["name"]).is_absolute() or data["name"].startswith("~")
            else data["name"]
        )
        return {
            "Data": f"{name}{' (synthetic)' * data.get('synthetic', False)}: {size}",
            "Answerer": models["answerer"],
            "Judge": models["judge"],
            "Tokens": models["tokenizer"],
            "Prices": label,
            "Unscored": f"{self.scores.unscored_cases:,} of {self.scores.counts['cases'].sum():,.0f} cases",
        }

    @property
    def caveats(self) -> list[str]:
        manifest, data, found = self.scores.manifest, self.scores.manifest["data"], []
        if not self.scores.finished:
            found.append(f"This run is {manifest['status']}. Its figures cover only the part that was done.")
        if manifest["models"]["answerer"].startswith("local"):
            found.append(
                "Small local models answered. They show whether what an answer needs survived, "
                "not how a large model reacts to a long prompt."
            )
        if manifest["models"]["answerer"] == "none":
            found.append("No answers were made. The scores show only what stayed in the history.")
        if len(set(self.scores.counts["cases"].sum(axis=1))) > 1:
            found.append(
                "The search tried most settings on a part of the conversations. search=grid runs them all on all."
            )
        if data.get("without_tools") and manifest["models"]["answerer"].startswith("endpoint"):
            found.append(
                f"{data['without_tools']:,} logs have no tool definitions, so these were inferred from their calls."
            )
        if "answer_relevancy" in self.measured and manifest["models"]["judge"].startswith("local"):
            found.append(
                "* On short answers, the local judge's relevancy is not shown to agree with people. "
                "It only spots a non-answer."
            )
        if data.get("synthetic"):
            found.append("The data is synthetic. Run it on your own logs before you act on it.")
        found += [
            *manifest.get("left_out", []),
            *(f"Prices: {w}." for w in (self.scores.prices.warnings if self.scores.prices else [])),
        ]
        if skipped := manifest["data"]["skipped"]:
            found.append(f"{len(skipped):,} bad records were skipped; manifest.json lists them.")
        noise = [abs(f.loss) for r in self.repeats for f in self.outcomes[r].findings if not math.isnan(f.loss)]
        if noise:
            found.append(f"Noise: answering again on the full history moved a score by up to {max(noise):.1%}.")
        return found


def _as_ratio(cost: Measured) -> Measured:
    """One bill over the other. A mean of each conversation's ratio would let cheap conversations outvote dear ones."""
    return cost._replace(mean=1 + cost.drift, ci_low=1 + cost.drift_low, ci_high=1 + cost.drift_high, full_mean=1.0)


def _measure(scores: Scores, metric: str, row: int) -> Measured:
    values, full, conversations = scores.paired(metric, row)
    scored = ~np.isnan(values)
    both = scored & ~np.isnan(full)
    mean, drift = (
        statistics.estimate(values[scored], conversations[scored]),
        statistics.drift(values, full, conversations),
    )
    if metric == "cost" and mean.conversations == 1 and (error := math.sqrt(scores.counts["cost_variance"][row].sum())):
        # Between conversations, the error of a sampled bill shows in their spread. With one, it is all there is.
        mean = mean._replace(error=error, conversations=FEWEST_SAMPLED)
        drift = drift._replace(error=error / full[scored].sum(), conversations=FEWEST_SAMPLED)
    lowest = 0 if (values[scored] >= 0).all() else -math.inf
    low, high = np.clip(mean.interval, lowest, 1 if scores.about[metric].share else math.inf).tolist()
    drift_low, drift_high = np.maximum(drift.interval, lowest - 1).tolist()
    full_mean = float(full[both].mean()) if both.any() else math.nan
    counts = len(scored), int((~scored).sum()), len(set(conversations[scored]))
    return Measured(mean.mean, low, high, full_mean, drift.mean, drift_low, drift_high, *counts)
