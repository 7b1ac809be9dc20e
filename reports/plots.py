"""What each plot shows, as plain data. `drawing` turns that into pictures."""

import importlib
import math
import re
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from prunebench.deciding.scores import FULL
from prunebench.deciding.standings import Standing
from prunebench.models.cache import Cache, MemoryCache, Stored, key_of
from prunebench.phrases import counted
from reports import curves, wording
from reports.analysis import Analysis
from reports.curves import COST_SHARE, RIGHT_SHARE, TOKENS_SHARE, Axis
from reports.measures import Measured

SCORE_PANELS = 3
OVERVIEW = "every_setting"
INK = "#1c1e21"  # the page puts its own colour in the place of this one
PANEL, WIDE_PANEL, HEAD = (230, 190), (460, 270), 26  # points
Points = dict[str, list[Measured]]


@dataclass
class Line:
    label: str
    x: list[float]
    y: list[tuple[float, float, float]]  # each mean with its interval
    style: int = 0
    is_dotted: bool = False


@dataclass
class Panel:
    title: str
    lines: list[Line]
    levels: dict[str, float]  # the lines for no pruning and for today
    band: float | None = None  # the score that is as far from no pruning as the tolerance
    marks: dict[str, tuple[float, float]] = field(default_factory=dict)  # "today", or a ring by its label
    is_a_share: bool = True
    is_a_score: bool = True  # such panels have one scale


@dataclass
class Plot:
    name: str
    title: str
    source: str  # the data that it rests on
    x_label: str
    panels: list[Panel]
    ticks: list[str] | None = None  # for evenly spaced values; None is dollars


class Drawing(NamedTuple):
    name: str
    panels: int
    svg: bytes
    png: bytes


def draw_all(analysis: Analysis, folder: Path, cache: Cache | None) -> list[Drawing]:
    points = curves.points(analysis)
    plots = [_overview(analysis, points), *(_tuning(analysis, axis, points) for axis in curves.axes_of(analysis))]
    return [draw(plot, folder, cache or MemoryCache()) for plot in plots if plot]


def draw(plot: Plot, folder: Path, cache: Cache) -> Drawing:
    """matplotlib is not even imported for a plot that the cache has."""
    code = Path(__file__).with_name("drawing.py").read_text("utf-8")
    keys = [key_of("plot", kind, asdict(plot), code, version("matplotlib")) for kind in ("svg", "png")]
    if len(found := cache.get(keys)) < len(keys):
        pictures = importlib.import_module("reports.drawing").pictures_of(plot)
        found = {key: Stored(picture, 0.0) for key, picture in zip(keys, pictures, strict=True)}
        cache.put(found)
    drawing = Drawing(plot.name, len(plot.panels), *(found[key].value for key in keys))
    folder.mkdir(exist_ok=True)
    (folder / f"{plot.name}.svg").write_bytes(drawing.svg)
    (folder / f"{plot.name}.png").write_bytes(drawing.png)
    return drawing


def name_of(axis: Axis) -> str:
    return re.sub(r"[^\w-]", "_", f"{axis.strategy}_by_{axis.name}")


def source_of(analysis: Analysis) -> str:
    scores, sample = analysis.scores, analysis.scores.manifest.sample
    count = counted(len(sample or scores.conversations), wording.unit(scores))
    return f"Every point is from the same {f'sample of {count}' if sample else count}. The bars are 95% intervals."


def _tuning(analysis: Analysis, axis: Axis, points: Points) -> Plot:
    drawn = curves.scores_along(analysis, axis)[:SCORE_PANELS]
    panels = [_score_panel(analysis, axis, points, metric) for metric in drawn]
    panels.append(_price_panel(analysis, axis, points))
    title, _ = curves.conclusion(analysis, axis)
    return Plot(name_of(axis), title, source_of(analysis), axis.name, panels, axis.ticks)


