"""The summary, plots and page of a run, made from its folder alone."""

import json
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from prunebench.errors import writing
from reports import curves, page, plots, terminal
from reports.advice import Advice
from reports.changes import compare
from reports.summary import Summary
from reports.verdicts import gate_headline
from reports.viewer import Viewer

__path__ = pkgutil.extend_path(__path__, __name__)  # so that it does not hide a user's own plain folder
__all__ = ["publish"]


def publish(
    folder: Path,
    out: Path | None = None,
    against: Path | None = None,
    include_text: bool | None = None,
    terms: Mapping[str, Any] | None = None,
    quiet: bool = False,
    prices: Mapping[str, Any] | None = None,
) -> Advice:
    summary, out = Summary.read(folder, terms, prices, include_text), out or folder
    advice = Advice(summary)
    changes = compare(folder, against, summary.scores, prices) if against else None
    viewer = Viewer(folder, summary.scores, summary.lead)
    out.mkdir(parents=True, exist_ok=True)
    with writing(out):
        summary.table.to_csv(out / "summary.csv", index=False, float_format="%.10g")
        curves.table(summary).to_csv(out / "curves.csv", index=False, float_format="%.10g")
        (out / "recommendation.json").write_text(json.dumps(advice.record, indent=1) + "\n", "utf-8")
        drawn = plots.draw_all(summary, viewer.typical, out / "plots")
        partial = out / "report.partial"  # the page comes last and whole, since it marks the run as done
        partial.write_text(
            page.render(advice, drawn, viewer, changes, gate_headline(folder, summary.scores)),
            "utf-8",
            errors="replace",
        )
    partial.replace(out / "report.html")
    if not quiet:
        terminal.show(advice, out / "report.html", changes)
    return advice
