"""Each score against each swept parameter, and heat maps for pairs of them."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter

from prunebench.store import override
from reports import wording
from reports.curves import TOKENS, Curve, curves_of, metrics_of
from reports.figures import Sheet, add_reference, provenance, shortened
from reports.style import LINE_COLOURS, style_of
from reports.summary import Pick, Summary

ALWAYS_DRAWN = ("faithfulness", "answer_relevancy")
CHARACTER_WIDTH = 0.032  # of a tick's label, as a share of the axis
LOG_FROM = 8  # the largest value over the smallest
LARGEST_MAP = 8


def tuning_sheets(summary: Summary) -> Iterator[tuple[str, str, Sheet]]:
    """Each with its strategy and its file's name."""
    by_axis: dict[tuple[str, str], list[Curve]] = defaultdict(list)
    for curve in curves_of(summary):
        by_axis[curve.strategy, curve.axis].append(curve)
    for (strategy, axis), curves in by_axis.items():
        yield strategy, f"{strategy}-{axis}", _curves(summary, curves)
    for (strategy, across), (other, down) in combinations(by_axis, 2):
        if strategy == other and (grid := _grid(by_axis[strategy, across], down)):
            yield strategy, f"{strategy}-{down}-by-{across}", _heat_map(summary, grid, down)


def _moving(summary: Summary, rows: list[int]) -> tuple[list[str], list[str]]:
    """The scores that get a panel, and a note on those that no cell changes."""
    metrics = metrics_of(summary, rows)
    flat = [name for name in metrics if _is_flat(summary, name, rows)]
    left_out = flat[1:] if flat == metrics else [name for name in flat if name not in ALWAYS_DRAWN]
    if not left_out:
        return metrics, []
    labels = ", ".join(summary.labels[name].lower() for name in left_out)
    return [name for name in metrics if name not in left_out], [f"No change in: {labels}."]


def _is_flat(summary: Summary, metric: str, rows: list[int]) -> bool:
    return not any(summary.common.measured[metric][row].pruned_drift for row in rows)


def _rows_of(curves: list[Curve]) -> list[int]:
    return [row for curve in curves for row in curve.rows]


def _fixed_in_all(curves: list[Curve]) -> dict[str, Any]:
    return {name: value for name, value in curves[0].fixed.items() if all(c.fixed.get(name) == value for c in curves)}


def _without(params: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in names}


def _curves(summary: Summary, all_curves: list[Curve]) -> Sheet:
    curves = sorted(all_curves, key=lambda curve: -len(curve.rows))[: len(LINE_COLOURS)]
    strategy, axis, rows = curves[0].strategy, curves[0].axis, _rows_of(curves)
    scores, notes = _moving(summary, rows)
    shared = _fixed_in_all(curves)
    places = _places([value for curve in curves for value in curve.values])
    pick, prices = summary.pick(rows), _price_metrics(summary)
    sheet = Sheet(f"{strategy}: what {axis} does to the scores", len(scores) + len(prices))
    for panel, metric in zip(sheet.panels, [*scores, *prices], strict=True):
        for number, curve in enumerate(curves):
            label = _spelled(_without(curve.fixed, shared)) or strategy
            colour = LINE_COLOURS[number] if len(curves) > 1 else style_of(strategy)[0]
            points = _Points(summary, curve, metric, places)
            points.draw(panel, colour, label)
            if pick.standing == "best" and pick.row in curve.rows:
                points.ring(panel, pick.row, f"best: {_value_and_price(summary, pick.row, axis)}")
        _finish(panel, summary, metric, rows[0])
        _mark_axis(panel, axis, places)
    notes = _notes_on_the_pick(summary, pick, axis) + notes
    if len(curves) < len(all_curves):
        notes.append(f"{len(curves)} of {len(all_curves)} lines; curves.csv has all.")
    fixed = f"Fixed: {_spelled(shared)}, and the defaults." if shared else "Other parameters are at their defaults."
    sheet.add_key(
        [
            *notes,
            "Scores are on the cases that each value prunes. Bars are paired 95% intervals.",
            *provenance(summary, scores, rows[0]),
            fixed,
        ]
    )
    return sheet


def _price_metrics(summary: Summary) -> list[str]:
    return list(dict.fromkeys([TOKENS, summary.price_metric]))


def _notes_on_the_pick(summary: Summary, pick: Pick, axis: str) -> list[str]:
    if pick.standing == "none is safe":
        return ["No value here both prunes and stays within the tolerance."]
    if pick.standing != "best":
        return [
            f"No value is both safe and a saving. The tightest safe one is {_value_and_price(summary, pick.row, axis)}."
        ]
    if summary.verdict(pick.row) != "PASS":
        return ["The best value is within the tolerance on average, but these cases are too few to show it."]
    return []


class _Points:
    """One curve on one panel. A score is drawn as its drift from no pruning, and a price as it is."""

    def __init__(self, summary: Summary, curve: Curve, metric: str, places: dict[str, float]) -> None:
        self._summary, self._curve, self._metric = summary, curve, metric
        measured = [summary.common.measured[metric][row] for row in curve.rows]
        self._x = np.array([places[override(value)] for value in curve.values])
        if metric in _price_metrics(summary):
            points = [(m.mean, m.ci_low, m.ci_high) for m in measured]
        else:
            points = [(m.pruned_drift, m.pruned_drift_low, m.pruned_drift_high) for m in measured]
        self._y, self._low, self._high = np.array(points).T

    def draw(self, panel: Any, colour: str, label: str) -> None:
        panel.vlines(self._x, self._low, self._high, color=colour, alpha=0.45, linewidth=1.5)
        panel.plot(self._x, self._y, "-o", color=colour, markersize=4.5, label=label, gid=self._metric)
        idle = [not self._summary.common.prunes(row) for row in self._curve.rows]
        if any(idle):
            style = {"color": "black", "markerfacecolor": "white", "markersize": 6}
            panel.plot(self._x[idle], self._y[idle], "s", label="nothing was pruned", **style)

    def ring(self, panel: Any, row: int, label: str) -> None:
        at = self._curve.rows.index(row)
        panel.plot(self._x[at], self._y[at], "o", markersize=12, fillstyle="none", color="black", label=label)


