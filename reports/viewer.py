"""What the case viewer shows: each cell's worst cases, and their conversations, each stored once."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prunebench.deciding.scores import FULL, Scores, loss
from prunebench.history.pruned import Reason
from prunebench.scoring.metrics import Metric
from prunebench.store import Case, Json, Result, RunFolder
from reports import wording

CASES_SHOWN, FEWEST_SHOWN = 20, 3  # for each cell
TEXT_BUDGET = 7_000_000  # bytes; past it, the longest messages are cut
LONGEST_MESSAGE, SHORTEST_CUT = 20_000, 80


class Regression(NamedTuple):
    loss: float
    probe: Json
    case: Case
    full: Case


def worst_cases(
    results: Iterable[Result], labels: list[str], about: dict[str, Metric]
) -> tuple[list[list[Regression]], list[int]]:
    """For each cell, the cases that lose most against `full`, and how many lose anything."""
    worst: dict[str, list[Regression]] = {label: [] for label in labels}
    losing = dict.fromkeys(labels, 0)
    for result in results:
        probes = {probe["id"]: probe for probe in result.conversation["probes"]}
        full = {case.probe: case for case in result.cases if case.cell == labels[FULL]}
        for case in (case for case in result.cases if case.cell in worst):
            worst[case.cell].append(
                Regression(loss(case, full[case.probe], about), probes[case.probe], case, full[case.probe])
            )
            losing[case.cell] += worst[case.cell][-1].loss > 0
        worst = {label: heapq.nlargest(CASES_SHOWN, found, key=lambda r: r.loss) for label, found in worst.items()}
    return list(worst.values()), list(losing.values())


@dataclass
class Viewer:
    data: Json
    typical: Json | None  # the record of the conversation of middle length

    @classmethod
    def read(cls, folder: Path, scores: Scores, include_text: bool) -> "Viewer":
        store, labels = RunFolder(folder), [cell.label for cell in scores.cells]
        worst, losing = worst_cases(store.results(), labels, scores.about)
        worst = [[r for place, r in enumerate(found) if r.loss or place < FEWEST_SHOWN] for found in worst]
        by_length = sorted(scores.conversations, key=lambda conversation: conversation["tokens"])
        middle = by_length[len(by_length) // 2]["id"] if by_length else None
        wanted = {regression.case.conversation for found in worst for regression in found}
        records = {
            record["id"]: record for record in store.conversations() if record["id"] in wanted or record["id"] == middle
        }
        shown = [record for record in records.values() if record["id"] in wanted]
        index_of, limit = {record["id"]: index for index, record in enumerate(shown)}, _cut_at(shown)
        data = {
            "labels": {name: scores.about[name].label for name in (*scores.quality, "valid")},
            "reasons": [[reason.action, reason.explanation] for reason in Reason],
            "hasText": include_text,
            "conversations": [_conversation(record, limit if include_text else None) for record in shown],
            "cells": [
                {
                    "label": label,
                    "losing": count,
                    "cases": [_case(r, index_of[r.case.conversation], include_text) for r in found],
                }
                for label, found, count in zip(labels, worst, losing, strict=True)
            ],
        }
        return cls(data, records.get(middle))


def _cut_at(records: list[Json]) -> int:
    texts = [text for record in records for _, _, text in record["messages"]]
    lengths, limit = np.array([len(text) for text in texts]), LONGEST_MESSAGE
    width = sum(len(text.encode(errors="replace")) for text in texts) / max(1, lengths.sum())
    while limit > SHORTEST_CUT and np.minimum(lengths, limit).sum() * width > TEXT_BUDGET:
        limit = limit * 3 // 4
    return limit


def _cut(text: str | None, limit: int = LONGEST_MESSAGE) -> str | None:
    return (
        f"{text[:limit]} … [{len(text) - limit:,} more characters in the run folder]"
        if text and len(text) > limit + 50
        else text
    )


def _conversation(record: Json, limit: int | None) -> Json:
    if limit is None:
        return {"id": record["id"], "messages": [[role] for role, _, _ in record["messages"]]}
    messages = [[role, name, _cut(text, limit)] for role, name, text in record["messages"]]
    return {"id": record["id"], "system": _cut(record["system"], limit), "messages": messages}


def _case(regression: Regression, conversation: int, include_text: bool) -> Json:
    _, probe, case, full = regression

    def arm(of: Case) -> Json:
        if include_text:
            return {
                "scores": of.scores,
                "unscored": of.unscored,
                "answer": _cut(of.answer, 2000),
                "reasons": of.reasons,
            }
        return {"scores": of.scores, "unscored": {name: wording.without_text(why) for name, why in of.unscored.items()}}

    notes = {"Invalid history": case.fault, "The pruner failed": case.error, "Fell back": case.fallback}
    text = {
        "question": _cut(probe["question"], 2000),
        "references": [_cut(r, 2000) for r in probe["references"]],
        "state": probe["state"][:30],
        "added": case.added,
    }
    return {
        "conversation": conversation,
        **{key: probe[key] for key in ("id", "kind", "position", "evidence")},
        "asked": probe["question"] is not None,
        "loss": regression.loss,
        "pruned": arm(case),
        "full": arm(full),
        "notes": [
            f"{name}: {note if include_text else wording.without_text(note)}" for name, note in notes.items() if note
        ],
        "decisions": case.decisions,
        "messageScores": case.message_scores,
        **(text if include_text else {}),
    }
