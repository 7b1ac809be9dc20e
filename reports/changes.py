"""What changed between two runs, case by case."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.baseline import made_from
from prunebench.deciding.scores import Scores, losses
from prunebench.deciding.statistics import Estimate
from prunebench.deciding.tally import read_scores
from prunebench.errors import InputError
from prunebench.phrases import listed
from prunebench.store import Case, Cell, Json, Result, RunFolder, StoredProbe
from prunebench.store.privacy import shareable
from reports.viewer import LONGEST_LINE, costs_by_conversation, score_columns

CASES_SHOWN = 200
SAME = 1e-5
ProbeKey = tuple[str, str, int, str | None]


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
    scores: dict[str, tuple[float, float]]  # those that moved; NaN is unscored
    failure: str | None  # one that is new

    @property
    def rank(self) -> tuple[bool, float]:
        moves = (abs(now - before) for before, now in self.scores.values())
        return bool(self.failure), sum(0.5 if math.isnan(move) else move for move in moves)


@dataclass
class Changes:
    against: str
    differences: list[str]
    paired: bool  # whether any pruner has a partner
    compared: int = 0
    worse: int = 0
    failures: dict[str, list[str]] = field(default_factory=dict)  # for a cell, the reasons of its new ones
    metrics: list[MetricChange] = field(default_factory=list)
    cases: list[CaseChange] = field(default_factory=list)
    other_cells: dict[str, Json] = field(default_factory=dict)  # the other run's scores, on this run's probes

    @property
    def most_changed(self) -> list[CaseChange]:
        return heapq.nlargest(CASES_SHOWN, self.cases, key=lambda case: case.rank)

    @property
    def sentence(self) -> str:
        if not self.paired:
            return f"No pruner of {self.against} could be paired with one of this run. Changes compares any two."
        failures = "".join(f"{cell} now fails on {len(why):,} cases: {why[0]}. " for cell, why in self.failures.items())
        changed = f"{len(self.cases):,} of {self.compared:,} cases changed"
        return f"{failures}Against {self.against}, {changed}, and {self.worse:,} got worse."


def compare(folder: Path, against: Path, scores: Scores, prices: Mapping[str, Any] | None = None) -> Changes:
    """`prices` replace those of the other run, as they have this one's."""
    comparison = _Comparison(scores, read_scores(against, prices), against)
    for result in RunFolder(folder).results():
        comparison.add(result)
    if not comparison.changes.compared:
        raise InputError(f"{folder} and {against} have no case in common; compare runs of the same data")
    return comparison.finished()


