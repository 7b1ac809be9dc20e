"""From the pruned histories of a conversation's probes to its cases: answers, then every metric that applies."""

import heapq
import itertools
from collections.abc import Collection, Sequence

import numpy as np

from prunebench.deciding.scores import FULL, loss
from prunebench.errors import Raised, Unscored
from prunebench.scoring.answerers import Asked
from prunebench.scoring.judges import Score
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.trial import Posed, Trial
from prunebench.store import Case, Json, pack
from runners.engine.bench import Bench
from runners.engine.cells import Entrant

CASES_IN_DETAIL = 20  # for each cell of a conversation; the report shows no more


class Marker:
    def __init__(
        self, conversation: str, entrants: Sequence[Entrant], answered: Collection[str] | None, bench: Bench
    ) -> None:
        self._conversation, self._bench = conversation, bench
        self._cells = [entrant.cell for entrant in entrants]
        self._labels = [cell.label for cell in self._cells]
        self._answered = [bool(bench.answerer) and (answered is None or label in answered) for label in self._labels]
        self._waiting: list[tuple[Case, int, Trial]] = []
        self._cases: dict[str, dict[int, Case]] = {}  # by probe and cell
        self._worst: list[list[tuple[float, int, Case, np.ndarray]]] = [[] for _ in entrants]
        self._arrivals = itertools.count()
        self.audits: list[Json] = []

    def add(self, posed: Posed, row: int, trial: Trial | Unscored) -> None:
        case = Case(self._conversation, posed.probe.id, self._labels[row])
        self._cases.setdefault(case.probe, {})[row] = case
        if isinstance(trial, Unscored):
            case.error, case.raised = str(trial), isinstance(trial, Raised)
            case.unscored = {m.name: case.error for m in self._bench.metrics if self._applies(m, posed, row)}
            return
        trial.cell = case.cell
        pruned, made = trial.result, trial.faults[0]
        case.fault, case.unchanged = str(made[0]) if made else None, pruned.unchanged
        case.fallback, case.decisions = pruned.fallback, pack(pruned.reasons)
        case.added = [message.content[:2000] for message in pruned.new_messages[:20]]
        case.lost = trial.lost[:30]
        if pruned.audit:
            self.audits.append(
                {"conversation": case.conversation, "probe": case.probe, "cell": case.cell, **pruned.audit}
            )
        self._waiting.append((case, row, trial))

    def mark(self) -> None:
        """Answer and score all that was added since the last call, in batches."""
        waiting, self._waiting = self._waiting, []
        failed = self._answer([(case, row, trial) for case, row, trial in waiting if self._answers(trial.posed, row)])
        for metric in self._bench.metrics:
            due = [(case, trial) for case, row, trial in waiting if self._applies(metric, trial.posed, row)]
            if metric.needs == "answer":
                for case, trial in due:
                    _note(case, metric, failed.get(trial))
                due = [(case, trial) for case, trial in due if trial not in failed]
            marks = metric.score_all([trial for _, trial in due], self._bench.judge_if_needed) if due else []
            for (case, _), mark in zip(due, marks, strict=True):
                _note(case, metric, mark)
        for case, row, trial in waiting:
            self._remember_scores(case, row, trial)

    def cases(self, probes: list[str]) -> list[Case]:
        for _, _, case, scores in (entry for worst in self._worst for entry in worst):
            case.message_scores = pack(scores)
        return [case for probe in probes for case in self._cases[probe].values()]

    def _answers(self, posed: Posed, row: int) -> bool:
        return self._answered[row] and bool(self._bench.answerer and self._bench.answerer.handles(posed.probe))

    def _applies(self, metric: Metric, posed: Posed, row: int) -> bool:
        if metric.needs == "answer":
            return self._answers(posed, row) and metric.applies(posed)
        return (metric.needs == "history" or (metric.needs == "endpoint" and self._answered[row])) and metric.applies(
            posed
        )

    def _answer(self, due: list[tuple[Case, int, Trial]]) -> dict[Trial, Unscored]:
        """Returns the reason for each trial that got no answer."""
        if not due or not self._bench.answerer:
            return {}
        repeats = [cell.params.get("repeat", 0) if cell.control else 0 for cell in self._cells]
        answers = self._bench.answerer.answer(
            [
                Asked(trial.result, repeats[row], None if trial.posed.probe.question else trial.cell)
                for _, row, trial in due
            ]
        )
        failed = {}
        for (case, _, trial), answer in zip(due, answers, strict=True):
            if isinstance(answer, Unscored):
                failed[trial] = answer
            else:
                case.answer = trial.answer = answer
        return failed

    def _remember_scores(self, case: Case, row: int, trial: Trial) -> None:
        if (scores := trial.result.scores) is not None:
            lost = loss(case, self._cases[case.probe][FULL], self._bench.about)
            heapq.heappush(self._worst[row], (lost, -next(self._arrivals), case, scores.astype("<f2")))
            if len(self._worst[row]) > CASES_IN_DETAIL:
                heapq.heappop(self._worst[row])


def _note(case: Case, metric: Metric, mark: Mark) -> None:
    if isinstance(mark, Unscored):
        case.unscored[metric.name] = str(mark)
    elif isinstance(mark, Score):
        case.scores[metric.name] = round(float(mark.value), 6)
        case.reasons |= {metric.name: mark.reason} if mark.reason else {}
    elif mark is not None:
        case.scores[metric.name] = float(mark)
