"""Each score along each swept parameter. All points come from the same cases, and curves.csv holds them."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prunebench.store import override
from reports.measures import Measured
from reports.summary import Summary

TOKENS = "tokens_kept"
FIVE_PRUNERS = ("fifo", "sliding_window", "top_k", "rir", "llm_prompt")


@dataclass(frozen=True)
class Curve:
    """The cells of one strategy that differ in one parameter alone."""

    strategy: str
    axis: str
    fixed: dict[str, Any]  # the other parameters
    rows: list[int]
    values: list[Any]  # on the axis, in rising order


def curves_of(summary: Summary) -> list[Curve]:
    found = []
    for strategy, rows in summary.rows_by_strategy.items():
        params = {row: summary.cells[row].flat_params for row in rows if summary.common.has(TOKENS, row)}
        names = dict.fromkeys(name for each in params.values() for name in each)
        for axis in names if strategy != "full" else ():
            found += _along(axis, strategy, params)
    return found


def _along(axis: str, strategy: str, params: dict[int, dict[str, Any]]) -> list[Curve]:
    lines: dict[str, list[int]] = defaultdict(list)
    for row in sorted(params, key=lambda row: _place(params[row].get(axis))):
        lines[override(_others(params[row], axis))].append(row)
    return [
        Curve(strategy, axis, _others(params[rows[0]], axis), rows, [params[row].get(axis) for row in rows])
        for rows in lines.values()
        if len(rows) > 1
    ]


def _others(params: dict[str, Any], axis: str) -> dict[str, Any]:
    return {name: value for name, value in sorted(params.items()) if name != axis}


def _place(value: Any) -> tuple[int, float]:
    """None comes first, then the numbers, then the rest as they were given."""
    if isinstance(value, int | float):
        return 1, value
    return (0 if value is None else 2), 0


def metrics_of(summary: Summary, rows: list[int]) -> list[str]:
    """The scores that all these cells have."""
    return [name for name in summary.scores.quality if all(summary.common.has(name, row) for row in rows)]


def table(summary: Summary) -> pd.DataFrame:
    """A cell that is on no curve is drawn against the tokens that it keeps, and has those as its axis."""
    points = [(row, curve.axis) for curve in curves_of(summary) for row in curve.rows]
    on_a_curve = {row for row, _ in points}
    points += [(row, TOKENS) for row in range(len(summary.cells)) if row not in on_a_curve]
    metrics = [*summary.scores.quality, TOKENS, "cost_ratio", "cost_ratio_with_rereads"]
    records = [
        (
            summary.cells[row].strategy,
            json.dumps(summary.cells[row].params),
            axis,
            name,
            *summary.common.measured[name][row],
        )
        for row, axis in points
        for name in metrics
        if summary.common.has(name, row)
    ]
    return pd.DataFrame(records, columns=["strategy", "params", "axis", "metric", *Measured._fields])
