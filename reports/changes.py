"""What changed between two runs, case by case."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.baseline import made_from
from prunebench.deciding.scores import metrics_of
from prunebench.deciding.statistics import Estimate
from prunebench.errors import InputError
from prunebench.models.cache import key_of
from prunebench.store import Case, Cell, Json, RunFolder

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
    question: str | None
    answers: tuple[str | None, str | None]  # before, and now
    scores: dict[str, tuple[float, float]]  # NaN is unscored

    @property
    def size(self) -> float:
        return sum(
            np.nan_to_num(abs(now - before), nan=0.5) for name, (before, now) in self.scores.items() if name != "tokens"
        )


@dataclass
class Changes:
    against: str
    differences: list[str]
    compared: int = 0
    changed: int = 0
    metrics: list[MetricChange] = field(default_factory=list)
    cases: list[CaseChange] = field(default_factory=list)


def compare(folder: Path, against: Path, include_text: bool) -> Changes:
    run, other = RunFolder(folder), RunFolder(against)
    partner = _partners(run.manifest(), other.manifest())
    now, before = made_from(run.manifest(), 1), made_from(other.manifest(), 1)
    changes = Changes(
        against.name, [f"The {k} was {before[k]}, and is now {now[k]}." for k in now if now[k] != before[k]]
    )
    earlier = {(key, case.cell): (case.scores, case.answer) for key, _, _, case in _cases(other)}
    columns = defaultdict(list)
    compared = [*(name for name, metric in metrics_of(run.manifest()).items() if metric.gates), "valid", "tokens"]
    for key, index, probe, case in _cases(run):
        if (key, partner.get(case.cell)) not in earlier:
            continue
        old, old_answer = earlier[key, partner[case.cell]]
        cell = case.cell if partner[case.cell] == case.cell else f"{partner[case.cell]} → {case.cell}"
        pairs = {m: (old.get(m, np.nan), case.scores.get(m, np.nan)) for m in compared if m in old or m in case.scores}
        for metric, pair in pairs.items():
            columns[cell, metric].append((*pair, index))
        moved = {metric: pair for metric, pair in pairs.items() if not abs(pair[0] - pair[1]) < 1e-5}
        changes.compared += 1
        if moved or old_answer != case.answer:
            changes.changed += 1
            question, answers = (probe["question"], (old_answer, case.answer)) if include_text else (None, (None, None))
            changes.cases.append(CaseChange(cell, f"{case.conversation}/{case.probe}", question, answers, moved))
    if not changes.compared:
        raise InputError(f"{folder} and {against} have no case in common; compare runs of the same data and cells")
    changes.cases = heapq.nlargest(CASES_SHOWN, changes.cases, key=lambda case: case.size)
    for (cell, metric), rows in columns.items():
        table = np.array(rows)
        old_values, values, conversations = table[~np.isnan(table).any(axis=1)].T
        if len(values):
            drift = statistics.drift(values, old_values, conversations.astype(int))
            count = int((abs(values - old_values) >= 1e-5).sum())
            changes.metrics.append(MetricChange(cell, metric, old_values.mean(), values.mean(), drift, count))
    return changes


def _partners(manifest: Json, other: Json) -> dict[str, str]:
    """Cells pair by their settings. Where each run has just one that the other lacks, those two pair."""
    ours, theirs = ({Cell(**cell).label for cell in m["cells"]} for m in (manifest, other))
    odd = dict(zip(ours - theirs, theirs - ours, strict=True)) if len(ours - theirs) == len(theirs - ours) == 1 else {}
    return {label: label for label in ours & theirs} | odd


def _cases(run: RunFolder) -> Iterator[tuple[tuple[bytes, str], int, Json, Case]]:
    """The key holds the text, so that two probes that only share an id are never paired."""
    for index, result in enumerate(run.results()):
        said = key_of(result.conversation["id"], result.conversation["messages"])
        probes = {probe["id"]: probe for probe in result.conversation["probes"]}
        keys = {id: key_of(said.hex(), probe) for id, probe in probes.items()}
        yield from (((keys[case.probe], case.probe), index, probes[case.probe], case) for case in result.cases)
