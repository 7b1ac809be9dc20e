"""What changed between two runs, case by case."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.baseline import made_from
from prunebench.deciding.scores import Scores
from prunebench.deciding.statistics import Estimate
from prunebench.errors import InputError
from prunebench.models.cache import key_of
from prunebench.store import Case, Cell, Json, Result, RunFolder
from reports.viewer import score_columns

CASES_SHOWN = 200


class MetricChange(NamedTuple):
    cell: str
    metric: str
    before: float
    now: float
    drift: Estimate
    changed: int


class CaseChange(NamedTuple):
    cell: str
    name: str
    link: str
    question: str | None
    answers: tuple[str | None, str | None]  # before, and now
    scores: dict[str, tuple[float, float]]  # NaN is unscored
    failure: str | None  # one that is new

    @property
    def size(self) -> float:
        moved = (
            np.nan_to_num(abs(now - before), nan=0.5) for name, (before, now) in self.scores.items() if name != "tokens"
        )
        return float(sum(moved) + 1000 * bool(self.failure))


@dataclass
class Changes:
    against: str
    differences: list[str]
    paired: bool  # whether any pruner has a partner
    compared: int = 0
    changed: int = 0
    failures: dict[str, tuple[int, str]] = field(default_factory=dict)  # for a cell: how many are new, and the first
    metrics: list[MetricChange] = field(default_factory=list)
    cases: list[CaseChange] = field(default_factory=list)
    other_cells: dict[str, Json] = field(default_factory=dict)  # the other run's scores, on this run's probes

    @property
    def sentence(self) -> str:
        if not self.paired:
            return f"No pruner of {self.against} could be paired with one of this run. Changes compares any two cells."
        failures = "".join(
            f"{cell} now fails on {count:,} cases: {why}. " for cell, (count, why) in self.failures.items()
        )
        return f"{failures}Against {self.against}, {self.changed:,} of {self.compared:,} cases changed."


def compare(folder: Path, against: Path, scores: Scores, include_text: bool) -> Changes:
    other = Scores.read(against)
    pairs, alone = _partners(scores.cells, other.cells)
    has_pruners = not all(cell.control for cell in scores.cells + other.cells)
    paired = not has_pruners or any(not cell.control and cell.label in pairs for cell in scores.cells)
    changes = Changes(against.resolve().name, _differences(scores, other, alone), paired)
    earlier, keys_before = _earlier_cases(against)
    row_of = {cell.label: row for row, cell in enumerate(scores.cells)}
    place_of: dict[bytes, int] = {}
    columns: dict[tuple[str, str], list[tuple[float, float, int]]] = defaultdict(list)
    for result in RunFolder(folder).results():
        keys, questions = _keys(result), {p["id"]: p["question"] for p in result.conversation["probes"]}
        place_of |= {key: place for place, key in enumerate(keys.values(), len(place_of))}
        for case in result.cases:
            if not (old := earlier.get((keys[case.probe], pairs.get(case.cell, "")))):
                continue
            cell, place = _title(case.cell, pairs), place_of[keys[case.probe]]
            both = _before_and_now(old, case, (*scores.quality, "valid", "tokens"))
            for metric, pair in both.items():
                columns[cell, metric].append((*pair, scores.probes[place]["conversation"]))
            name, link = f"{case.conversation}/{case.probe}", f"#case/{row_of[case.cell]}/{place}"
            question, answers = (
                (questions[case.probe], (old.answer, case.answer)) if include_text else (None, (None, None))
            )
            _note(changes, old, case, CaseChange(cell, name, link, question, answers, both, None), include_text)
    if not changes.compared:
        raise InputError(f"{folder} and {against} have no case in common; compare runs of the same data")
    changes.cases = heapq.nlargest(CASES_SHOWN, changes.cases, key=lambda case: case.size)
    places = np.array([place_of.get(key, -1) for key in keys_before], dtype=np.int64)
    changes.other_cells = {
        cell.label: score_columns(other, row, places, len(place_of)) for row, cell in enumerate(other.cells)
    }
    for label, partner in pairs.items():
        ours, theirs = score_columns(scores, row_of[label])["costs"], changes.other_cells[partner]["costs"]
        columns[_title(label, pairs), "cost"] = [
            (theirs[id], ours[id], n) for n, id in enumerate(ours) if theirs.get(id) and ours[id]
        ]
    changes.metrics = [
        change for (cell, metric), rows in columns.items() if (change := _metric_change(cell, metric, rows))
    ]
    return changes


def _differences(scores: Scores, other: Scores, alone: list[str]) -> list[str]:
    now, before = made_from(scores.manifest, 1), made_from(other.manifest, 1)
    found = [f"The {name} was {before[name]}, and is now {now[name]}." for name in now if now[name] != before[name]]
    return found + [f"These cells have no partner: {'; '.join(alone)}."] * bool(alone)


def _earlier_cases(folder: Path) -> tuple[dict[tuple[bytes, str], Case], list[bytes]]:
    """Each case by its probe's key and its cell, with only what is compared; and the probes' keys in order."""
    cases, in_order = dict[tuple[bytes, str], Case](), list[bytes]()
    for result in RunFolder(folder).results():
        keys = _keys(result)
        in_order += keys.values()
        for case in result.cases:
            slim = Case("", "", "", case.scores, answer=case.answer, error=case.error, fault=case.fault)
            cases[keys[case.probe], case.cell] = slim
    return cases, in_order


def _before_and_now(old: Case, case: Case, metrics: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    tried = [name for name in metrics if name in old.scores and (name in case.scores or name in case.unscored)]
    return {name: (old.scores[name], case.scores.get(name, np.nan)) for name in tried}


def _note(changes: Changes, old: Case, case: Case, change: CaseChange, include_text: bool) -> None:
    moved = {metric: pair for metric, pair in change.scores.items() if not abs(pair[0] - pair[1]) < 1e-5}
    failure = None if old.error or old.fault else case.error or case.fault
    if failure:
        failure = failure if include_text else failure.partition(": ")[0]
        count, first = changes.failures.get(change.cell, (0, failure))
        changes.failures[change.cell] = count + 1, first
    changes.compared += 1
    if moved or bool(old.error) != bool(case.error) or (old.answer != case.answer and old.answer and case.answer):
        changes.changed += 1
        changes.cases.append(change._replace(scores=moved, failure=failure))


def _metric_change(cell: str, metric: str, rows: list[tuple[float, float, int]]) -> MetricChange | None:
    table = np.array(rows).reshape(-1, 3)
    before, now, conversations = table[~np.isnan(table).any(axis=1)].T
    if not len(now):
        return None
    drift, count = statistics.drift(now, before, conversations.astype(int)), int((abs(now - before) >= 1e-6).sum())
    return MetricChange(cell, metric, before.mean(), now.mean(), drift, count)


def _title(label: str, pairs: dict[str, str]) -> str:
    return label if pairs[label] == label else f"{pairs[label]} → {label}"


def _partners(ours: list[Cell], theirs: list[Cell]) -> tuple[dict[str, str], list[str]]:
    """Cells pair by their settings, then in order within a strategy, then if each run has just one left."""
    pairs = {cell.label: cell.label for cell in ours if cell in theirs}
    left = [cell for cell in theirs if cell.label not in pairs]
    for cell in (cell for cell in ours if cell.label not in pairs):
        if partner := next((other for other in left if other.strategy == cell.strategy), None):
            pairs[cell.label] = partner.label
            left.remove(partner)
    alone = [cell for cell in ours if cell.label not in pairs]
    pruners, others = ([cell for cell in cells if not cell.control] for cells in (alone, left))
    if len(pruners) == len(others) == 1:
        pairs[pruners[0].label] = others[0].label
    return pairs, [cell.label for cell in alone + left if cell.label not in (*pairs, *pairs.values())]


def _keys(result: Result) -> dict[str, bytes]:
    """Each holds the text, so that two probes that only share an id are never paired."""
    said = key_of(result.conversation["id"], result.conversation["messages"]).hex()
    return {p["id"]: key_of(said, p["id"], p["position"], p["question"]) for p in result.conversation["probes"]}
