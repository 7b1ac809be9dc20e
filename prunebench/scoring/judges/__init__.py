"""Who scores the answers. Every judge reads the full history, whatever the answerer saw."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prunebench.errors import Unscored
from prunebench.models.toolkit import Model


@dataclass(frozen=True, eq=False)
class Exam:
    """What an answer is judged against."""

    question: str
    context: Sequence[str]
    references: tuple[str, ...] = ()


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