def _score_panel(analysis: Analysis, axis: Axis, points: Points, metric: str) -> Panel:
    about, lines = analysis.sample.about[metric], _lines(analysis, axis, points, metric)
    band = points[metric][FULL].mean * (1 - about.direction * analysis.goal.allows(metric))
    panel = Panel(f"{about.short_label}\n{about.gist}", lines, _levels(analysis, points, metric), band)
    panel.is_a_share = about.share
    if to_use := curves.value_to_use(analysis, axis):
        panel.marks[""] = axis.place_of(to_use.row), points[metric][to_use.row].mean
    return panel


def _price_panel(analysis: Analysis, axis: Axis, points: Points) -> Panel:
    reference = "today" if analysis.advice.today else "no pruning"
    lines = [replace(line, label="tokens", is_dotted=True) for line in _lines(analysis, axis, points, TOKENS_SHARE)]
    if COST_SHARE in points:
        lines = [replace(line, label="cost") for line in _lines(analysis, axis, points, COST_SHARE)] + lines
    return Panel(f"Cost and tokens\nas a share of {reference}", lines, {reference: 1}, is_a_score=False)


def _lines(analysis: Analysis, axis: Axis, points: Points, metric: str) -> list[Line]:
    found = []
    for style, (others, rows) in enumerate(axis.lines.items()):
        figures = [figure(analysis, points, metric, row) for row in rows]
        found.append(Line(others if len(axis.lines) > 1 else "", [*map(axis.place_of, rows)], figures, style))
    return found


def _overview(analysis: Analysis, points: Points) -> Plot | None:
    """Unusable settings are left out, but for today's."""
    advice, sample, lead = analysis.advice, analysis.sample, curves.lead_of_all(analysis)
    if not lead or sample.bill not in points:
        return None

    def place(row: int) -> tuple[float, float]:
        return 1000 * points[sample.bill][row].mean, points[RIGHT_SHARE][row].mean

    by_strategy: dict[str, list[int]] = defaultdict(list)
    for record in advice.records:
        is_drawn = not record.cell.control and record.standing not in (Standing.UNUSABLE, Standing.NEEDS_A_MODEL)
        if is_drawn and not math.isnan(sum(place(record.row))):
            by_strategy[record.cell.strategy].append(record.row)
    lines = []
    for style, (strategy, rows) in enumerate(by_strategy.items()):
        rows.sort(key=lambda row: sample.mean("tokens", row))
        figures = [figure(analysis, points, RIGHT_SHARE, row) for row in rows]
        lines.append(Line(strategy, [place(row)[0] for row in rows], figures, style))
    if not lines:
        return None
    full = points[RIGHT_SHARE][FULL].mean
    panel = Panel(lead.axis, lines, {"no pruning": full}, full * (1 - analysis.goal.allows(lead.metrics[0])))
    if advice.chosen:
        panel.marks["recommended"] = place(advice.chosen.row)
    if advice.today and advice.today.standing is not Standing.NEEDS_A_MODEL:
        panel.marks["today"] = place(advice.today.row)
    if analysis.goal.fits(sample):
        panel.marks["no pruning"] = place(FULL)
    x_label = f"cost of 1,000 {wording.unit(sample)}s"
    return Plot(OVERVIEW, "Every usable setting: up and to the left is better", source_of(analysis), x_label, [panel])


def figure(analysis: Analysis, points: Points, metric: str, row: int) -> tuple[float, float, float]:
    is_a_score = metric not in (COST_SHARE, TOKENS_SHARE)
    if is_a_score and analysis.advice.records[row].standing is Standing.NEEDS_A_MODEL:
        return math.nan, math.nan, math.nan
    return points[metric][row][:3]


def _levels(analysis: Analysis, points: Points, metric: str) -> dict[str, float]:
    today = analysis.advice.today
    levels = {"today": figure(analysis, points, metric, today.row)[0]} if today else {}
    return levels | {"no pruning": points[metric][FULL].mean}
