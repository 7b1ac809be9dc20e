"""The data behind the page's own views. It is cut into pieces, and the page parses each only when a view needs it."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench import keys
from prunebench.deciding.scores import FULL, Scores, loss
from prunebench.history.pruned import Reason
from prunebench.store import Case, Json, Result, RunFolder, Stretch, pack
from prunebench.store.privacy import shareable, without_quotes
from reports import turns, wording
from reports.cases import Cases, cut
from reports.turns import Turns

CASES_SHOWN = 20  # for each cell
EVERY_CASE_UP_TO = 3000  # in a run this small, every case has its decisions in the page
TEXT_BUDGET = 5_000_000  # bytes; past it, the longest messages are cut
LONGEST_MESSAGE, SHORTEST_CUT = 20_000, 24
LONGEST_LINE = 300  # of the question and the answers that every case has in the page


class Typical(NamedTuple):
    """The conversation in which the leading cell changes the bill most."""

    id: str
    by_cell: list[Turns | None]


class _Ranked(NamedTuple):
    loss: float
    probe: int  # its place among all the run's probes


@dataclass
class _CellsCases:
    worst: list[_Ranked] = field(default_factory=list)
    losing: int = 0
    unscored: Counter[str] = field(default_factory=Counter)  # by reason

    def add(self, case: Case, lost: float, probe: int) -> None:
        if lost > 0 and not case.error:
            self.losing += 1
        if why := case.error or next(iter(case.unscored.values()), None):
            self.unscored[why] += 1
        if lost:
            self.worst.append(_Ranked(lost, probe))

    def trim(self) -> None:
        self.worst = heapq.nlargest(CASES_SHOWN, self.worst, key=lambda ranked: ranked.loss)


class Viewer:
    """It reads the run twice: to find the worst cases, and then for their text."""

    def __init__(self, folder: Path, scores: Scores, lead: int) -> None:
        self._scores, self._lead, self._include_text = scores, lead, scores.manifest.include_text
        self._labels = [cell.label for cell in scores.cells]
        self._cells = {label: _CellsCases() for label in self._labels}
        self._lengths: dict[str, np.ndarray] = {}  # of each stretch's messages
        self._stretches: list[Json] = []
        self.pieces: dict[str, Json] = {}
        self.typical: Typical | None = None
        self._widest_gap = 0.0
        for result in RunFolder(folder).results():
            self._survey(result)
        self._shows_every_case = scores.counts.cases.sum() <= EVERY_CASE_UP_TO
        self._wanted = {(label, ranked.probe) for label, cell in self._cells.items() for ranked in cell.worst}
        self._with_text = self._stretches_with_text()
        self._longest = _cut_at([self._lengths[id] for id in self._with_text])
        self._add_pieces(folder)

    def _stretches_with_text(self) -> set[str]:
        if self._shows_every_case:
            return set(self._lengths)
        return {self._scores.probes[probe].stretch for _, probe in self._wanted}

    def _add_pieces(self, folder: Path) -> None:
        answers: dict[str, dict[int, str]] = {label: {} for label in self._labels}
        for index, result in enumerate(RunFolder(folder).results()):
            self._add_turns(index, result.stretch)
            shown = shareable(result, self._include_text)
            self._add_text(index, shown)
            for case, place in self._placed(index, shown):
                if case.answer:
                    answers[case.cell][place] = case.answer[:LONGEST_LINE]
        longest = _cut_at([np.array([*map(len, own.values())]) for own in answers.values()])
        for row, own in enumerate(answers.values()):
            cut_answers = {place: cut(answer, longest) for place, answer in own.items()}
            self.pieces[f"scores-{row}"] = score_columns(self._scores, row) | {"answers": cut_answers}

    def _placed(self, index: int, result: Result) -> list[tuple[Case, int]]:
        """Each case with its probe's place among all the run's probes."""
        place_of = {probe.id: n for n, probe in enumerate(result.stretch.probes, self._stretches[index]["first"])}
        return [(case, place_of[case.probe]) for case in result.cases]

    def _survey(self, result: Result) -> None:
        stretch, before = result.stretch, self._stretches[-1] if self._stretches else {"first": 0, "count": 0}
        first = before["first"] + before["count"]
        names = {"id": stretch.id, "of": stretch.conversation}
        self._stretches.append(names | {"first": first, "count": len(stretch.probes), "tokens": stretch.tokens})
        self._lengths[stretch.id] = np.array([len(m.text.encode(errors="replace")) for m in stretch.messages])
        place_of = {probe.id: place for place, probe in enumerate(stretch.probes, first)}
        full = {case.probe: case for case in result.cases if case.cell == "full"}
        for case in result.cases:
            self._cells[case.cell].add(case, loss(case, full[case.probe], self._scores.about), place_of[case.probe])
        for cell in self._cells.values():
            cell.trim()

    def _add_turns(self, index: int, stretch: Stretch) -> None:
        series = [turns.turns(stretch, label, self._scores.prices) for label in self._labels]
        unpruned, lead = series[FULL], series[self._lead]
        self._stretches[index]["cost"] = round(float(unpruned.spent[-1]), 6) if unpruned else None
        gap = abs(unpruned.spent[-1] - lead.spent[-1]) if unpruned and lead else -1
        if not self.typical or gap > self._widest_gap:
            self.typical, self._widest_gap = Typical(stretch.id, series), gap
        in_the_page = len(self._labels) * len(self._stretches)
        self.pieces[f"turns-{index}"] = {"cells": [each and turns.packed(each, in_the_page) for each in series]}

    def _add_text(self, index: int, result: Result) -> None:
        probes = result.stretch.probes
        piece = self.pieces[f"text-{index}"] = {
            "probes": [probe.id for probe in probes],
            "questions": [cut(probe.question, LONGEST_LINE) for probe in probes],
            "cases": {},
        }
        if result.stretch.id not in self._with_text:
            return
        cases = Cases(result)
        piece["cases"] = {
            f"{self._labels.index(case.cell)}/{place}": cases.shown(case)
            for case, place in self._placed(index, result)
            if self._shows_every_case or (case.cell, place) in self._wanted
        }
        piece["system"] = cut(result.stretch.system, self._longest)
        piece["messages"] = [[role, name, cut(text, self._longest)] for role, name, text in result.stretch.messages]

    @property
    def data(self) -> Json:
        scores, ids = self._scores, [stretch["id"] for stretch in self._stretches]
        kinds = dict.fromkeys(probe.kind for probe in scores.probes)
        return {
            **_about_the_metrics(scores),
            "kinds": {kind: wording.kind_explained(kind) for kind in kinds},
            "reasons": [[reason.label, reason.explanation] for reason in Reason],
            "hasText": self._include_text,
            "knowsCache": bool(scores.prices),
            "stretches": self._stretches,
            "typical": ids.index(self.typical.id) if self.typical else 0,
            "cells": [self._cell(label, cases) for label, cases in self._cells.items()],
        }

    def _cell(self, label: str, cases: _CellsCases) -> Json:
        why = max(cases.unscored, key=cases.unscored.__getitem__, default="")
        return {
            "label": wording.without_paths(label),
            "worst": [ranked.probe for ranked in cases.worst],
            "losing": cases.losing,
            "unscored": cases.unscored.total(),
            "why": wording.without_paths(keys.masked(why) if self._include_text else without_quotes(why)),
        }


def _about_the_metrics(scores: Scores) -> Json:
    shown = [scores.about[name] for name in (*scores.quality, "valid")]
    return {
        "labels": {metric.name: metric.label for metric in shown},
        "meanings": {metric.name: metric.meaning for metric in shown},
        "lowerIsBetter": [metric.name for metric in shown if not metric.higher_is_better],
    }


def _cut_at(lengths: list[np.ndarray]) -> int:
    everything, limit = np.concatenate([*lengths, []]), LONGEST_MESSAGE
    while limit > SHORTEST_CUT and np.minimum(everything, limit).sum() > TEXT_BUDGET:
        limit = limit * 3 // 4
    return limit


def score_columns(scores: Scores, row: int, places: np.ndarray | None = None, size: int = 0) -> Json:
    """A cell's scores on every probe: NaN is unscored, infinity is not tried. `places` maps them to another run's."""
    if places is None:
        places, size = np.arange(len(scores.probes)), len(scores.probes)
    found: Json = {}
    for name in (name for name in (*scores.quality, "valid") if name in scores.metrics):
        values, columns, _, ran = scores.metrics[name]
        column, inside = np.full(size, np.inf, "<f4"), ran[row] & (places[columns] >= 0)
        column[places[columns[inside]]] = values[row, inside]
        found[name] = pack(column)
    costs = wording.without_nan(costs_by_conversation(scores, row))
    return {"scores": found, "costs": costs, "invalid": int(scores.counts.invalid[row].sum())}


def costs_by_conversation(scores: Scores, row: int) -> dict[str, float]:
    """With re-reads, as every other view has them."""
    if scores.bill not in scores.metrics:
        return {}
    costs, _, conversations = scores.paired(scores.bill, row)
    return {scores.conversations[at].id: round(cost, 6) for at, cost in zip(conversations, costs.tolist(), strict=True)}
