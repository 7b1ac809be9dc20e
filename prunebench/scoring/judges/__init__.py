"""The language model that grades a model's prose. It reads the full history, whatever the answerer saw."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

from prunebench.errors import Unscored

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Exam:
    """What an answer is judged against."""

    question: str
    context: Sequence[str]
    references: tuple[str, ...] = ()
    kind: str = ""
    evidence: tuple[str, ...] = ()  # the messages that hold the answer
    answerable: bool = True


class Answered(NamedTuple):
    exam: Exam
    answer: str


class Score(NamedTuple):
    value: float
    reason: str = ""
    quote: str = ""  # the words of the history that a reply forgot


class Outcome(StrEnum):
    RIGHT = "right"
    PARTLY_RIGHT = "partly right"
    NO_ANSWER = "no answer"
    FALSE = "false"


class Grade(NamedTuple):
    outcome: Outcome
    reason: str
    declines: bool = False  # it claims nothing, which is right where the history has no answer

    @property
    def correctness(self) -> float:
        return {Outcome.RIGHT: 1.0, Outcome.PARTLY_RIGHT: 0.5}.get(self.outcome, 0.0)


def declined(exam: Exam, reason: str) -> Grade:
    return Grade(Outcome.NO_ANSWER if exam.answerable else Outcome.RIGHT, reason, declines=True)


Scores = Sequence[Score | Unscored]
Grades = Sequence[Grade | Unscored]


def judged_once(ask: Callable[[Sequence[Answered]], Sequence[T]], answers: Iterable[Answered]) -> dict[Answered, T]:
    """Many cells give the same answer, and the judge is asked about it once."""
    distinct = list(dict.fromkeys(answers))
    return dict(zip(distinct, ask(distinct), strict=True))


class Judge(ABC):
    """Each method that returns scores is named for its metric."""

    identity: str

    @abstractmethod
    def grades(self, answers: Sequence[Answered]) -> Grades: ...

    @abstractmethod
    def faithfulness(self, answers: Sequence[Answered]) -> Scores: ...

    @abstractmethod
    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores: ...

    @abstractmethod
    def nothing_forgotten(self, answers: Sequence[Answered]) -> Scores: ...

    def correctness(self, answers: Sequence[Answered]) -> Scores:
        grades = self.grades(answers)
        return [each if isinstance(each, Unscored) else Score(each.correctness, each.reason) for each in grades]
