"""Each score against each swept parameter, and heat maps for pairs of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from prunebench.deciding.scores import FULL
from prunebench.store import override
from reports import wording
from reports.figures import add_legend, add_reference, panels, shortened
from reports.style import style_of
from reports.summary import Summary

LINES_SHOWN = 8
Axes = dict[str, list[str]]  # each swept parameter's values, as the command line spells them


def tuning_figures(summary: Summary) -> Iterator[tuple[str, str, Figure]]:
    """Each figure with its strategy and its file's name."""
    metrics = [name for name in (*summary.scores.quality, summary.price_metric) if name in summary.measured]
    for strategy, rows in summary.rows_by_strategy.items():
        axes = _swept(summary, rows) if metrics and strategy != "full" else {}
        for name in axes:
            yield strategy, f"{strategy}-{name}", _curves(summary, rows, axes, name, metrics)
        for across, down in combinations(axes, 2):
            yield strategy, f"{strategy}-{down}-by-{across}", _heat_map(summary, rows, axes, across, down, metrics)


def _swept(summary: Summary, rows: list[int]) -> Axes:
    def order(value: Any) -> tuple[int, float]:
        return (1, value) if isinstance(value, int | float) else (0 if value is None else 2, 0)

    params = [summary.cells[row].settings for row in rows]
    values = {name: sorted((p.get(name) for p in params), key=order) for given in params for name in given}
    axes = {name: list(dict.fromkeys(map(override, found))) for name, found in values.items()}
    return {name: spelled for name, spelled in axes.items() if len(spelled) > 1}


def _value(summary: Summary, row: int, name: str) -> str:
    return override(summary.cells[row].settings.get(name))


def _ticks(values: Sequence[str]) -> list[str]:
    every = 1 + (len(values) - 1) // 8
    return [shortened(value.replace("null", "none"), 12) * (place % every == 0) for place, value in enumerate(values)]


def _curves(summary: Summary, rows: list[int], axes: Axes, name: str, metrics: list[str]) -> Figure:
    strategy, lines = summary.cells[rows[0]].strategy, defaultdict(list)
    for row in sorted(rows, key=lambda row: axes[name].index(_value(summary, row, name))):
        lines[
            "\n".join(f"{other}={_value(summary, row, other)}" for other in axes if other != name) or strategy
        ].append(row)
    left_out = f"; {LINES_SHOWN} of {len(lines)} lines" if len(lines) > LINES_SHOWN else ""
    figure, drawn = panels(f"{strategy}: scores by {name} (95% intervals{left_out})", len(metrics))
    for panel, metric in zip(drawn, metrics, strict=True):
        if metric in summary.scores.quality:
            add_reference(panel, summary.measured[metric][FULL].mean, summary.goal.allows(metric))
        elif metric == "cost_ratio":
            add_reference(panel, 1, None)
        shown = list(lines.items())[:LINES_SHOWN]
        for place, ((label, members), dashes, marker) in enumerate(
            zip(shown, cycle(["-", "--", ":", "-."]), "os^Dv<>p", strict=False)
        ):
            mean, low, high = np.array([summary.comparable(metric, row) for row in members]).T
            x = np.array([axes[name].index(_value(summary, row, name)) for row in members]) + 0.07 * (
                place - (len(shown) - 1) / 2
            )
            colour = style_of(strategy)[0]
            panel.vlines(x, low, high, color=colour, alpha=0.35, linewidth=1.5)
            fill = "white" if place % 2 else colour
            panel.plot(
                x,
                mean,
                color=colour,
                linestyle=dashes,
                marker=marker,
                markersize=5,
                markerfacecolor=fill,
                label=label.replace("=null", "=none"),
            )
        limits = (
            (-0.03, 1.05)
            if summary.scores.about[metric].share
            else (0, None)
            if metric == summary.price_metric
            else None
        )
        panel.set(title=summary.labels[metric], xlabel=name, ylim=limits, xlim=(-0.4, len(axes[name]) - 0.6))
        panel.set_xticks(range(len(axes[name])), _ticks(axes[name]))
    add_legend(figure, drawn)
    return figure


def _heat_map(summary: Summary, rows: list[int], axes: Axes, across: str, down: str, metrics: list[str]) -> Figure:
    others = [name for name in axes if name not in (across, down)]
    averaged = f", mean over {', '.join(others)}" if others else ""
    title = f"{summary.cells[rows[0]].strategy}: {down} × {across} (darker is higher{averaged})"
    figure, drawn = panels(title, len(metrics), width=3.4, legend=0.3)
    for panel, metric in zip(drawn, metrics, strict=True):
        grid, counts = np.zeros((2, len(axes[down]), len(axes[across])))
        for row in rows:
            place = axes[down].index(_value(summary, row, down)), axes[across].index(_value(summary, row, across))
            grid[place] += summary.comparable(metric, row)[0]
            counts[place] += 1
        grid = grid / np.where(counts, counts, np.nan)
        top = np.nanmax(grid, initial=1)
        panel.pcolormesh(grid, cmap="Blues", vmin=0, vmax=top, edgecolors="white", linewidth=0.5)
        for (y, x), value in np.ndenumerate(grid) if max(grid.shape) <= 8 else ():
            colour = "white" if value > 0.6 * top else "black"
            panel.text(x + 0.5, y + 0.5, wording.number(value, metric), ha="center", va="center", color=colour, size=8)
        full = (
            f" (no pruning: {wording.number(summary.mean(metric, FULL))})" if metric in summary.scores.quality else ""
        )
        panel.set(title=summary.labels[metric] + full, xlabel=across, ylabel=down)
        panel.set_xticks(np.arange(grid.shape[1]) + 0.5, _ticks(axes[across]))
        panel.set_yticks(np.arange(grid.shape[0]) + 0.5, _ticks(axes[down]))
    return figure
