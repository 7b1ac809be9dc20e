"""Each score along each swept parameter. All points come from the same cases, and curves.csv holds them."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prunebench.deciding import comparison
from prunebench.deciding.scores import FULL
from prunebench.deciding.standings import Record, Standing
from prunebench.deciding.statistics import Estimate
from prunebench.store import override
from reports import wording
from reports.analysis import Analysis
from reports.measures import Measured, measure_all
from reports.shares import Lead, lead_of, right_share

COST_SHARE, TOKENS_SHARE, RIGHT_SHARE = "cost_share", "tokens_share", "right_share"


@dataclass(frozen=True)
class Axis:
    """The cells of one strategy that differ in one parameter. There is a line for each value of the others."""

    strategy: str
    name: str
    lines: dict[str, dict[int, Any]]  # by the other parameters: each row with its value, in rising order

    @property
    def rows(self) -> list[int]:
        return [row for line in self.lines.values() for row in line]

    @property
    def ticks(self) -> list[str]:
        values = [value for line in self.lines.values() for value in line.values()]
        return list(dict.fromkeys(map(override, sorted(values, key=_place))))

    def place_of(self, row: int) -> int:
        return next(self.ticks.index(override(line[row])) for line in self.lines.values() if row in line)


def axes_of(analysis: Analysis) -> list[Axis]:
    """Those of the advised strategy come first."""
    by_strategy: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for row, cell in enumerate(analysis.scores.cells):
        if cell.strategy != "full" and analysis.sample.has("tokens", row):
            by_strategy[cell.strategy][row] = cell.flat_params
    found = []
    for strategy, params in by_strategy.items():
        names = dict.fromkeys(name for each in params.values() for name in each)
        found += [Axis(strategy, name, lines) for name in names if (lines := _lines(name, params))]
    subject = analysis.advice.subject
    return sorted(found, key=lambda axis: not subject or subject.row not in axis.rows)


def _lines(axis: str, params: dict[int, dict[str, Any]]) -> dict[str, dict[int, Any]]:
    lines: dict[str, dict[int, Any]] = defaultdict(dict)
    for row in sorted(params, key=lambda row: _place(params[row].get(axis))):
        others = " ".join(f"{name}={override(value)}" for name, value in sorted(params[row].items()) if name != axis)
        lines[others][row] = params[row].get(axis)
    return {others: line for others, line in lines.items() if len(line) > 1}


def _place(value: Any) -> tuple[int, float]:
    """None comes first, then the numbers, then the rest as they were given."""
    if isinstance(value, int | float):
        return 1, value
    return (0 if value is None else 2), 0


def scores_along(analysis: Analysis, axis: Axis) -> list[str]:
    """The quality metrics that all its cells have."""
    sample = analysis.sample
    return [name for name in sample.quality if all(sample.has(name, row) for row in axis.rows)]


def conclusion(analysis: Analysis, axis: Axis) -> tuple[str, str]:
    """A heading, and sentences on the value that it names and on any that cannot be used."""
    heading, sentence = _on_the_best_value(analysis, axis)
    unusable = [each for row in axis.rows if (each := analysis.advice.records[row]).standing is Standing.UNUSABLE]
    if 0 < len(unusable) < len(axis.rows):
        count = f"{len(unusable)} of the {len(axis.rows)} values"
        sentence += f" {count} cannot be used: at {_value(axis, unusable[0])}, {unusable[0].reason}."
    return heading, sentence


def value_to_use(analysis: Analysis, axis: Axis) -> Record | None:
    """The best, unless it only looks safe."""
    best = analysis.advice.best_of(axis.rows)
    return best if best and (best is analysis.advice.chosen or best.standing is Standing.SAFE) else None


def _on_the_best_value(analysis: Analysis, axis: Axis) -> tuple[str, str]:
    advice, scores = analysis.advice, analysis.scores
    does = scores.manifest.phrases.get(axis.strategy)
    opening = f"{axis.strategy} {does}. " if does else ""
    if best := advice.best_of(axis.rows):
        value = _value(axis, best)
        verb = f"use {value}" if value_to_use(analysis, axis) else f"{value} looks safe"
        return f"{axis.strategy}: {verb}", f"{opening}At {value} it {wording.loss(scores, best)}."
    closest = advice.closest_of(axis.rows)
    if not closest:
        first = advice.records[axis.rows[0]]
        return (
            f"{axis.strategy}: no value of {axis.name} can be advised",
            f"{opening}At {_value(axis, first)}, {first.reason}.",
        )
    sentence = f"{opening}At best, with {_value(axis, closest)}, it {wording.loss(scores, closest)}"
    if closest.standing is Standing.UNUSABLE:
        return f"{axis.strategy}: no value of {axis.name} is usable", f"{sentence}, and {closest.reason}."
    if closest.standing not in (Standing.SAFE, Standing.LOOKS_SAFE):
        return f"{axis.strategy}: every usable value of {axis.name} loses too much", f"{sentence}."
    if closest.is_candidate:
        return f"{axis.strategy}: no value of {axis.name} was a finalist", f"{sentence}. It was only screened."
    return f"{axis.strategy}: no value of {axis.name} is both safe and cheaper", f"{sentence}, and saves nothing."


def _value(axis: Axis, record: Record) -> str:
    """With the other parameters, where several lines are drawn."""
    others, line = next((others, line) for others, line in axis.lines.items() if record.row in line)
    own = f"{axis.name}={override(line[record.row])}"
    return f"{own} {others}".strip() if len(axis.lines) > 1 else own


def lead_of_all(analysis: Analysis) -> Lead | None:
    return lead_of(analysis.sample, range(len(analysis.sample.cells)))


def points(analysis: Analysis) -> dict[str, list[Measured]]:
    """For each figure that is drawn, each cell's. The two shares are of today's setting, or else of no pruning."""
    sample, reference, lead = analysis.sample, analysis.advice.reference.row, lead_of_all(analysis)
    found, rows = measure_all(sample), range(len(sample.cells))
    for name, metric in ((COST_SHARE, sample.bill), (TOKENS_SHARE, "tokens")):
        drifts = [comparison.drift(sample, metric, row, reference) for row in rows]
        found[name] = _as_measured([each._replace(mean=1 + each.mean) for each in drifts], found.get(metric))
    if lead:
        shares = [right_share(sample, lead, row) for row in rows]
        found[RIGHT_SHARE] = _as_measured(shares, next(found[name] for name in lead.metrics if name in found))
    return {name: each for name, each in found.items() if each}


def _as_measured(estimates: list[Estimate], counts: list[Measured] | None) -> list[Measured]:
    blank: dict[str, Any] = {name: math.nan for name in Measured._fields if "drift" in name} | {
        "full_mean": estimates[FULL].mean
    }
    return [
        like._replace(mean=each.mean, ci_low=each.interval[0], ci_high=each.interval[1], **blank)
        for each, like in zip(estimates, counts or (), strict=False)
    ]


def table(analysis: Analysis) -> pd.DataFrame:
    """A cell that is on no curve is drawn against its cost, and has that as its axis."""
    cells, measured = analysis.scores.cells, points(analysis)
    places = [(row, axis.name) for axis in axes_of(analysis) for row in axis.rows]
    places += [(row, "cost") for row in sorted(set(range(len(cells))) - {row for row, _ in places})]
    prices = ["tokens_kept", analysis.sample.bill, "cost_ratio", "cost_ratio_with_rereads", COST_SHARE, TOKENS_SHARE]
    records = [
        (cells[row].strategy, json.dumps(cells[row].params), axis, name, *measured[name][row])
        for row, axis in places
        for name in (*analysis.sample.quality, RIGHT_SHARE, *prices)
        if name in measured and measured[name][row].n_cases
    ]
    return pd.DataFrame(records, columns=["strategy", "params", "axis", "metric", *Measured._fields])