class _Comparison:
    def __init__(self, scores: Scores, other: Scores, against: Path) -> None:
        self._scores, self._other = scores, other
        self._has_text = scores.manifest.include_text and other.manifest.include_text
        self._partner_of = _partners(scores.cells, other.cells)
        self._row_of = {cell.label: row for row, cell in enumerate(scores.cells)}
        self._redefined = _redefined(scores, other)
        self._metrics = [name for name in (*scores.quality, "valid") if name not in self._redefined]
        self._earlier: dict[tuple[ProbeKey, str], Case] = {}
        self._earlier_probes: list[ProbeKey] = []
        for result in RunFolder(against).results():
            self._remember(result)
        self._probes_read = 0
        self._place_of: dict[ProbeKey, int] = {}
        self._pairs: dict[tuple[str, str], list[tuple[float, float, int]]] = defaultdict(list)  # by cell and metric
        self.changes = Changes(against.resolve().name, self._differences(), self._has_a_pair())

    def _has_a_pair(self) -> bool:
        """Of pruners, where the runs have any."""
        ours, theirs = _pruners(self._scores.cells), _pruners(self._other.cells)
        return not ours + theirs or any(cell.label in self._partner_of for cell in ours)

    def _key(self, result: Result, probe: StoredProbe) -> ProbeKey:
        """It holds the text's digest, so that two probes that only share an id are never paired."""
        return result.stretch.digest, probe.id, probe.position, probe.question if self._has_text else None

    def _remember(self, result: Result) -> None:
        keys = {probe.id: self._key(result, probe) for probe in result.stretch.probes}
        self._earlier_probes += keys.values()
        for case in shareable(result, self._has_text).cases:
            slim = Case("", "", "", case.scores, answer=case.answer, error=case.error, fault=case.fault)
            self._earlier[keys[case.probe], case.cell] = slim

    def _differences(self) -> list[str]:
        now, before = made_from(self._scores.manifest, 1), made_from(self._other.manifest, 1)
        found = [f"The {name} was {before[name]}, and is now {now[name]}." for name in now if now[name] != before[name]]
        if self._redefined:
            found.append(f"The runs have different versions of {listed(self._redefined)}, so that is left out.")
        alone = [cell.label for cell in self._scores.cells if cell.label not in self._partner_of]
        alone += [cell.label for cell in self._other.cells if cell.label not in self._partner_of.values()]
        return [*found, f"These cells have no partner: {'; '.join(alone)}."] if alone else found

    def add(self, result: Result) -> None:
        keys = {probe.id: self._key(result, probe) for probe in result.stretch.probes}
        self._place_of |= {key: place for place, key in enumerate(keys.values(), self._probes_read)}
        self._probes_read += len(keys)
        shown = shareable(result, self._has_text)
        questions = {probe.id: probe.question for probe in shown.stretch.probes}
        for case in shown.cases:
            if old := self._earlier.get((keys[case.probe], self._partner_of.get(case.cell, ""))):
                self._add_case(old, case, self._place_of[keys[case.probe]], questions[case.probe])

    def _add_case(self, old: Case, case: Case, place: int, question: str | None) -> None:
        title, changes = self._title(case.cell), self.changes
        moved = {}
        for metric, before, now in self._scores_of_both(old, case):
            self._pairs[title, metric].append((before, now, self._scores.probes[place].conversation))
            if not abs(before - now) < SAME:  # also where it is now unscored
                moved[metric] = before, now
        failure = _new_failure(old, case)
        if failure:
            changes.failures.setdefault(title, []).append(failure)
        changes.compared += 1
        if failure or losses(case.scores, {name: old.scores[name] for name in moved}, self._scores.about):
            changes.worse += 1
        if moved or _ends_otherwise(old, case):
            name, link = f"{case.conversation}/{case.probe}", f"#case/{self._row_of[case.cell]}/{place}"
            changes.cases.append(CaseChange(title, name, link, question, (old.answer, case.answer), moved, failure))

    def _scores_of_both(self, old: Case, case: Case) -> Iterator[tuple[str, float, float]]:
        for metric in self._metrics:
            if metric in old.scores and metric in case.scores | case.unscored:
                yield metric, old.scores[metric], case.scores.get(metric, math.nan)

    def _title(self, label: str) -> str:
        return label if self._partner_of[label] == label else f"{self._partner_of[label]} → {label}"

    def finished(self) -> Changes:
        other_row_of = {cell.label: row for row, cell in enumerate(self._other.cells)}
        places = np.array([self._place_of.get(key, -1) for key in self._earlier_probes], dtype=np.int64)
        for label, row in other_row_of.items():
            columns = score_columns(self._other, row, places, self._probes_read)
            columns["scores"] = {name: each for name, each in columns["scores"].items() if name in self._metrics}
            earlier = ((self._place_of.get(key), self._earlier.get((key, label))) for key in self._earlier_probes)
            answers = {place: case.answer[:LONGEST_LINE] for place, case in earlier if case and case.answer}
            self.changes.other_cells[label] = columns | {"answers": {p: a for p, a in answers.items() if p is not None}}
        for label, partner in self._partner_of.items():
            self._pairs[self._title(label), self._scores.bill] = self._costs(self._row_of[label], other_row_of[partner])
        for (cell, metric), rows in self._pairs.items():
            if change := _metric_change(cell, metric, rows):
                self.changes.metrics.append(change)
        return self.changes

    def _costs(self, row: int, other_row: int) -> list[tuple[float, float, int]]:
        now, before = costs_by_conversation(self._scores, row), costs_by_conversation(self._other, other_row)
        return [(before[id], now[id], number) for number, id in enumerate(now) if id in before]


def _redefined(scores: Scores, other: Scores) -> list[str]:
    ours, theirs = scores.manifest.metric_versions, other.manifest.metric_versions
    return [name for name in scores.quality if ours.get(name) != theirs.get(name)]


def _new_failure(old: Case, case: Case) -> str | None:
    if old.error or old.fault:
        return None
    return case.error or case.fault


def _ends_otherwise(old: Case, case: Case) -> bool:
    """With another answer, or with an error in one run alone."""
    if old.answer and case.answer and old.answer != case.answer:
        return True
    return bool(old.error) != bool(case.error)


def _metric_change(cell: str, metric: str, rows: list[tuple[float, float, int]]) -> MetricChange | None:
    table = np.array(rows).reshape(-1, 3)
    before, now, conversations = table[~np.isnan(table).any(axis=1)].T
    if not len(now):
        return None
    drift, count = statistics.drift(now, before, conversations.astype(int)), int((abs(now - before) >= 1e-6).sum())
    return MetricChange(cell, metric, before.mean(), now.mean(), drift, count)


def _pruners(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if not cell.control]


def _partners(ours: list[Cell], theirs: list[Cell]) -> dict[str, str]:
    """Cells pair by their settings, then in order within a strategy, then if each run has just one left."""
    pairs = {}
    our_rest, their_rest = list(ours), list(theirs)

    def pair(cell: Cell, partner: Cell) -> None:
        pairs[cell.label] = partner.label
        our_rest.remove(cell)
        their_rest.remove(partner)

    for cell in ours:
        if cell in theirs:
            pair(cell, cell)
    for cell in list(our_rest):
        if alike := [other for other in their_rest if other.strategy == cell.strategy]:
            pair(cell, alike[0])
    if len(_pruners(our_rest)) == len(_pruners(their_rest)) == 1:
        pair(_pruners(our_rest)[0], _pruners(their_rest)[0])
    return pairs
