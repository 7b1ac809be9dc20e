"""Scores of an answer. A decline says nothing false, so it is faithful, and it loses relevancy and correctness."""

import json
import re
from collections.abc import Sequence

from prunebench.history.conversations import Instruction
from prunebench.history.text import mentions
from prunebench.scoring.items import share_held
from prunebench.scoring.judges import Grade, Judge, Outcome, Score, judged_once
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.trial import ProbeContext, Trial

JUDGED = ("faithfulness", "answer_relevancy", "correctness")


class OfAnswer(Metric):
    needs, gates = "answer", True


class Graded(OfAnswer):
    """It starts from the answer's grade."""

    version = 3

    def applies(self, context: ProbeContext) -> bool:
        return context.is_graded

    def score(self, trial: Trial) -> Mark:
        return self.of_grade(trial, trial.grade) if isinstance(trial.grade, Grade) else trial.grade

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        raise NotImplementedError


class Judged(Graded):
    """The judge's library scores what the grade leaves open."""

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        marks = [self.score(trial) for trial in trials]
        open_answers = [trial.answered for trial, mark in zip(trials, marks, strict=True) if mark is None]
        judged = judged_once(getattr(judge, self.name), open_answers) if judge else {}
        return [judged[trial.answered] if mark is None else mark for trial, mark in zip(trials, marks, strict=True)]


class Faithfulness(Judged):
    name, label, place = "faithfulness", "Faithfulness", 1
    meaning = "how much of what the answer claims is true by the full history; to claim nothing scores 1"
    kept, gist = "the answers that say nothing false", "says nothing false"

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        if grade.declines:
            return Score(1.0, "It claims nothing.")
        if _is_invented(trial, grade) or not trial.context.judge:
            return float(grade.outcome is not Outcome.FALSE)
        return None


class AnswerRelevancy(Judged):
    name, label, place = "answer_relevancy", "Answer relevancy", 2
    meaning = "how well the answer addresses the question; a decline scores 0 where the history has the answer"
    plain_label, kept, gist = "Relevancy", "the answers", "gives an answer"

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        if grade.declines or not trial.context.probe.answerable:
            return grade.correctness
        return None if trial.context.judge else 1.0


def _is_invented(trial: Trial, grade: Grade) -> bool:
    return grade.outcome is Outcome.FALSE and not trial.context.probe.answerable


class OfOutcome(Graded):
    def applies(self, context: ProbeContext) -> bool:
        return context.is_graded and context.probe.has_a_known_answer


class Correctness(OfOutcome):
    name, label, place = "correctness", "Correctness", 3
    meaning = "1 for a right answer, and 0.5 for one that is partly right"
    kept, gist = "the right answers", "gives the right answer"

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        return Score(grade.correctness, grade.reason)


class FalseAnswerRate(OfOutcome):
    name, label, pattern, place, gates = "false_answer_rate", "False answers", "{:.0%}", 61, False
    meaning = "the share of answers that give a false or outdated value"
    higher_is_better = False

    def of_grade(self, trial: Trial, grade: Grade) -> float:
        return float(grade.outcome is Outcome.FALSE)


class AbstentionRate(Graded):
    name, label, pattern, place, gates = "abstention_rate", "Abstention rate", "{:.0%}", 62, False
    meaning = "the share of answers that decline"

    def of_grade(self, trial: Trial, grade: Grade) -> float:
        return float(grade.declines)


class ContainsAnswer(OfAnswer):
    name, label, place = "contains_answer", "Contains the answer", 7
    meaning = "the share of the expected answer's items that stand in the reply; it is for runs with no judge"
    kept, gist = "the expected answers", "has the expected words"

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.is_a_question and context.probe.references and not context.is_graded)

    def score(self, trial: Trial) -> float:
        return share_held(trial.context.probe.references, trial.question, trial.answer or "")


class NothingForgotten(OfAnswer):
    name, label, place = "nothing_forgotten", "Nothing forgotten", 4
    meaning = "on a recorded turn, whether the model's reply respects all that was said earlier"
    kept, gist = "the replies that forget nothing", "respects what was said"

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.judge and context.is_replied_to and context.is_pruned)

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        assert judge
        judged = judged_once(judge.nothing_forgotten, (trial.answered for trial in trials))
        return [judged[trial.answered] for trial in trials]


class InstructionFollowed(OfAnswer):
    name, label, place = "instruction_followed", "Instruction followed", 20
    meaning = "whether the answer obeys a rule that a program can check"
    kept, gist = "the answers that obey a rule", "obeys the rule"

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.instruction)

    def score(self, trial: Trial) -> Score:
        broken = breach(trial.context.probe.instruction or Instruction(), trial.answer or "")
        return Score(float(not broken), broken or "")


def breach(instruction: Instruction, answer: str) -> str | None:
    if instruction.valid_json:
        try:
            if not isinstance(json.loads(re.sub(r"^\s*```(?:json)?|```\s*$", "", answer)), dict | list):
                return "is not a JSON object or list"
        except (ValueError, RecursionError):
            return "is not valid JSON"
    if instruction.max_words is not None and len(answer.split()) > instruction.max_words:
        return f"has {len(answer.split())} words, over the limit of {instruction.max_words}"
    return next((f'mentions "{item}"' for item in instruction.forbidden if mentions(answer.casefold(), item)), None)
