"""Scores of an answer, with the guard against the trap that saying nothing is perfectly faithful."""

import json
import re
from collections.abc import Sequence

from prunebench.errors import Unscored
from prunebench.history.conversations import Instruction
from prunebench.history.text import mentions
from prunebench.scoring.judges import Answered, Grade, Judge, Score
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.trial import ProbeContext, Trial

JUDGED = ("faithfulness", "answer_relevancy", "correctness")


class OfAnswer(Metric):
    needs, gates = "answer", True

    def applies(self, context: ProbeContext) -> bool:
        """A tool call is right or wrong, but it makes no claims."""
        return not context.probe.instruction and context.probe.kind != "tool_step"


class Graded(OfAnswer):
    """It starts from the judge's grade, which says whether the answer declines."""

    version = 2

    def score(self, trial: Trial) -> Mark:
        return self.of_grade(trial, trial.grade) if isinstance(trial.grade, Grade) else trial.grade

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        """None where the stance does not settle the score."""
        probe = trial.context.probe
        if grade.stance != "decline" or probe.kind == "tool_step":
            return None if probe.answerable else Score(0.0, "answers a question that the history does not answer")
        if grade.correct or not probe.answerable:
            return Score(1.0, "rightly gives no answer")
        return Score(0.0, "gives no answer, though there is one")


class Judged(Graded):
    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        plain = [(self.score(trial), trial.answered) for trial in trials]
        distinct: list[Answered] = list({answered: None for mark, answered in plain if mark is None})
        judged = dict(zip(distinct, getattr(judge, self.name)(distinct), strict=True))
        return [mark or judged[answered] for mark, answered in plain]


class Faithfulness(Judged):
    name, label, place = "faithfulness", "Faithfulness", 1
    meaning = "how much of the answer is true by the full history"


class AnswerRelevancy(Judged):
    name, label, place = "answer_relevancy", "Answer relevancy", 2
    meaning = "how well the answer addresses the question"


class Correctness(Graded):
    name, label, place = "correctness", "Correctness", 3
    meaning = "whether the answer agrees with the reference, or declines where the history has no answer"

    def applies(self, context: ProbeContext) -> bool:
        return not context.probe.instruction and (bool(context.probe.references) or not context.probe.answerable)

    def of_grade(self, trial: Trial, grade: Grade) -> Mark:
        if settled := super().of_grade(trial, grade):
            return settled
        return Unscored(grade.reason) if grade.correct is None else Score(float(grade.correct), grade.reason)


class AbstentionRate(Graded):
    name, label, pattern, place, gates = "abstention_rate", "Abstention rate", "{:.0%}", 62, False
    meaning = "the share of answers that decline"

    def of_grade(self, trial: Trial, grade: Grade) -> float:
        return float(grade.stance == "decline")


class InstructionFollowed(OfAnswer):
    name, label, place = "instruction_followed", "Instruction followed", 20
    meaning = "whether the answer obeys a rule that a program can check"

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
