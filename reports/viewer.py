"""The data behind the page's own views. It is cut into pieces, and the page parses each only when a view needs it."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench.deciding.scores import FULL, Scores, loss
from prunebench.history.pruned import Reason
from prunebench.store import Case, Json, Result, RunFolder, pack
from reports import turns, wording
from reports.cases import case_of, cut
from reports.turns import Turns

CASES_SHOWN, FEWEST_SHOWN = 20, 3  # for each cell
EVERY_CASE_UP_TO = 3000  # in a run this small, every case has its decisions in the page
TEXT_BUDGET = 5_000_000  # bytes; past it, the longest messages are cut
LONGEST_MESSAGE, SHORTEST_CUT = 20_000, 24


class Typical(NamedTuple):
    """The conversation of middle length."""

    id: str
    by_cell: list[Turns | None]


class Ranked(NamedTuple):
    loss: float
    probe: int  # its place among all the run's probes


@dataclass
class Viewer:
    data: Json
    pieces: dict[str, Json]
    typical: Typical | None

    @classmethod
    def read(cls, folder: Path, scores: Scores, include_text: bool) -> "Viewer":
        store, labels = RunFolder(folder), [cell.label for cell in scores.cells]
        worst, counts, lengths = _survey(store.results(), labels, scores)
        everything = scores.counts["cases"].sum() <= EVERY_CASE_UP_TO
        wanted = {(labels[row], ranked.probe) for row, found in enumerate(worst) for ranked in found}
        shown = {scores.probes[probe]["stretch"] for _, probe in wanted} | (set(lengths) if everything else set())
        limit = _cut_at([lengths[id] for id in shown]) if include_text else None
        middle = _holding_the_middle({id: int(sizes.sum()) for id, sizes in lengths.items()})
        pieces: dict[str, Json] = {}
        stretches, first, typical = [], 0, None
        for index, result in enumerate(store.results()):
            record, place = result.conversation, {p["id"]: n for n, p in enumerate(result.conversation["probes"])}
            series = [turns.turns(record, label, scores.prices) for label in labels]
            typical = Typical(record["id"], series) if record["id"] == middle else typical
            pieces[f"turns-{index}"] = {
                "cells": [found and turns.packed(found, len(labels) * len(lengths)) for found in series]
            }
            detailed = [case for case in result.cases if everything or (case.cell, first + place[case.probe]) in wanted]
            pieces[f"text-{index}"] = {
                **(_text(record, limit) if record["id"] in shown else {}),
                "probes": [probe["id"] for probe in record["probes"]],
                "cases": {
                    f"{labels.index(c.cell)}/{first + place[c.probe]}": case_of(c, result, include_text)
                    for c in detailed
                },
            }
            stretches.append({"id": record["id"], "first": first, "count": len(place)})
            first += len(place)
        pieces |= {f"scores-{row}": score_columns(scores, row) for row in range(len(labels))}
        data = {
            "labels": {name: scores.about[name].label for name in (*scores.quality, "valid")},
            "lowerIsBetter": [name for name in scores.quality if not scores.about[name].higher_is_better],
            "reasons": [[reason.label, reason.explanation] for reason in Reason],
            "hasText": include_text,
            "knowsCache": bool(scores.prices),
            "stretches": stretches,
            "typical": [stretch["id"] for stretch in stretches].index(typical.id) if typical else 0,
            "cells": [
                {"label": wording.without_paths(label), "worst": [ranked.probe for ranked in found], **counts[label]}
                for label, found in zip(labels, worst, strict=True)
            ],
        }
        for cell in data["cells"] if not include_text else []:  # type: ignore[attr-defined]
            cell["why"] = wording.without_text(cell["why"])
        return cls(data, pieces, typical)


def _holding_the_middle(sizes: dict[str, int]) -> str | None:
    """Half of all text is in conversations no longer than this one. Most are shorter, but they cost little."""
    ids = sorted(sizes, key=sizes.__getitem__)
    totals = np.cumsum([sizes[id] for id in ids])
    return ids[totals.searchsorted(totals[-1] / 2)] if ids else None


def score_columns(scores: Scores, row: int, places: np.ndarray | None = None, size: int = 0) -> Json:
    """A cell's scores on every probe: NaN is unscored, infinity is not tried. `places` maps them to another run's."""
    places, size = (np.arange(len(scores.probes)), len(scores.probes)) if places is None else (places, size)
    found: Json = {}
    for name in (name for name in (*scores.quality, "valid") if name in scores.metrics):
        values, columns, _, ran = scores.metrics[name]
        column, inside = np.full(size, np.inf, "<f4"), ran[row] & (places[columns] >= 0)
        column[places[columns[inside]]] = values[row, inside]
        found[name] = pack(column)
    costs = {}
    if "cost" in scores.metrics:
        values, _, conversations, ran = scores.metrics["cost"]
        costs = {
            scores.conversations[at]["id"]: round(cost, 6)
            for at, cost in zip(conversations[ran[row]].tolist(), values[row, ran[row]].tolist(), strict=True)
        }
    return {"scores": found, "costs": wording.without_nan(costs), "invalid": int(scores.counts["invalid"][row].sum())}


def _survey(
    results: Iterable[Result], labels: list[str], scores: Scores
) -> tuple[list[list[Ranked]], dict[str, Json], dict[str, np.ndarray]]:
    """Each cell's worst cases and its counts of lost and unscored ones, and the lengths of each stretch's messages."""
    worst: dict[str, list[Ranked]] = {label: [] for label in labels}
    losing, lengths, first = Counter[str](), {}, 0
    reasons = {label: Counter[str]() for label in labels}
    for result in results:
        place = {probe["id"]: first + number for number, probe in enumerate(result.conversation["probes"])}
        full: dict[str, Case] = {case.probe: case for case in result.cases if case.cell == labels[FULL]}
        for case in result.cases:
            lost = loss(case, full[case.probe], scores.about)
            losing[case.cell] += lost > 0 and not case.error
            if why := case.error or next(iter(case.unscored.values()), None):
                reasons[case.cell][why] += 1
            if lost or why or len(worst[case.cell]) < FEWEST_SHOWN:
                worst[case.cell].append(Ranked(lost or 1e-3 * bool(why), place[case.probe]))
        worst = {
            label: heapq.nlargest(CASES_SHOWN, found, key=lambda ranked: ranked.loss) for label, found in worst.items()
        }
        lengths[result.conversation["id"]] = np.array(
            [len(text.encode(errors="replace")) for _, _, text in result.conversation["messages"]]
        )
        first += len(place)
    counts = {
        label: {
            "losing": losing[label],
            "unscored": found.total(),
            "why": wording.without_paths(max(found, key=found.__getitem__, default="")),
        }
        for label, found in reasons.items()
    }
    return [[r for n, r in enumerate(found) if r.loss or n < FEWEST_SHOWN] for found in worst.values()], counts, lengths


def _cut_at(lengths: list[np.ndarray]) -> int:
    everything, limit = np.concatenate([*lengths, []]), LONGEST_MESSAGE
    while limit > SHORTEST_CUT and np.minimum(everything, limit).sum() > TEXT_BUDGET:
        limit = limit * 3 // 4
    return limit


def _text(record: Json, limit: int | None) -> Json:
    if limit is None:
        return {"messages": [[role] for role, _, _ in record["messages"]]}
    return {
        "system": cut(record["system"], limit),
        "messages": [[role, name, cut(text, limit)] for role, name, text in record["messages"]],
    }
