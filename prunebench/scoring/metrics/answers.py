"""Scores of an answer, with the guard against the trap that saying nothing is perfectly faithful."""

import json
import re
from collections.abc import Sequence

from prunebench.history.conversations import Instruction
from prunebench.history.text import mentions
from prunebench.scoring.abstention import abstains
from prunebench.scoring.judges import Answered, Judge, Score
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.trial import ProbeContext, Trial

JUDGED = ("faithfulness", "answer_relevancy", "correctness")


class OfAnswer(Metric):
    needs, gates = "answer", True

    def applies(self, context: ProbeContext) -> bool:
        """A tool call is right or wrong, but it makes no claims."""
        return not context.probe.instruction and context.probe.kind != "tool_step"


class Judged(OfAnswer):
    def score(self, trial: Trial) -> Score | None:
        """What needs no judge."""
        probe = trial.context.probe
        if probe.kind == "tool_step" or not abstains(trial.answer or ""):
            return None
        right = not probe.answerable or any(map(abstains, probe.references))
        return Score(1.0, "rightly gives no answer") if right else Score(0.0, "gives no answer, though there is one")

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        plain = [(self.score(trial), Answered(trial.context.exam, trial.answer or "")) for trial in trials]
        distinct = list({answered: None for mark, answered in plain if mark is None})
        judged = dict(zip(distinct, getattr(judge, self.name)(distinct), strict=True))
        return [mark or judged[answered] for mark, answered in plain]


class Faithfulness(Judged):
    name, label, place = "faithfulness", "Faithfulness", 1
    meaning = "how much of the answer the full history supports"


class AnswerRelevancy(Judged):
    name, label, place = "answer_relevancy", "Answer relevancy", 2
    meaning = "how well the answer addresses the question"


class Correctness(Judged):
    name, label, place = "correctness", "Correctness", 3
    meaning = "agreement with the reference; on an unanswerable probe, whether it abstained"

    def applies(self, context: ProbeContext) -> bool:
        return not context.probe.instruction and (bool(context.probe.references) or not context.probe.answerable)

    def score(self, trial: Trial) -> Score | None:
        invented = Score(0.0, "answers a question that the history does not answer")
        return super().score(trial) or (None if trial.context.probe.answerable else invented)


class AbstentionRate(OfAnswer):
    name, label, pattern, place, gates = "abstention_rate", "Abstention rate", "{:.0%}", 62, False

    def score(self, trial: Trial) -> float:
        return float(abstains(trial.answer or ""))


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
