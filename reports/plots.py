"""The plots that set strategies side by side, and the drawing of all plots."""

import math
from collections.abc import Iterator
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from prunebench.deciding.scores import FULL
from prunebench.phrases import listed
from reports.curves import FIVE_PRUNERS, TOKENS, curves_of
from reports.figures import SETTINGS, Plot, Sheet, add_reference, provenance, shortened
from reports.style import style_of
from reports.summary import Summary
from reports.tuning_plots import tuning_sheets
from reports.viewer import Typical

LINE_STYLES = ("-", ":", "-.")  # for the axes of one strategy


def draw_all(summary: Summary, typical: Typical | None, folder: Path) -> list[Plot]:
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(SETTINGS):
        return [sheet.save(folder, name, view, strategy) for view, strategy, name, sheet in sheets(summary, typical)]


def sheets(summary: Summary, typical: Typical | None = None) -> Iterator[tuple[str, str | None, str, Sheet]]:
    """Each with the view that shows it, its strategy and its file's name."""
    if summary.frontier:
        yield "overview", None, "frontier", _frontier(summary)
    if sheet := _side_by_side(summary):
        yield "tuning", None, "scores-by-tokens-kept", sheet
    for strategy, name, sheet in tuning_sheets(summary):
        yield "tuning", strategy, name, sheet
    if typical and any(typical.by_cell):
        yield "file", None, "turn-by-turn", _turn_by_turn(summary, typical)


def _frontier(summary: Summary) -> Sheet:
    what = summary.price_noun
    sheet = Sheet(f"Quality against {what}: up and left is better", 1, width=4.6, height=3.7)
    (panel,) = sheet.panels

    def draw(rows: list[int], *style: str, **more: Any) -> None:
        panel.plot([*map(summary.price, rows)], [*map(summary.quality, rows)], *style, **more)

    add_reference(panel, 1, 1 - summary.goal.allows("default"))
    draw(summary.frontier, drawstyle="steps-post", color="#444444", linewidth=1.2, label="best for its price")
    for strategy, rows in summary.rows_by_strategy.items():
        colour, marker = style_of(strategy)
        size = 10 if strategy in ("full", "oracle") else 5.5
        draw(rows, marker, color=colour, markersize=size, label=_in_the_key(summary, strategy))
    if out := [row for row in sorted(summary.ruled_out) if not summary.cells[row].control]:
        draw(out, "s", markersize=11, markeredgewidth=0.6, fillstyle="none", color="#555555", label="ruled out")
    if (row := summary.recommendation.row) is not None:
        draw([row], "o", markersize=15, fillstyle="none", color="black", label="recommended")
    _log_axis(panel, f"{what.capitalize()}, as a share of no pruning (log scale)")
    limits = _quality_limits(summary)
    panel.set(title="Each point is a setting", ylabel="Worst score, as a share of no pruning", ylim=limits)
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    scores = listed(summary.labels[name].lower() for name in summary.shared_quality)
    notes = [
        f"The worst of: {scores}, on the cases that a setting prunes.",
        "A control is no pruner to use: it anchors the scale.",
    ]
    sheet.add_key([*notes, *provenance(summary, summary.shared_quality, FULL)])
    return sheet


def _in_the_key(summary: Summary, strategy: str) -> str:
    is_a_control = strategy != "full" and strategy not in summary.pruners
    return shortened(f"{strategy} (control)" if is_a_control else strategy, 22)


def _quality_limits(summary: Summary) -> tuple[float, float]:
    """A control may fall outside them."""
    rows = [FULL, *chain.from_iterable(summary.pruners.values())]
    known = list(filterfalse(math.isnan, map(summary.quality, rows)))
    return max(-0.04, min(0.8, min(known) - 0.1)), max(1.0, *known) + 0.05


def _log_axis(panel: Any, label: str) -> None:
    """Cells lie from a hundredth of the full size to several times the full cost."""
    panel.set_xscale("log")
    low, high = panel.set_xlim(min(panel.get_xlim()[0], 0.45), max(panel.get_xlim()[1], 1.15))
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 150 else (1,)))
    panel.xaxis.set_minor_locator(NullLocator())
    panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x * 100:g}%"))
    panel.set_xlabel(label)


