"""From the pruned histories of a conversation's probes to its cases: answers, then every metric that applies."""

import heapq
import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from prunebench.deciding.scores import FULL, loss
from prunebench.errors import Raised, Unscored
from prunebench.scoring.answerers import Asked
from prunebench.scoring.judges import Score
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.metrics.answers import Graded
from prunebench.scoring.rewrites import cuts_the_request
from prunebench.scoring.trial import ProbeContext, Trial
from prunebench.store import Case, Cell, Json, pack
from runners.engine.resources import Resources

CASES_IN_DETAIL = 20  # for each cell of a conversation; the report shows no more
ADDED_STORED, LOST_STORED, CHARACTERS_STORED = 20, 30, 2000


class _Waiting(NamedTuple):
    case: Case
    row: int
    trial: Trial


class _Ranked(NamedTuple):
    loss: float
    earliness: int
    case: Case
    message_scores: np.ndarray


class Scorer:
    def __init__(
        self, conversation: str, cells: Sequence[Cell], answered: Collection[str] | None, resources: Resources
    ) -> None:
        """`answered` has the labels of the cells that get answers. None is all."""
        self._conversation, self._cells, self._resources = conversation, cells, resources
        self._labels = [cell.label for cell in cells]
        self._answered = [answered is None or label in answered for label in self._labels]
        self._waiting: list[_Waiting] = []
        self._cases: dict[str, dict[int, Case]] = {}  # by probe and cell
        self._worst: list[list[_Ranked]] = [[] for _ in cells]
        self._arrivals = itertools.count()
        self.audits: list[Json] = []

    def add(self, context: ProbeContext, row: int, trial: Trial | Unscored) -> None:
        case = Case(self._conversation, context.probe.id, self._labels[row])
        self._cases.setdefault(case.probe, {})[row] = case
        if isinstance(trial, Unscored):
            case.error, case.raised = str(trial), isinstance(trial, Raised)
            case.unscored = {m.name: case.error for m in self._resources.metrics if self._applies(m, context, row)}
            return
        trial.cell = case.cell
        pruned, faults = trial.result, trial.faults[0]
        case.fault = str(faults[0]) if faults else None
        case.unchanged, case.rewritten = pruned.unchanged, bool(pruned.added)
        case.cut_request = cuts_the_request(pruned)
        case.fallback, case.decisions = pruned.fallback, pack(pruned.reasons)
        case.added = [message.content[:CHARACTERS_STORED] for message in pruned.new_messages[:ADDED_STORED]]
        case.lost = [(text[:CHARACTERS_STORED], index) for text, index in trial.lost[:LOST_STORED]]
        if pruned.times_summarised is not None:
            case.times_summarised = int(pruned.times_summarised[context.needed_messages].max(initial=0))
        if pruned.audit:
            names = {"conversation": case.conversation, "probe": case.probe, "cell": case.cell}
            self.audits.append(names | pruned.audit)
        self._waiting.append(_Waiting(case, row, trial))

    def score_waiting(self) -> None:
        """Answer and score all that was added since the last call, in batches."""
        waiting, self._waiting = self._waiting, []
        unanswered = self._answer([each for each in waiting if self._gets_an_answer(each.trial.context, each.row)])
        self._grade([each.trial for each in waiting if each.trial.answer is not None])
        for metric in self._resources.metrics:
            due = [each for each in waiting if self._applies(metric, each.trial.context, each.row)]
            self._score(metric, due, unanswered if metric.needs == "answer" else {})
        for each in waiting:
            self._rank(each)

    def cases(self, probes: list[str]) -> list[Case]:
        for ranked in itertools.chain(*self._worst):
            ranked.case.message_scores = pack(ranked.message_scores)
        return [case for probe in probes for case in self._cases[probe].values()]

    def _gets_an_answer(self, context: ProbeContext, row: int) -> bool:
        answerer = self._resources.answerer
        return bool(answerer and self._answered[row] and answerer.handles(context.probe, context.conversation))

    def _applies(self, metric: Metric, context: ProbeContext, row: int) -> bool:
        match metric.needs:
            case "history":
                return metric.applies(context)
            case "answer":
                return self._gets_an_answer(context, row) and metric.applies(context)
            case "endpoint":
                return bool(self._resources.answerer) and self._answered[row] and metric.applies(context)
        return False

    def _answer(self, due: list[_Waiting]) -> dict[Trial, Unscored]:
        """Returns the reason for each trial that got no answer."""
        if not due or not self._resources.answerer:
            return {}
        failed = {}
        for (case, _, trial), answer in zip(
            due, self._resources.answerer.answer([*map(self._asked, due)]), strict=True
        ):
            if isinstance(answer, Unscored):
                failed[trial] = answer
            else:
                case.answer = trial.answer = answer
        return failed

    def _grade(self, trials: list[Trial]) -> None:
        graded = [metric for metric in self._resources.metrics if isinstance(metric, Graded)]
        due = [trial for trial in trials if any(metric.applies(trial.context) for metric in graded)]
        if distinct := list({trial.answered: None for trial in due}):
            grade_of = dict(zip(distinct, self._resources.judge.grades(distinct), strict=True))
            for trial in due:
                trial.grade = grade_of[trial.answered]

    def _asked(self, waiting: _Waiting) -> Asked:
        cell, trial = self._cells[waiting.row], waiting.trial
        repeat = cell.params.get("repeat", 0) if cell.control else 0
        probe = trial.context.probe
        return Asked(trial.result, sample=repeat, lane=None if probe.question else trial.cell, evidence=probe.evidence)

    def _score(self, metric: Metric, due: list[_Waiting], unscorable: dict[Trial, Unscored]) -> None:
        trials = [each.trial for each in due if each.trial not in unscorable]
        found = metric.score_all(trials, self._resources.judge_if_needed) if trials else []
        marks: dict[Trial, Mark] = {**dict(zip(trials, found, strict=True)), **unscorable}
        for case, _, trial in due:
            _note(case, metric, marks[trial])

    def _rank(self, waiting: _Waiting) -> None:
        """A pruner's score for each message is stored only with its worst cases."""
        case, row, trial = waiting
        if (scores := trial.result.scores) is None:
            return
        lost = loss(case, self._cases[case.probe][FULL], self._resources.about)
        heapq.heappush(self._worst[row], _Ranked(lost, -next(self._arrivals), case, scores.astype("<f2")))
        if len(self._worst[row]) > CASES_IN_DETAIL:
            heapq.heappop(self._worst[row])


def _note(case: Case, metric: Metric, mark: Mark) -> None:
    if isinstance(mark, Unscored):
        case.unscored[metric.name] = str(mark)
    elif isinstance(mark, Score):
        case.scores[metric.name] = round(float(mark.value), 6)
        if mark.reason:
            case.reasons[metric.name] = mark.reason
    elif mark is not None:
        case.scores[metric.name] = float(mark)