def _value_and_price(summary: Summary, row: int, axis: str) -> str:
    value = _spelled({axis: summary.cells[row].flat_params.get(axis)})
    return f"{value}, at {summary.price(row):.0%} of the {summary.price_noun}"


def _finish(panel: Any, summary: Summary, metric: str, row: int) -> None:
    if metric in _price_metrics(summary):
        add_reference(panel, 1)
        title = "Tokens kept" if metric == TOKENS else "Cost"
        panel.set(title=f"{title}, as a share of no pruning", ylim=(0, max(1.1, panel.get_ylim()[1])))
        panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.0%}"))
        return
    about, full = summary.scores.about[metric], summary.common.measured[metric][row].full_mean
    add_reference(panel, 0, -about.direction * summary.goal.allows(metric))
    low, high = panel.get_ylim()
    title = f"{shortened(summary.labels[metric], 24)} (no pruning: {wording.number(full)})"
    panel.set(title=title, ylabel="change from no pruning", ylim=(min(low, -0.08), max(high, 0.02)))
    panel.yaxis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value * 100:+.3g}%" if abs(value) > 1e-9 else "0")
    )


def _places(values: list[Any]) -> dict[str, float]:
    """Numbers are to scale, or to a log scale if they lie far apart, with "none" to their left. The rest are even."""
    numbers = [value for value in values if type(value) in (int, float)]
    has_other_values = len(numbers) + values.count(None) < len(values)
    if has_other_values or len(set(numbers)) < 2:
        distinct = dict.fromkeys(map(override, values))
        return {spelled: place for place, spelled in enumerate(distinct)}
    scale = math.log if 0 < min(numbers) * LOG_FROM <= max(numbers) else float
    left = scale(min(numbers)) - (scale(max(numbers)) - scale(min(numbers))) / 4
    return {override(value): left if value is None else scale(value) for value in values}


def _mark_axis(panel: Any, axis: str, places: dict[str, float]) -> None:
    ticks = sorted(places.values())
    span = ticks[-1] - ticks[0]
    panel.set(xlabel=axis, xlim=(ticks[0] - 0.07 * span, ticks[-1] + 0.07 * span))
    labels = [_tick(spelled) for spelled in places]
    is_crowded = min(b - a for a, b in pairwise(ticks)) < span * max(map(len, labels)) * CHARACTER_WIDTH
    panel.set_xticks([*places.values()], labels, **({"rotation": 60, "size": 6.5} if is_crowded else {}))
    panel.tick_params(axis="x", pad=1 if is_crowded else 3.5)


def _tick(spelled: str) -> str:
    return shortened(spelled.replace("null", "none"), 10)


def _spelled(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={override(value)}".replace("=null", "=none") for name, value in params.items())


def _grid(curves: list[Curve], down: str) -> list[Curve]:
    """The curves as the rows of a map, if they have the same values and differ in `down` alone."""
    first = curves[0]
    if down not in first.fixed or len(first.values) > LARGEST_MAP:
        return []
    alike = [curve for curve in curves if curve.values == first.values and curve.fixed.keys() == first.fixed.keys()]
    other_params = {override(_without(curve.fixed, [down])) for curve in alike}
    return alike if len(other_params) == 1 and 1 < len(alike) <= LARGEST_MAP else []


def _heat_map(summary: Summary, curves: list[Curve], down: str) -> Sheet:
    across, rows = curves[0].axis, _rows_of(curves)
    scores, notes = _moving(summary, rows)
    sheet = Sheet(f"{curves[0].strategy}: {down} × {across}", len(scores) + len(_price_metrics(summary)))
    for panel, metric in zip(sheet.panels, [*scores, *_price_metrics(summary)], strict=True):
        measured = summary.common.measured[metric]
        drifts = np.array([[measured[row].pruned_drift for row in curve.rows] for curve in curves])
        harm = -summary.scores.about[metric].direction * drifts
        panel.pcolormesh(harm, cmap="Oranges", vmin=0, vmax=1.5, edgecolors="white", linewidth=0.5)
        for (y, x), drift in np.ndenumerate(drifts):
            colour = "white" if harm[y, x] > 1 else "black"
            panel.text(x + 0.5, y + 0.5, wording.percent(drift, 0), ha="center", va="center", color=colour, size=7.5)
        title = "Cost" if metric.startswith("cost") else shortened(summary.labels[metric], 24)
        panel.set(title=title, xlabel=across, ylabel=down)
        panel.set_xticks(np.arange(drifts.shape[1]) + 0.5, [_tick(override(value)) for value in curves[0].values])
        panel.set_yticks(np.arange(len(curves)) + 0.5, [_tick(override(curve.fixed[down])) for curve in curves])
    key = "Each figure is the change from no pruning, on the cases that are pruned. The more orange, the worse."
    sheet.add_key([key, *notes, *provenance(summary, scores, rows[0])])
    return sheet