def _strategies_side_by_side(summary: Summary) -> list[str]:
    """In a large run, the five pruners and the one that leads. In any other, all."""
    shown = list(summary.pruners)
    if len(shown) > len(FIVE_PRUNERS) and not set(shown).isdisjoint(FIVE_PRUNERS):
        return [name for name in shown if name in (*FIVE_PRUNERS, summary.cells[summary.lead].strategy)]
    return shown


def _lines_of(summary: Summary, strategy: str) -> list[tuple[str, str, list[int]]]:
    """Each with its label and its style. Every setting is on a line along each axis, or else stands alone."""
    curves = [curve for curve in curves_of(summary) if curve.strategy == strategy]
    axes = list(dict.fromkeys(curve.axis for curve in curves))
    lines = []
    for curve in curves:
        label = f"{strategy} by {curve.axis}" if len(axes) > 1 else strategy
        lines.append((shortened(label, 22), LINE_STYLES[axes.index(curve.axis) % len(LINE_STYLES)], curve.rows))
    alone = [row for row in summary.rows_by_strategy[strategy] if not any(row in curve.rows for curve in curves)]
    label = lines[0][0] if lines else _in_the_key(summary, strategy)
    return [(label, "none", alone), *lines] if alone else lines


def _side_by_side(summary: Summary) -> Sheet | None:
    strategies, common = _strategies_side_by_side(summary), summary.common
    rows = [row for strategy in strategies for row in summary.pruners[strategy]]
    metrics = [name for name in summary.scores.quality if any(common.has(name, row) for row in rows)][:5]
    if not metrics:
        return None
    lines = {name: _lines_of(summary, name) for name in (*strategies, "empty") if name in summary.rows_by_strategy}
    sheet = Sheet("The pruners side by side: scores against tokens kept", len(metrics))
    for panel, metric in zip(sheet.panels, metrics, strict=True):
        for strategy, own in lines.items():
            colour, marker = style_of(strategy)
            for label, style, line in own:
                x, y = ([common.mean(name, row) for row in line] for name in (TOKENS, metric))
                look = {"marker": marker, "color": colour, "markersize": 4.5, "linewidth": 1.3, "linestyle": style}
                panel.plot(x, y, label=label, gid=metric, **look)
        if (chosen := summary.recommendation.row) is not None:
            place = common.mean(TOKENS, chosen), common.mean(metric, chosen)
            panel.plot(*place, "o", markersize=12, fillstyle="none", color="black", label="recommended")
        add_reference(panel, common.mean(metric, FULL))
        right = max(1.03, panel.get_xlim()[1])
        panel.set(title=shortened(summary.labels[metric]), xlabel="Tokens kept", xlim=(-0.03, right))
        panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    notes = ["Each point is a setting, with its mean over all cases. Up and left is better."]
    sheet.add_key([*notes, *provenance(summary, metrics, FULL)])
    return sheet


def _turn_by_turn(summary: Summary, typical: Typical) -> Sheet:
    sheet = Sheet(f"Turn by turn in {shortened(typical.id, 60)}", 2)
    size, cost = sheet.panels
    for row in summary.featured:
        if turns := typical.by_cell[row]:
            colour, marker = style_of(summary.cells[row].strategy)
            every = math.ceil(len(turns.request) / 8)
            style = {"color": colour, "marker": marker, "markersize": 4, "markevery": every, "linewidth": 1.2}
            size.plot(turns.request, turns.tokens, label=summary.cells[row].label, **style)
            cost.plot(turns.request, turns.spent, **style)
    size.set(title="Prompt tokens", xlabel="Request", ylim=(0, None))
    cost.set(title="Cumulative cost ($)", xlabel="Request", ylim=(0, None))
    sheet.add_key(["The conversation in which the leading setting changes the bill most."])
    return sheet
