"""The data behind a setting's page. It is cut into pieces, and the page parses each only when it needs it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from prunebench.deciding import comparison
from prunebench.deciding.advice import Advice
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.matching import match, with_a_row_for
from prunebench.deciding.scores import FULL, Scores
from prunebench.history.pruned import Reason
from prunebench.phrases import counted
from prunebench.store import Json, RunFolder, pack
from reports import notes, wording
from reports.analysis import Analysis
from reports.cases import Cases, cut_to_fit
from reports.shares import LEADS, by_probe
from reports.summary import Link

CASES_WITH_TEXT, FEWEST_PROBES, MOST_PROBES = 40_000, 300, 2000  # over all cells


@dataclass
class Viewer:
    analysis: Analysis
    scores: Scores  # the run's, with a further row for a baseline or for each cell of another run
    featured: list[int]  # the rows whose cases must be in the page
    reference: int
    others: Mapping[str, Baseline] | None = None

    @classmethod
    def of(cls, analysis: Analysis, featured: list[int], reference: int, others: Mapping[str, Baseline]) -> "Viewer":
        scores = analysis.scores
        for label, baseline in others.items():
            scores = with_a_row_for(baseline, scores, label)
        return cls(analysis, scores, featured, reference, others)

    def address(self, row: int) -> str:
        return f"#setting/{row}/{self.against(row)}"

    def against(self, row: int) -> int:
        return FULL if row == self.reference else self.reference

    def links(self, advice: Advice) -> list[Link]:
        """To what the advised setting loses, and to where today's does worse than that."""
        subject, today = advice.subject, advice.today
        found = self.worse_links(subject.row, FULL) if subject else []
        if today and today is not subject:
            found += self.worse_links(today.row, advice.chosen.row if advice.chosen else FULL, "today's setting")
        return found

    def worse_links(self, row: int, against: int, who: str = "it") -> list[Link]:
        worse = np.flatnonzero(comparison.changes(self.scores, row, against) < 0)
        are_questions = {self.scores.probes[probe].is_a_question for probe in worse}
        noun = "place" if len(are_questions) > 1 else "question" if True in are_questions else "step"
        text = f"See the {counted(len(worse), noun)} where {who} does worse"
        if false := int(self._is_false(row)[worse].sum()):
            text += f", with {counted(false, 'false answer')}"
        return [Link(f"{text}.", f"#setting/{row}/{against}")] if len(worse) else []

    def against_the_other_run(self) -> list[str]:
        """A sentence for each featured setting that the other run has too."""
        found, own = [], self.analysis.scores
        for other, (label, baseline) in enumerate((self.others or {}).items(), len(own.cells)):
            if other == len(own.cells):
                found += [f"In the other run, {difference}." for difference in baseline.other_models(own.manifest)]
            for row in (row for row in self.featured if row != FULL and own.cells[row].label == baseline.cell):
                changes, shared = comparison.changes(self.scores, row, other), match(baseline, own).found.sum()
                counts = f"{(changes < 0).sum():,} are worse and {(changes > 0).sum():,} better"
                found.append(f"Against {label}: of {shared:,} questions and steps in both, {counts}.")
        return found

    def _is_false(self, row: int) -> np.ndarray:
        return np.asarray(by_probe(self.scores, ["false_answer_rate"], row) == 1)

    def _worst_first(self, row: int, changes: np.ndarray) -> list[int]:
        order = np.lexsort((changes, ~self._is_false(row)))
        return [probe for probe in order.tolist() if changes[probe] < 0]

    @cached_property
    def _with_text(self) -> set[int]:
        """The probes that changed, up to a cap: first under the featured cells, and false answers before others."""
        rows = range(len(self.analysis.scores.cells))
        cap = int(np.clip(CASES_WITH_TEXT // len(rows), FEWEST_PROBES, MOST_PROBES))
        wanted = [*self._changed_under(self.featured), *self._changed_under(rows)]
        return set(list(dict.fromkeys(wanted))[:cap])

    def _changed_under(self, rows: Iterable[int]) -> list[int]:
        false, worse, better = [], [], []
        for row, against in product(rows, {self.reference, FULL}):
            changes = comparison.changes(self.scores, row, against)
            false += np.flatnonzero((changes < 0) & self._is_false(row)).tolist()
            worse += self._worst_first(row, changes)
            better += np.flatnonzero(changes > 0).tolist()
        return [*false, *worse, *better]

    @cached_property
    def _cases(self) -> Cases:
        scores = self.analysis.scores
        cases = Cases(scores, self._with_text)
        for result in RunFolder(self.analysis.folder).results():
            cases.add(result)
        return cases

    def worst_cases(self, row: int, against: int, count: int) -> list[Json]:
        """As gate.json lists them."""
        changes = comparison.changes(self.scores, row, against)
        return [
            {"case": self.scores.probes[probe].name, "lost": self._lost(row, against, probe)}
            | self._cases.in_brief(row, probe)
            for probe in self._worst_first(row, changes)[:count]
        ]

    def _lost(self, row: int, against: int, probe: int) -> dict[str, tuple[float, float]]:
        """Each score that fell, before and after."""
        found = {}
        for name in self.scores.quality:
            before, now = (float(by_probe(self.scores, [name], each)[probe]) for each in (against, row))
            if 0 < (before - now) * self.scores.about[name].direction < np.inf:
                found[name] = before, now
        return found

    @property
    def pieces(self) -> dict[str, Json]:
        cases = self._cases
        found = {f"cell-{row}": self._columns(row) | cases.of_cell(row) for row in range(len(self.scores.cells))}
        found |= {f"turns-{index}": {"cells": cells} for index, cells in enumerate(cases.turns)}
        return found | {f"chat-{index}": chat for index, chat in cut_to_fit(cases.chats).items()}

    def _columns(self, row: int) -> Json:
        """A score for each probe: NaN is unscored, and infinity is none at all."""
        names = [name for name in (*self.scores.quality, "false_answer_rate") if self.scores.has(name, row)]
        return {
            "scores": {name: pack(by_probe(self.scores, [name], row).astype("<f4")) for name in names},
            "pruned": pack(self.scores.cases["pruned"][row].copy()),
            "judged": pack(comparison.judged(self.scores, row)),
        }

    @property
    def data(self) -> Json:
        scores, cases = self.scores, self._cases
        about = {name: scores.about[name] for name in scores.quality}
        return {
            "cells": [self._cell(row) for row in range(len(scores.cells))],
            "metrics": {
                n: {"label": m.short_label, "direction": m.direction, "yields": m.yields_to_answers}
                for n, m in about.items()
            },
            "leads": [lead._asdict() for lead in LEADS],
            "reasons": [[reason.label, reason.explanation] for reason in Reason],
            "stretches": cases.stretches,
            "probes": cases.probes,
            "groups": cases.groups,
            "hasText": scores.manifest.include_text,
            "knowsCache": bool(scores.prices),
        }

    def _cell(self, row: int) -> Json:
        cell, own = self.scores.cells[row], self.analysis.scores
        label = wording.without_paths("no pruning" if row == FULL else cell.label)
        if row >= len(own.cells):
            return {"label": label, "isStored": True, "about": []}
        record = self.analysis.advice.records[row]
        about = [
            f"Against no pruning: {record.standing.value}. It {wording.loss(own, record)}.",
            wording.sentence(record.reason),
        ]
        about = [*about, *notes.fallbacks(own, row)] if row != FULL else []
        return {"label": label, "against": self.against(row), "about": [*map(wording.without_paths, about)]}
