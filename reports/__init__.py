"""The tables, plots and page of a run, made from its folder alone."""

import json
import pkgutil
from pathlib import Path

from prunebench.errors import writing
from prunebench.models.cache import Cache
from reports import curves, measures, page, plots
from reports.analysis import Analysis
from reports.gate import GateReport
from reports.recommendation import Recommendation

__path__ = pkgutil.extend_path(__path__, __name__)  # so that it does not hide a user's own plain folder
__all__ = ["publish"]


def publish(result: Recommendation | GateReport, out: Path, cache: Cache | None = None) -> Path:
    """Returns the page. With a `cache`, a plot that has not changed is not drawn again."""
    analysis: Analysis = result.analysis
    out.mkdir(parents=True, exist_ok=True)
    with writing(out):
        measures.table(analysis).to_csv(out / "summary.csv", index=False, float_format="%.10g")
        curves.table(analysis).to_csv(out / "curves.csv", index=False, float_format="%.10g")
        (out / "recommendation.json").write_text(json.dumps(result.recommendation, indent=1) + "\n", "utf-8")
        drawings = [] if isinstance(result, GateReport) else plots.draw_all(analysis, out / "plots", cache)
    return page.write(result.summary, result.viewer, analysis, drawings, out / "report.html")
