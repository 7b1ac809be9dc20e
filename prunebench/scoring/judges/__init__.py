"""Who scores the answers. Every judge reads the full history, whatever the answerer saw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prunebench.errors import Unscored
from prunebench.models.toolkit import Model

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


class Judge(ABC):
    """Each method is named for its metric."""

    identity: str
    deterministic = False
    models: Sequence[Model] = ()

    @abstractmethod
    def faithfulness(self, answers: Sequence[Answered]) -> Scores: ...

    @abstractmethod
    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores: ...

    @abstractmethod
    def correctness(self, answers: Sequence[Answered]) -> Scores: ...
