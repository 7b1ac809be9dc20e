"""The cases in which a gated cell does worse than its reference, with the messages that each lost."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from prunebench.deciding.baseline import Baseline
from prunebench.deciding.scores import Scores, losses
from prunebench.store import Json, Result, RunFolder
from prunebench.store.privacy import shareable
from reports.cases import lost_messages

CASES_SHOWN, MESSAGES_SHOWN, CHARACTERS_SHOWN = 5, 3, 120


class WorseCases(NamedTuple):
    total: int
    worst: list[Json]


def worse_cases(folder: Path, scores: Scores, row: int, baseline: Baseline | None) -> WorseCases:
    """With no baseline, the reference is the full history."""
    found: list[Json] = []
    for result in RunFolder(folder).results():
        if any(_worse(result, scores, row, baseline)):  # masking a long conversation takes a while
            found += _worse(shareable(result, scores.manifest.include_text), scores, row, baseline)
    found.sort(key=lambda case: (not case["fault"], -sum(abs(now - old) for old, now in case["lost"].values())))
    return WorseCases(len(found), found[:CASES_SHOWN])


def _worse(result: Result, scores: Scores, row: int, baseline: Baseline | None) -> Iterator[Json]:
    left_out = baseline.changed_metrics(scores, row) if baseline else []
    probes = {probe.id: probe for probe in result.stretch.probes}
    full = {case.probe: case.scores for case in result.cases if case.cell == "full"}
    for case in (case for case in result.cases if case.cell == scores.cells[row].label):
        name, probe = f"{case.conversation}/{case.probe}", probes[case.probe]
        before = baseline.of_probe(name) if baseline else full[case.probe]
        worse = [metric for metric in losses(case.scores, before, scores.about) if metric not in left_out]
        if not worse and not case.fault:
            continue
        gone = [
            {"message": index + 1, "text": result.stretch.messages[index].text[:CHARACTERS_SHOWN]}
            for index in lost_messages(case, probe)[:MESSAGES_SHOWN]
        ]
        lost = {metric: (before[metric], case.scores[metric]) for metric in worse}
        said = {"question": probe.question, "answer": case.answer} if scores.manifest.include_text else {}
        yield {"case": name, "fault": case.fault, "lost": lost, "lost_messages": gone, **said}
