"""Who scores the answers. Every judge reads the full history, whatever the answerer saw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from prunebench.errors import Unscored

# By LongMemEval's question types, as its own src/evaluation/evaluate_qa.py grades them.
_WHOLE = "An answer that gives only a part of the reference is wrong. One that gives every step towards it is right."
RUBRICS = {
    **dict.fromkeys(("single-session-user", "single-session-assistant", "multi-session"), _WHOLE),
    "temporal-reasoning": f"{_WHOLE} A count of days, weeks or months that is off by one is right.",
    "knowledge-update": "An answer may give an earlier value too, if it gives the reference as the current one.",
    "single-session-preference": (
        "The reference is a rubric, not an answer. An answer is right if it recalls and uses what the user said of "
        "themselves, even if it does not meet every point."
    ),
}


@dataclass(frozen=True, eq=False)
class Exam:
    """What an answer is judged against."""

    question: str
    context: Sequence[str]
    references: tuple[str, ...] = ()
    kind: str = ""
    evidence: tuple[str, ...] = ()  # the messages that hold the answer

    @property
    def rubric(self) -> str:
        return RUBRICS.get(self.kind, "")


class Answered(NamedTuple):
    exam: Exam
    answer: str


class Score(NamedTuple):
    value: float
    reason: str = ""


Scores = Sequence[Score | Unscored]


Stance = Literal["commit", "hedge", "decline"]  # a hedge voices a doubt, and still gives an answer


class Grade(NamedTuple):
    stance: Stance
    correct: bool | None  # None where there is no reference
    reason: str = ""


Grades = Sequence[Grade | Unscored]


class Judge(ABC):
    """Each method that returns scores is named for its metric."""

    identity: str
    deterministic = False

    @abstractmethod
    def grades(self, answers: Sequence[Answered]) -> Grades:
        """Whether each answer gives an answer at all, and whether it agrees with the reference."""

    @abstractmethod
    def faithfulness(self, answers: Sequence[Answered]) -> Scores: ...

    @abstractmethod
    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores: ...

    def correctness(self, answers: Sequence[Answered]) -> Scores:
        grades = self.grades(answers)
        return [
            each if isinstance(each, Unscored) else Score(float(bool(each.correct)), each.reason) for each in grades
        ]
