"""The plots that set strategies side by side, and the drawing of all plots."""

import math
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from prunebench.deciding.scores import FULL
from reports.figures import SETTINGS, Plot, add_legend, add_reference, panels, save, shortened
from reports.style import style_of
from reports.summary import Summary
from reports.tuning_plots import tuning_figures
from reports.viewer import Typical


def draw_all(summary: Summary, typical: Typical | None, folder: Path) -> list[Plot]:
    folder.mkdir(exist_ok=True)
    with matplotlib.rc_context(SETTINGS):
        return [
            Plot(view, strategy, figure.get_suptitle(), save(figure, folder, name))
            for view, strategy, name, figure in _figures(summary, typical)
        ]


def _figures(summary: Summary, typical: Typical | None) -> Iterator[tuple[str, str | None, str, Figure]]:
    if summary.frontier:
        yield "overview", None, "frontier", _frontier(summary, narrow=False)
        yield "phone", None, "frontier-narrow", _frontier(summary, narrow=True)
    if summary.scores.quality and "tokens_kept" in summary.measured:
        yield "tuning", None, "scores-by-tokens-kept", _by_tokens_kept(summary)
    yield from (("tuning", strategy, name, figure) for strategy, name, figure in tuning_figures(summary))
    if typical and any(typical.by_cell):
        yield "file", None, "turn-by-turn", _turn_by_turn(summary, typical)


def _scatter(panel: matplotlib.axes.Axes, summary: Summary, across: str, heights: list[float]) -> None:
    """Cells lie from a hundredth of the full size to several times the full cost, so the axis is logarithmic."""
    for strategy, rows in summary.rows_by_strategy.items():
        colour, marker = style_of(strategy)
        label = f"{strategy} (control)" if summary.cells[rows[0]].control and strategy != "full" else strategy
        x = [summary.mean(across, row) for row in rows]
        size = 11 if strategy in ("full", "oracle") else 6
        panel.plot(x, [heights[row] for row in rows], marker, color=colour, markersize=size, label=label, alpha=0.9)
    panel.set_xscale("log")
    low, high = panel.set_xlim(min(panel.get_xlim()[0], 0.45), max(panel.get_xlim()[1], 1.15))
    panel.xaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high / low < (400 if across == "cost_ratio" else 30) else (1,))
    )
    panel.xaxis.set_minor_locator(NullLocator())
    panel.xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: f"{x:g}×" if across == "cost_ratio" else f"{x * 100:g}%")
    )
    panel.set_xlabel(f"{summary.labels[across]} (log scale)")


def _frontier(summary: Summary, narrow: bool) -> Figure:
    price = summary.price_metric
    title = f"Quality against {'cost' if price == 'cost_ratio' else 'tokens'}: up and left is better"
    figure, (panel,) = panels(title, 1, 6.4, 3.8)
    quality = [summary.quality(row) for row in range(len(summary.cells))]
    lowest = min(
        (value for row, value in enumerate(quality) if not math.isnan(value) and not summary.cells[row].control),
        default=0,
    )
    add_reference(panel, 1, summary.goal.allows("default"))
    x, y = np.array([(summary.mean(price, row), quality[row]) for row in summary.frontier]).T
    panel.step(x, y, where="post", color="#444444", linewidth=1.2, label="frontier")
    for row in summary.frontier:
        if worst := summary.worst(row):
            panel.vlines(
                summary.mean(price, row),
                *(1 - worst.loss + np.array([-1, 1]) * worst.drift.margin(0.975)),
                color=style_of(summary.cells[row].strategy)[0],
                alpha=0.35,
            )
    _scatter(panel, summary, price, quality)
    if out := [row for row in sorted(summary.ruled_out) if not summary.cells[row].control]:
        places = [summary.mean(price, row) for row in out], [quality[row] for row in out]
        panel.plot(
            *places, "s", markersize=11, markeredgewidth=0.6, fillstyle="none", color="#555555", label="ruled out"
        )
    if cell := summary.recommendation.cell:
        row = summary.cells.index(cell)
        label = "recommended" if summary.recommendation.kind == "use" else "in the lead"
        panel.plot(
            summary.mean(price, row), quality[row], "o", markersize=16, fillstyle="none", color="black", label=label
        )
    panel.set(
        ylabel="Worst score, as a share of no pruning",
        ylim=(max(-0.04, min(0.8, lowest - 0.1)), max(1.0, np.nanmax(quality)) + 0.05),
    )
    panel.set_title("Each point is a setting. Bars are 95% intervals.", loc="left", fontsize=9)
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if narrow:
        figure.set_size_inches(4.1, 5.2)
        panel.set_position((0.16, 0.4, 0.8, 0.47))
        figure.legend(loc="upper center", bbox_to_anchor=(0.5, 0.3), ncols=2, fontsize=8)
    else:
        add_legend(figure, [panel])
    return figure


def _by_tokens_kept(summary: Summary) -> Figure:
    metrics = summary.scores.quality
    figure, drawn = panels(
        "All strategies: scores against tokens kept",
        len(metrics),
        *((4.2, 3.2) if len(metrics) in (1, 2, 4) else (3.2, 3.0)),
    )
    for panel, metric in zip(drawn, metrics, strict=True):
        add_reference(panel, summary.mean(metric, FULL), summary.goal.allows(metric))
        _scatter(
            panel, summary, "tokens_kept", [summary.comparable(metric, row)[0] for row in range(len(summary.cells))]
        )
        panel.set(title=summary.labels[metric], ylim=(-0.04, 1.06) if summary.scores.about[metric].share else None)
    add_legend(figure, drawn)
    return figure


def _turn_by_turn(summary: Summary, typical: Typical) -> Figure:
    name = shortened("".join(c if c.isprintable() else "?" for c in typical.id), 60)
    figure, (size, cost) = panels(f"Turn by turn in {name}, a conversation of middle length", 2, 4.0, 3.2, legend=3.2)
    for row in summary.featured:
        cell = summary.cells[row]
        if turns := typical.by_cell[row]:
            colour, marker = style_of(cell.strategy)
            for panel, values in ((size, turns.tokens), (cost, turns.spent)):
                panel.plot(
                    turns.request,
                    values,
                    color=colour,
                    marker=marker,
                    markersize=4,
                    markevery=math.ceil(len(values) / 8),
                    linewidth=1.2,
                    label=cell.label,
                )
    size.set(title="Prompt tokens", xlabel="Request", ylim=(0, None))
    cost.set(title="Cumulative cost ($)", xlabel="Request", ylim=(0, None))
    add_legend(figure, [size])
    return figure
