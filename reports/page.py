"""The HTML report: one file that needs no network."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from prunebench.billing.money import dollars
from prunebench.deciding.scores import FULL
from prunebench.deciding.standings import Record, Standing
from prunebench.errors import writing
from reports import curves, notes, plots, wording
from reports.analysis import Analysis
from reports.curves import COST_SHARE, TOKENS_SHARE, Axis
from reports.plots import Drawing, Points
from reports.summary import Column, Figures, Row, Summary, Table
from reports.viewer import Viewer

TEMPLATES = Path(__file__).with_name("templates")
SCRIPTS = ("base", "setting", "cases", "turns", "routing")
CACHE_EXPLAINS = (
    "Fewer tokens cost more here because of the prompt cache. The provider bills a repeated start at a fraction, and "
    "this pruner keeps changing the start."
)


class Tuning(NamedTuple):
    heading: str
    sentence: str
    drawing: Drawing | None
    note: str
    scores: Table


@cache
def _environment() -> Environment:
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
    found.filters |= {"base64": lambda data: Markup(base64.b64encode(data).decode()), "inline": _inline}
    style = (TEMPLATES / "report.css").read_text("utf-8")
    found.globals |= {"wording": wording, "dollars": dollars, "plots": plots, "style": style}
    return found


def write(summary: Summary, viewer: Viewer, analysis: Analysis, drawings: list[Drawing], path: Path) -> Path:
    """A gate's page has no Tuning and no Settings, since it is about one change."""
    script = "\n".join((TEMPLATES / f"{name}.js").read_text("utf-8") for name in SCRIPTS)
    by_name, is_a_sweep = {drawing.name: drawing for drawing in drawings}, not summary.verdict
    return write_summary(
        summary,
        path,
        "report.html",
        viewer=viewer,
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
        overview=by_name.get(plots.OVERVIEW),
        source=plots.source_of(analysis),
        tuning=_tuning(analysis, by_name) if is_a_sweep else [],
        settings=_settings(analysis, viewer) if is_a_sweep else {},
        money=notes.money_of(analysis.scores),
        meanings=[analysis.scores.about[name] for name in analysis.scores.quality],
    )


def write_summary(summary: Summary, path: Path, template: str = "base.html", **more: Any) -> Path:
    """The page appears whole, since it marks a run as done."""
    partial = path.with_suffix(".partial")
    with writing(partial):
        text = _environment().get_template(template).render(summary=summary, **more)
        partial.write_text(text, "utf-8", errors="replace")
    return partial.replace(path)


def _tuning(analysis: Analysis, drawings: dict[str, Drawing]) -> list[Tuning]:
    points, found = curves.points(analysis), []
    for axis in curves.axes_of(analysis):
        heading, sentence = curves.conclusion(analysis, axis)
        drawing = drawings.get(plots.name_of(axis))
        note = CACHE_EXPLAINS if _fewer_tokens_cost_more(axis, points) else ""
        found.append(Tuning(heading, sentence, drawing, note, _scores_table(analysis, axis, points)))
    return found


def _fewer_tokens_cost_more(axis: Axis, points: Points) -> bool:
    if COST_SHARE not in points:
        return False
    return any(points[TOKENS_SHARE][row].mean < 1 < points[COST_SHARE][row].mean for row in axis.rows)


def _scores_table(analysis: Analysis, axis: Axis, points: Points) -> Table:
    sample, metrics, rows = analysis.sample, curves.scores_along(analysis, axis), []
    for row in axis.rows:
        figures = [wording.number(plots.figure(analysis, points, name, row)[0]) for name in metrics]
        rows.append(Row(sample.cells[row].label, "", figures))
    return Table([Column(sample.about[name].short_label) for name in metrics], rows)


def _settings(analysis: Analysis, viewer: Viewer) -> dict[str, Table]:
    """Those that a search only screened have a table of their own, since their figures are not on all the data."""
    ranked, tables = analysis.advice.ranked, {}
    if in_full := [record for record in ranked if not record.is_screened]:
        tables["Settings"] = _table_of(
            in_full, Figures(analysis.scores, _rows(in_full), without_cache=True), analysis, viewer
        )
    if screened := [record for record in ranked if record.is_screened]:
        title = "Only screened, on a sample" if analysis.scores.manifest.sample else "Only screened, without your model"
        tables[title] = _table_of(
            screened, Figures(analysis.sample, _rows(screened), without_cache=True), analysis, viewer
        )
    return tables


def _rows(records: list[Record]) -> list[int]:
    return [FULL, *(record.row for record in records)]


def _table_of(records: list[Record], figures: Figures, analysis: Analysis, viewer: Viewer) -> Table:
    advice, rows = analysis.advice, []
    for record in records:
        marks = {
            "recommended": record is advice.chosen,
            "today": record is advice.today,
            "control": record.cell.control and record.row != FULL,
        }
        title = "no pruning" if record.row == FULL else record.cell.label
        title += "".join(f" ({mark})" for mark, applies in marks.items() if applies)
        is_unread, shares = record.standing is Standing.NEEDS_A_MODEL, figures.shares(record.row)
        right = wording.share(shares.right) if shares and not is_unread else wording.MISSING
        texts = [record.standing.value, wording.share(max(record.loss, 0)), right, *figures.of(record.row, is_unread)]
        detail = record.reason if record.standing is Standing.UNUSABLE else ""
        rows.append(Row(title, detail, texts, None, viewer.address(record.row), record is advice.chosen))
    table = figures.table(rows)
    right_title = table.lead.right.capitalize() if table.lead else "Right"
    columns = [Column("Standing", "against no pruning"), Column("Worst loss", "where it prunes"), Column(right_title)]
    return table._replace(columns=columns + table.columns, lead=None)


def _inline(drawing: Drawing) -> Markup:
    """The SVG's own elements, which matplotlib has escaped, in the page's ink and with ids that no other plot has."""
    body = re.search(r"<svg[^>]*>(.*)</svg>", drawing.svg.decode(), re.S)
    assert body
    elements = re.sub(r"<style.*?</style>", "", body[1], flags=re.S).replace(plots.INK, "currentColor")
    return Markup(re.sub(r'(<\w+ id="|xlink:href="#|url\(#)', rf"\1{drawing.name}-", elements))
