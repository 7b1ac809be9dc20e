"""Each cell's means, drifts and verdict: the numbers that the CSV, the terminal, the plots and the page share."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from prunebench.deciding import choice
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.recommendation import recommend
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.tally import read_scores
from reports.measures import RATIOS, Measured, measure_all


class Pick(NamedTuple):
    """The cell to look at among several. Only one that is within the tolerance and saves is called the best."""

    row: int
    standing: Literal["best", "safe, but saves nothing", "none is safe"]


class Sample:
    """The cells on some of the conversations."""

    def __init__(self, scores: Scores, goal: Goal, part: np.ndarray) -> None:
        self.scores, self.part = scores, part
        self.measured = measure_all(scores)
        self.outcomes = [against_full(scores, row, goal, part=part) for row in range(len(scores.cells))]

    def mean(self, metric: str, row: int) -> float:
        return self.measured[metric][row].mean if metric in self.measured else math.nan

    def has(self, metric: str, row: int) -> bool:
        return metric in self.measured and self.measured[metric][row].n_cases > 0

    def prunes(self, row: int) -> bool:
        return self.scores.prunes(row, self.part)

    def looks_safe(self, row: int) -> bool:
        """No mean is beyond the tolerance."""
        outcome = self.outcomes[row]
        guards = (f for f in outcome.findings if not f.is_of_quality and f.metric != "cost")
        breaks_a_guard = any(finding.verdict is Verdict.FAIL for finding in guards)
        return bool(outcome.quality) and not breaks_a_guard and not any(f.leans_to_fail for f in outcome.quality)


class Summary:
    """`own` has each cell on all that it ran on. A search runs most cells on a part, so cells are set side by side,
    ranked and drawn only on the cases that they have in `common`."""

    def __init__(self, scores: Scores, goal: Goal) -> None:
        goal.require_known(scores.about)
        self.scores, self.goal, self.cells = scores, goal, scores.cells
        self.labels = {name: metric.label for name, metric in scores.about.items()}
        self.own = Sample(scores, goal, scores.everything)
        drawn = scores.mask_of(scores.manifest.drawn)
        self.is_searched = len(set(scores.counts.cases.sum(axis=1))) > 1 or not drawn.all()
        self.common = Sample(scores.on_common_cases(drawn), goal, drawn) if self.is_searched else self.own
        self.recommendation = recommend(scores, goal)
        self.price_metric = RATIOS.get(goal.measure(scores), "tokens_kept")

    @classmethod
    def read(
        cls,
        folder: Path,
        terms: Mapping[str, Any] | None = None,
        prices: Mapping[str, Any] | None = None,
        include_text: bool | None = None,
    ) -> "Summary":
        """`terms` and `prices` replace the run's own."""
        scores = read_scores(folder, prices, include_text)
        config = scores.manifest.config
        own_terms = {name: config[name] for name in Goal.model_fields if name in config}
        return cls(scores, Goal.of({**own_terms, **(terms or {})}, "report"))

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [
            (cell.strategy, json.dumps(cell.params), metric, *measured[row], self.verdict(row))
            for row, cell in enumerate(self.cells)
            for metric, measured in self.own.measured.items()
            if measured[row].n_cases
        ]
        return pd.DataFrame(rows, columns=["strategy", "params", "metric", *Measured._fields, "verdict"])

    def verdict(self, row: int) -> str:
        if not self.goal.fits(self.scores, row):
            return "OVERFLOWS"
        if row == FULL:
            return "reference"
        if not self.scores.manifest.finished:
            return "unfinished"
        if self.scores.counts.errors[row].any() and not self.scores.counts.invalid[row].any():
            return "RULED OUT"
        return self.own.outcomes[row].verdict.name

    def price(self, row: int) -> float:
        """For ranking cells. One that has none comes last."""
        return float(np.nan_to_num(self.common.mean(self.price_metric, row), nan=math.inf))

    @cached_property
    def shared_quality(self) -> list[str]:
        """The quality metrics that every cell has."""
        rows = range(len(self.cells))
        return [name for name in self.scores.quality if all(self.common.has(name, row) for row in rows)]

    def quality(self, row: int) -> float:
        """For ranking cells: the worst of those scores, as a share of that of the full history."""
        losses = [f.loss for f in self.common.outcomes[row].quality if f.metric in self.shared_quality]
        return 1 - max(losses, default=math.nan)

    @cached_property
    def rows_by_strategy(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, cell in enumerate(self.cells):
            rows[cell.strategy].append(row)
        return dict(rows)

    @cached_property
    def pruners(self) -> dict[str, list[int]]:
        """The rows of each strategy that is no control."""
        return {name: rows for name, rows in self.rows_by_strategy.items() if not self.cells[rows[0]].control}

    @cached_property
    def ruled_out(self) -> set[int]:
        """Cells that cannot be shipped whatever they score: they were invalid, failed to prune, or overflowed."""
        return {row for row, sound in enumerate(self.scores.sound) if not sound or not self.goal.fits(self.scores, row)}

    @cached_property
    def frontier(self) -> list[int]:
        """From cheap to dear, the usable cells that no cheaper one matches. `full` is one of the choices."""
        choices = [row for row, cell in enumerate(self.cells) if row == FULL or not cell.control]
        usable = [
            row for row in choices if row not in self.ruled_out and math.isfinite(self.price(row) + self.quality(row))
        ]
        found: list[int] = []
        for row in sorted(usable, key=lambda row: (self.price(row), -self.quality(row))):
            if not found or self.quality(row) > self.quality(found[-1]):
                found.append(row)
        return found

    @cached_property
    def featured(self) -> list[int]:
        """`full`, and the best cell of each strategy."""
        return [FULL, *(self.pick(rows).row for rows in self.pruners.values())]

    def pick(self, rows: list[int]) -> Pick:
        """Every view goes by this. One that is shown to be safe comes before one that only looks it."""
        chosen = self.recommendation.row
        if chosen is not None and chosen in rows:
            return Pick(chosen, "best")
        usable = [row for row in rows if row not in self.ruled_out and self.common.prunes(row)] or rows
        safe = [row for row in usable if self._is_within_the_tolerance(row)]
        if saving := list(filter(self._saves, safe)):
            return Pick(self._best_of(saving), "best")
        if safe:
            return Pick(min(safe, key=self.price), "safe, but saves nothing")
        return Pick(self._closest_to_safe(usable), "none is safe")

    def _best_of(self, rows: list[int]) -> int:
        lead = self.recommendation.lead
        if lead is not None and lead in rows:
            return lead
        return min(rows, key=lambda row: (self.verdict(row) != "PASS", self.price(row)))

    def _closest_to_safe(self, rows: list[int]) -> int:
        saving = list(filter(self._saves, rows))
        return max(saving or rows, key=lambda row: np.nan_to_num(self.quality(row)))

    def _is_within_the_tolerance(self, row: int) -> bool:
        return row not in self.ruled_out and self.common.looks_safe(row) and self.own.looks_safe(row)

    def _saves(self, row: int) -> bool:
        """Where the full history does not fit, a cell need not save anything."""
        price = max(self.price(row), self.own.mean(self.price_metric, row))
        return price < choice.SAVES_BELOW or not self.goal.fits(self.scores)

    @property
    def lead(self) -> int:
        """The cell that the page's views open on."""
        for row in (self.recommendation.row, self.recommendation.lead):
            if row is not None:
                return row
        pruners = [row for rows in self.pruners.values() for row in rows]
        return self.pick(pruners).row if pruners else len(self.cells) - 1

    @property
    def price_noun(self) -> str:
        return "tokens" if self.price_metric == "tokens_kept" else "cost"
