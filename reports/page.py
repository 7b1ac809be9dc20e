"""The HTML report: one file that needs no network."""

import base64
import hashlib
import math
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from prunebench.billing.money import dollars
from prunebench.deciding.extent import extent_of
from reports import setup, wording
from reports.advice import Advice
from reports.breakdowns import breakdowns
from reports.changes import Changes
from reports.figures import Plot
from reports.style import style_of
from reports.viewer import Viewer

TEMPLATES = Path(__file__).with_name("templates")
PROBLEMS_SHOWN = 200
SCRIPTS = ("base", "cases", "turns", "compare", "tables", "figures", "routing")


@cache
def environment() -> Environment:
    """Every value is escaped, and named without its folder."""
    found = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.without_paths(value) if type(value) is str else value,
    )
    found.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    found.filters |= {"base64": lambda data: Markup(base64.b64encode(data).decode()), "sortable": _sortable}
    found.globals |= {"wording": wording, "dollars": dollars, "style": (TEMPLATES / "report.css").read_text("utf-8")}
    return found


def render(advice: Advice, plots: list[Plot], viewer: Viewer, changes: Changes | None, gate: list[str]) -> str:
    """`gate` has the verdict and its notes, where a gate made the run."""
    summary, lead = advice.summary, advice.summary.lead
    script = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    others = changes.other_cells if changes else {}
    other_labels = [wording.without_paths(f"{label}, in {changes and changes.against}") for label in others]
    other_pieces = {f"scores-{row}": columns for row, columns in enumerate(others.values(), len(summary.cells))}
    return (
        environment()
        .get_template("report.html")
        .render(
            advice=advice,
            summary=summary,
            gate=gate,
            synthetic=setup.SYNTHETIC,
            extent=lambda row: extent_of(summary.scores, row),
            what_ran=setup.what_ran(summary.scores),
            caveats=setup.caveats(summary),
            verdicts=[summary.verdict(row) for row in range(len(summary.cells))],
            plots=plots,
            changes=changes,
            problems=summary.scores.problems.most_common(PROBLEMS_SHOWN),
            breakdowns=breakdowns(summary.common.scores),
            lead=lead,
            viewer=viewer.data | {"lead": lead, "others": other_labels},
            pieces=viewer.pieces | other_pieces,
            script=script,
            script_hash=hashlib.sha256(script.encode()).digest(),
            labels=summary.labels,
            colour=lambda row: style_of(summary.cells[row].strategy)[0],
        )
    )


def _sortable(value: float) -> str:
    return f"{value:.6g}" if math.isfinite(value) else ""
