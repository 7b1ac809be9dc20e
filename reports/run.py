"""A finished run, as Python and a notebook see it."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prunebench.deciding import statistics
from prunebench.errors import unknown
from prunebench.store import RunFolder
from reports import curves, measures
from reports.gate import GateReport
from reports.recommendation import Recommendation

DIFFERENCE_COLUMNS = [
    *("metric", "mean", "other_mean", "difference", "difference_low", "difference_high"),
    *("drift", "drift_low", "drift_high", "n_cases", "n_conversations"),
]


class Decision(dict[str, Any]):
    """What recommendation.json holds. Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __str__(self) -> str:
        return str(self["sentence"])


class Run(os.PathLike[str]):
    def __init__(self, result: Recommendation | GateReport, out: Path | None = None) -> None:
        self._result, self._analysis = result, result.analysis
        self.path = self._analysis.folder
        self.report = (out or self.path) / "report.html"
        self.manifest = RunFolder(self.path).stored_manifest()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows and columns of summary.csv."""
        return measures.table(self._analysis)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The rows and columns of curves.csv."""
        return curves.table(self._analysis)

    @property
    def recommendation(self) -> Decision:
        return Decision(self._result.recommendation)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """A row for each probe and cell, with a column for each metric. What is unscored is NaN."""
        strategy_of = {cell.label: cell.strategy for cell in self._analysis.scores.cells}
        shown = ("conversation", "probe", "cell", "answer", "outcome", "unscored", "error", "fault", "fallback")
        return pd.DataFrame(
            {"strategy": strategy_of[case.cell], **{name: getattr(case, name) for name in shown}, **case.scores}
            for result in RunFolder(self.path).results()
            for case in result.cases
        )

    def difference(self, cell: str, other: str = "full") -> pd.DataFrame:
        """`cell` less `other` on each metric, over the cases that both scored. They are named as in `cases.cell`."""
        scores, records = self._analysis.scores, []
        first, second = self._row_of(cell), self._row_of(other)
        for metric, (values, _, conversations, ran) in scores.metrics.items():
            both = ran[first] & ran[second] & ~np.isnan(values[first] + values[second])
            if not both.any():
                continue
            ours, theirs = values[first, both], values[second, both]
            gap = statistics.estimate(ours - theirs, conversations[both])
            drift = statistics.drift(ours, theirs, conversations[both])
            means = ours.mean(), theirs.mean()
            records.append(
                (metric, *means, gap.mean, *gap.interval, drift.mean, *drift.interval, both.sum(), gap.conversations)
            )
        return pd.DataFrame(records, columns=DIFFERENCE_COLUMNS)

    def _row_of(self, label: str) -> int:
        labels = [cell.label for cell in self._analysis.scores.cells]
        if label not in labels:
            raise unknown("cell", label, labels)
        return labels.index(label)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.recommendation}>"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the notebook's styles and links and the page's do not meet."""
        if not self.report.exists():
            return f"<p>{html.escape(repr(self))}</p>"
        page = self.report.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe srcdoc="{html.escape(page)}" style="width:100%;height:720px;border:0"></iframe>'
