"""The summary, plots and page of a run, made from its folder alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prunebench.deciding.recommendation import Goal
from prunebench.deciding.scores import Scores
from reports import page, plots, terminal
from reports.changes import compare
from reports.summary import Summary
from reports.viewer import Viewer

__all__ = ["build_report"]


def build_report(
    folder: Path | str,
    out: Path | str | None = None,
    against: Path | str | None = None,
    include_text: bool = True,
    terms: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Path:
    """Returns the page's path. `terms` replaces the run's own tolerance, objective or context_limit."""
    folder, out = Path(folder), Path(out or folder)
    scores = Scores.read(folder)
    own_terms = {name: scores.manifest["config"][name] for name in Goal.model_fields}
    summary = Summary(scores, Goal.of({**own_terms, **(terms or {})}, "report"))
    changes = compare(folder, Path(against), include_text) if against else None
    viewer = Viewer.read(folder, scores, include_text)
    out.mkdir(parents=True, exist_ok=True)
    summary.table.to_csv(out / "summary.csv", index=False, float_format="%.10g")
    drawn = plots.draw_all(summary, viewer.typical, out / "plots")
    path = out / "report.html"
    path.write_text(page.render(summary, drawn, viewer, changes, include_text), "utf-8", errors="replace")
    if not quiet:
        terminal.show(summary, changes)
        print(f"Report: {path}")
    return path
