"""The HTML report: one file that needs no network."""

import base64
import hashlib
import math
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from prunebench.billing.money import dollars
from reports import wording
from reports.breakdowns import breakdowns
from reports.changes import Changes
from reports.figures import Plot
from reports.style import style_of
from reports.summary import Summary
from reports.viewer import Viewer

TEMPLATES = Path(__file__).with_name("templates")
PROBLEMS_SHOWN = 200
SCRIPTS = ("base", "cases", "turns", "compare", "tables", "routing")


def render(summary: Summary, plots: list[Plot], viewer: Viewer, changes: Changes | None, include_text: bool) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.without_paths(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "base64": lambda data: Markup(base64.b64encode(data).decode()),
        "sortable": _sortable,
        "verdict": summary.verdict,
    }
    script = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    problems = [
        (kind, row, reason if include_text else wording.without_text(reason), count)
        for (kind, row, reason), count in summary.scores.problems.most_common(PROBLEMS_SHOWN)
    ]
    chosen, others = summary.recommendation.cell, changes.other_cells if changes else {}
    lead = summary.cells.index(chosen) if chosen else _closest(summary)
    other_labels = [wording.without_paths(f"{label}, in {changes and changes.against}") for label in others]
    return environment.get_template("report.html").render(
        summary=summary,
        plots=plots,
        changes=changes,
        problems=problems,
        breakdowns=breakdowns(summary.scores),
        lead=lead,
        viewer=viewer.data | {"lead": lead, "others": other_labels},
        pieces=viewer.pieces
        | {f"scores-{row}": found for row, found in enumerate(others.values(), len(summary.cells))},
        why_not=lambda row: (str if include_text else wording.without_quotes)(summary.advice.why_not(row)),
        dollars=dollars,
        style=(TEMPLATES / "report.css").read_text("utf-8"),
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
        labels=summary.labels,
        wording=wording,
        colour=lambda row: style_of(summary.cells[row].strategy)[0],
        tolerance=summary.goal.allows,
    )


def _closest(summary: Summary) -> int:
    """With no cell to recommend, the one worth a look is the best that saves anything."""
    saving = [row for row in summary.frontier if not summary.cells[row].control]
    return saving[-1] if saving else summary.featured[-1] or len(summary.cells) - 1


def _sortable(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.6g}"
