"""A finished run, as Python and a notebook see it."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from prunebench.store import Cell, RunFolder
from reports.summary import Summary


class Decision(dict[str, Any]):
    """What recommendation.json holds. Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __str__(self) -> str:
        return str(self["sentence"])


class Run(os.PathLike[str]):
    def __init__(self, path: Path, summary: Summary | None = None, out: Path | None = None) -> None:
        self.path, self.report = path, (out or path) / "report.html"
        self.manifest = RunFolder(path).manifest()
        self._summary = summary or Summary.read(path)

    @property
    def summary(self) -> pd.DataFrame:
        """The rows and columns of summary.csv."""
        return self._summary.table

    @property
    def recommendation(self) -> Decision:
        return Decision(self._summary.decision)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """A row for each probe and cell, with a column for each metric. What is unscored is NaN."""
        strategy_of = {Cell(**cell).label: cell["strategy"] for cell in self.manifest["cells"]}
        shown = ("conversation", "probe", "cell", "answer", "unscored", "error", "fault", "fallback")
        return pd.DataFrame(
            {"strategy": strategy_of[case.cell], **{name: getattr(case, name) for name in shown}, **case.scores}
            for result in RunFolder(self.path).results()
            for case in result.cases
        )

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
