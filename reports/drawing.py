"""A plot as SVG and PNG. The page crops the SVG to each panel, and sets the heading and the source as its own text."""

import io
import math
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports import wording
from reports.plots import HEAD, INK, PANEL, WIDE_PANEL, Line, Panel, Plot

# Labels are users' text, so a dollar sign must not start a formula.
SETTINGS: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "prunebench",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
}
COLOURS = ("#2b8cd6", "#009E73", "#CC79A7", "#c98a00", "#8a6fe8", "#a8703a", "#999933", "#CC6677")
MARKERS, TODAY = "osD^vP<>", "#D55E00"
LEFT, RIGHT, BELOW, ABOVE, FOOT = 46, 14, 38, 34, 18  # points; they are fixed, since automatic layout is slow
LABELS_APART = 0.075  # of a panel's height


def pictures_of(plot: Plot) -> tuple[bytes, bytes]:
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page shows the SVG, in the browser's own fonts
        figure, svg, png = _figure(plot), io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=120, pil_kwargs={"compress_level": 3})
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")), transparent=True
        )
    return svg.getvalue(), png.getvalue()


def _figure(plot: Plot) -> Figure:
    width, height = PANEL if plot.ticks else WIDE_PANEL
    size = max(width * len(plot.panels), WIDE_PANEL[0]), HEAD + height + FOOT
    figure = Figure((size[0] / 72, size[1] / 72))
    figure.text(8 / size[0], 1 - 8 / size[1], _short(plot.title, 90), va="top", size=12, weight="bold")
    figure.text(8 / size[0], 5 / size[1], plot.source, size=9)
    scores = [y for panel in plot.panels if panel.is_a_score and panel.is_a_share for y in _heights(panel)]
    for number, panel in enumerate(plot.panels):
        right = RIGHT if plot.ticks else 100  # for the labels beside the lines
        box = (number * width + LEFT) / size[0], (FOOT + BELOW) / size[1]
        axes = figure.add_axes((*box, (width - LEFT - right) / size[0], (height - BELOW - ABOVE) / size[1]))
        _draw(axes, panel)
        axes.set_xlabel(plot.x_label)
        if panel.is_a_score and panel.is_a_share:
            axes.set_ylim(max(-0.03, min(*scores, 0.9) - 0.05), 1.04)
        else:
            axes.set_ylim(0, max([1, *_heights(panel)]) * 1.15)
        if plot.ticks:
            _label_a_curve(axes, panel, plot.ticks, has_a_key=number == 0 or not panel.is_a_score)
        else:
            _label_the_overview(axes, panel)
    return figure


def _heights(panel: Panel) -> list[float]:
    found = [*(y for line in panel.lines for point in line.y for y in point), *panel.levels.values()]
    return [y for y in [*found, *(y for _, y in panel.marks.values())] if math.isfinite(y)]


def _draw(axes: Any, panel: Panel) -> None:
    axes.set_title(panel.title, loc="left", size=10, y=1.0)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    if panel.is_a_share:
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:.0%}")
    if panel.band is not None:
        axes.axhspan(panel.band, panel.levels["no pruning"], color="#999999", alpha=0.22, linewidth=0)
    # A dashed line over a solid one, and thin lines over thick ones, stay visible where they coincide.
    if "today" in panel.levels:
        axes.axhline(panel.levels["today"], color=TODAY, linewidth=1.4, label="today")
    if "no pruning" in panel.levels:
        axes.axhline(panel.levels["no pruning"], color=INK, linewidth=1, linestyle="--", label="no pruning", zorder=4)
    for line in panel.lines:
        _draw_line(axes, line)
    for name, (x, y) in panel.marks.items():
        shapes = {
            "today": {"marker": "s", "color": TODAY, "ms": 8},
            "no pruning": {"marker": "*", "color": INK, "ms": 11},
        }
        axes.plot(
            x, y, zorder=5, clip_on=False, **shapes.get(name, {"marker": "o", "mec": INK, "mfc": "none", "ms": 15})
        )


def _draw_line(axes: Any, line: Line) -> None:
    colour, (means, lows, highs) = COLOURS[line.style % len(COLOURS)], np.array(line.y).T
    axes.vlines(line.x, lows, highs, color=colour, alpha=0.45, linewidth=1.2)
    look = {"linestyle": ":", "mfc": "none", "ms": 8} if line.is_dotted else {"ms": max(3.5, 6 - line.style / 2)}
    width, marker = max(0.8, 2 - 0.35 * line.style), MARKERS[line.style % len(MARKERS)]
    axes.plot(line.x, means, color=colour, marker=marker, linewidth=width, label=_short(line.label, 26), **look)


def _label_a_curve(axes: Any, panel: Panel, ticks: list[str], has_a_key: bool) -> None:
    axes.set_xticks(
        range(len(ticks)),
        ["none" if tick == "null" else _short(tick, 12) for tick in ticks],
        size=10 if len("".join(ticks)) < 20 else 8,
    )
    axes.set_xlim(-0.4, len(ticks) - 0.6)
    if has_a_key:
        handles, labels = axes.get_legend_handles_labels()
        first = dict(reversed(list(zip(labels, handles, strict=True))))
        axes.legend(list(first.values())[::-1], list(first)[::-1], fontsize=9.5, borderpad=0.1, labelspacing=0.2)


def _label_the_overview(axes: Any, panel: Panel) -> None:
    """Each line is named in the right margin, in its own colour, as near to its end as the others allow."""
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(lambda value, _: f"${value:,.0f}" if value >= 10 else f"${value:.2f}")
    labels = [(panel.levels["no pruning"], f"{'★' if 'no pruning' in panel.marks else '- -'} no pruning", INK)]
    labels += [(line.y[-1][0], _short(line.label, 17), COLOURS[line.style % len(COLOURS)]) for line in panel.lines]
    marks = {"today": ("■ today", TODAY), "recommended": ("◯ recommended", INK)}
    labels += [(y, *marks[name]) for name, (_, y) in panel.marks.items() if name in marks]
    (bottom, top), above = axes.get_ylim(), math.inf
    for left, (y, text, colour) in zip(range(len(labels), 0, -1), sorted(labels, reverse=True), strict=True):
        above = min(max((y - bottom) / (top - bottom), (left - 1) * LABELS_APART), above - LABELS_APART)
        axes.text(1.02, above, text, color=colour, va="center", transform=axes.transAxes)


def _short(label: str, length: int) -> str:
    label = wording.one_line(wording.without_paths(label))
    return label if len(label) <= length else label[: length - 1] + "…"
