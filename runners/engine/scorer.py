"""From the pruned histories of a conversation's probes to its cases: answers, then every metric that applies."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from prunebench.deciding.scores import FULL
from prunebench.errors import Raised, Unscored
from prunebench.history.pruned import Pruned
from prunebench.models.cache import key_of
from prunebench.scoring.answerers import Answerer, Asked
from prunebench.scoring.judges import Grade, Outcome, Score, judged_once
from prunebench.scoring.metrics import Mark, Metric, bundled
from prunebench.scoring.reader.grading import grade_phrase
from prunebench.scoring.retelling import NEEDS_A_MODEL, summarises
from prunebench.scoring.rewrites import cuts_the_request
from prunebench.scoring.trial import ProbeContext, Trial
from prunebench.store import Case, Json, pack
from runners.engine.cells import RunnableCell
from runners.engine.losses import losses_of
from runners.engine.resources import Resources

ADDED_STORED, CHARACTERS_STORED = 20, 2000


class _Waiting(NamedTuple):
    case: Case
    row: int
    trial: Trial


class Scorer:
    def __init__(
        self, conversation: str, cells: Sequence[RunnableCell], answered: Collection[str] | None, resources: Resources
    ) -> None:
        """`answered` has the labels of the cells that get answers. None is all."""
        self._conversation, self._cells, self._resources = conversation, cells, resources
        self._labels = [each.cell.label for each in cells]
        self._answered = [answered is None or label in answered for label in self._labels]
        self._waiting: list[_Waiting] = []
        self._cases: dict[str, dict[int, Case]] = {}  # by probe and cell
        self.audits: list[Json] = []

    def add(self, context: ProbeContext, row: int, trial: Trial | Unscored) -> None:
        case = Case(self._conversation, context.probe.id, self._labels[row])
        self._cases.setdefault(case.probe, {})[row] = case
        if isinstance(trial, Unscored):
            case.error, case.raised = str(trial), isinstance(trial, Raised)
            return
        trial.cell = case.cell
        pruned, faults = trial.result, trial.faults[0]
        context.is_pruned |= self._answered[row] and not pruned.unchanged
        case.fault = str(faults[0]) if faults else None
        case.unchanged, case.rewritten = pruned.unchanged, bool(pruned.added)
        case.summarised = bool(pruned.added) and summarises(pruned, trial.own_texts)
        case.sent, case.cut_request = _digest(pruned), cuts_the_request(pruned)
        case.fallback, case.decisions = pruned.fallback, pack(pruned.reasons)
        case.added = [message.content[:CHARACTERS_STORED] for message in pruned.new_messages[:ADDED_STORED]]
        if pruned.times_summarised is not None:
            case.times_summarised = int(pruned.times_summarised[context.needed_messages].max(initial=0))
        if pruned.audit:
            names = {"conversation": case.conversation, "probe": case.probe, "cell": case.cell}
            self.audits.append(names | pruned.audit)
        self._waiting.append(_Waiting(case, row, trial))

    def score_waiting(self) -> None:
        """Answer and score all that was added since the last call, in batches."""
        waiting, self._waiting = self._waiting, []
        asked = self._ask(waiting)
        for metric in self._resources.metrics:
            self._score(metric, [each for each in waiting if self._applies(metric, each, asked)], asked)
        for case, row, trial in waiting:
            case.needs_a_model = NEEDS_A_MODEL in case.unscored.values()
            case.losses = losses_of(trial, self._cells[row].strategy)

    def cases(self, probes: list[str]) -> list[Case]:
        """Where a pruner failed, all that the full history was scored on is unscored."""
        for by_row in self._cases.values():
            on_full = [*by_row[FULL].scores, *by_row[FULL].unscored]
            for row, case in by_row.items():
                if case.error:
                    names = [name for name in on_full if self._answered[row] or self._needs_no_model(name)]
                    case.unscored = dict.fromkeys(names, case.error)
        return [case for probe in probes for case in self._cases[probe].values()]

    def _needs_no_model(self, metric: str) -> bool:
        return self._resources.about[metric].needs == "history"

    def _applies(self, metric: Metric, waiting: _Waiting, asked: Collection[Trial]) -> bool:
        is_in_reach = {
            "history": True,
            "answer": waiting.trial in asked,
            "endpoint": self._answered[waiting.row],
            "bill": False,
        }
        return is_in_reach[metric.needs] and metric.applies(waiting.trial.context)

    def _ask(self, waiting: list[_Waiting]) -> dict[Trial, Unscored | None]:
        """The trials that were due an answer, each with the reason if it got none."""
        answerer = self._resources.answerer
        if not answerer:
            return {}
        due = [each for each in waiting if self._answered[each.row] and self._is_worth_asking(answerer, each.trial)]
        if not answerer.stands_in:
            return self._answer(answerer, due)
        # The local reader's mistakes say nothing of a model, so it takes only what it gets right with no pruning.
        on_full = [each for each in due if each.row == FULL]
        self._answer(answerer, on_full)
        known = {trial.context for case, _, trial in on_full if case.outcome == Outcome.RIGHT}
        for case, _, trial in on_full:
            case.answer = trial.answer = case.outcome = None
        due = [each for each in due if each.trial.context in known]
        unreadable = {each.trial: Unscored(NEEDS_A_MODEL) for each in due if each.trial.needs_a_model}
        return self._answer(answerer, [each for each in due if each.trial not in unreadable]) | unreadable

    def _is_worth_asking(self, answerer: Answerer, trial: Trial) -> bool:
        """Some metric must read the answer, as any of the user's own may."""
        context = trial.context
        readers = (m for m in self._resources.metrics if m.needs == "answer" or m.name not in bundled())
        return answerer.handles(context.probe, context.conversation) and any(m.applies(context) for m in readers)

    def _answer(self, answerer: Answerer, due: list[_Waiting]) -> dict[Trial, Unscored | None]:
        failures: dict[Trial, Unscored | None] = {}
        answers = answerer.answer([*map(self._asked, due)]) if due else []
        for (case, _, trial), answer in zip(due, answers, strict=True):
            if isinstance(answer, Unscored):
                failures[trial] = answer
            else:
                failures[trial], case.answer, trial.answer = None, answer, answer
        self._grade([each for each in due if each.trial.answer is not None and each.trial.context.is_graded])
        return failures

    def _asked(self, waiting: _Waiting) -> Asked:
        cell, trial = self._cells[waiting.row].cell, waiting.trial
        repeat = cell.params.get("repeat", 0) if cell.control else 0
        probe = trial.context.probe
        lane = trial.cell if probe.kind == "tool_step" else None
        return Asked(trial.result, sample=repeat, lane=lane, facts=probe.facts)

    def _grade(self, due: list[_Waiting]) -> None:
        judge = self._resources.judge
        by_the_judge = judged_once(judge.grades, (each.trial.answered for each in due)) if judge else {}
        for case, _, trial in due:
            if judge:
                trial.grade = by_the_judge[trial.answered]
            else:
                trial.grade = grade_phrase(trial.answered, has_evidence_left=any(map(any, trial.facts_left)))
            if isinstance(trial.grade, Grade) and trial.context.probe.has_a_known_answer:
                case.outcome = trial.grade.outcome.value

    def _score(self, metric: Metric, due: list[_Waiting], failures: dict[Trial, Unscored | None]) -> None:
        marks: dict[Trial, Mark] = {}
        if metric.needs == "answer":
            marks = {trial: failure for trial, failure in failures.items() if failure}
        if trials := [each.trial for each in due if each.trial not in marks]:
            marks.update(zip(trials, metric.score_all(trials, self._resources.judge), strict=True))
        for case, _, trial in due:
            mark = marks[trial]
            _note(case, metric, mark)
            if isinstance(mark, Score) and mark.quote:
                trial.forgotten = mark.quote


def _digest(pruned: Pruned) -> str:
    """Of what was sent, given the history."""
    return key_of(pruned.order.tolist(), [message.content for message in pruned.added]).hex()[:8]


def _note(case: Case, metric: Metric, mark: Mark) -> None:
    if isinstance(mark, Unscored):
        case.unscored[metric.name] = str(mark)
    elif isinstance(mark, Score):
        case.scores[metric.name] = round(float(mark.value), 6)
        if mark.reason:
            case.reasons[metric.name] = mark.reason
    elif mark is not None:
        case.scores[metric.name] = float(mark)
