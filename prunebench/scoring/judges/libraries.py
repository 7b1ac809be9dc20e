"""What the DeepEval and Ragas judges share: a silent import, and checks on what their model replies."""

import io
import os
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version
from types import ModuleType
from typing import Any, TypeVar

from pydantic import BaseModel

from prunebench.errors import Unscored, require
from prunebench.models.endpoint import BadReply, Endpoint
from prunebench.parallel import attempt_each
from prunebench.scoring.judges import Answered, Exam, Grades, Judge, Score, Scores, prompts

NO_TELEMETRY = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_FILE_SYSTEM": "READ_ONLY",
    "CONFIDENT_METRIC_LOGGING_ENABLED": "0",
    "DEEPEVAL_EVAL_MODE": "llm",
    "DEEPEVAL_MODE": "stable",
    "CONFIDENT_TRACING_ENABLED": "NO",
    "RAGAS_DO_NOT_TRACK": "true",
}
NO_CLAIMS_OF_IGNORANCE = (
    "What the speaker says of their own knowledge, such as that they cannot confirm or recall something, is no claim "
    "or statement. Leave it out.\n\n"
)
SHORT_ANSWER_WORDS = 6
Judgement = TypeVar("Judgement")


class NoClaim(Unscored):
    """The library would divide by the number of claims."""


def import_library(module: str) -> ModuleType:
    os.environ.update(NO_TELEMETRY)
    with redirect_stdout(io.StringIO()):  # DeepEval announces that it will write no files
        return require(module, "bench" if module.startswith("deepeval") else "judges")


class CountedCalls:
    """One metric's calls for one case. Both libraries take one verdict for two claims, so the counts are checked."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.replies: list[Any] = []

    def __call__(self, prompt: str, schema: type[BaseModel]) -> BaseModel:
        if schema.__name__ in ("Claims", "StatementGeneratorOutput"):
            prompt = NO_CLAIMS_OF_IGNORANCE + prompt
        self.replies.append(self._endpoint.structured(prompt, schema, check=self._check))
        if (listed := _listed(self.replies[-1])) == []:
            raise NoClaim("the judge found no claim in the answer")
        return self.replies[-1] if listed is None else self.replies[-1].model_copy(deep=True)

    def _check(self, reply: BaseModel) -> None:
        if type(reply).__name__ in ("Verdicts", "NLIStatementOutput"):
            verdicts, claims = len(_listed(reply) or []), len(_listed(self.replies[-1]) or [])
            if verdicts != claims:
                raise BadReply(f"the judge gave {verdicts} verdicts for {claims} claims")
        if getattr(reply, "question", None) == "":
            raise BadReply("the judge wrote an empty question")


def _listed(reply: BaseModel) -> list[object] | None:
    return next((value for _, value in reply if isinstance(value, list)), None)


class LibraryJudge(Judge):
    library: str

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        import_library(self.library)
        self.identity = f"{self.library} {version(self.library)} with {endpoint.name}"

    @abstractmethod
    def _faithfulness(self, answered: Answered) -> Score: ...

    @abstractmethod
    def _relevancy(self, answered: Answered) -> Score: ...

    def faithfulness(self, answers: Sequence[Answered]) -> Scores:
        scores = self._each_on_its_history(self._faithfulness, answers)
        return [Score(1.0, "It claims nothing.") if isinstance(each, NoClaim) else each for each in scores]

    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores:
        return self._each(self._relevancy, answers)

    def grades(self, answers: Sequence[Answered]) -> Grades:
        return self._each(partial(prompts.grade, self._endpoint), answers)

    def nothing_forgotten(self, answers: Sequence[Answered]) -> Scores:
        return self._each_on_its_history(partial(prompts.nothing_forgotten, self._endpoint), answers)

    def _each_on_its_history(self, judge: Callable[[Answered], Score], answers: Sequence[Answered]) -> Scores:
        """The first answer on each history goes ahead, so that the others find that history in the provider's cache."""
        ahead = list({_opening(answered.exam): answered for answered in reversed(answers)}.values())
        scores = dict(zip(ahead, self._each(judge, ahead), strict=True))
        rest = [answered for answered in answers if answered not in scores]
        scores.update(zip(rest, self._each(judge, rest), strict=True))
        return [scores[answered] for answered in answers]

    def _each(self, judge: Callable[[Answered], Judgement], answers: Sequence[Answered]) -> list[Judgement | Unscored]:
        def checked(answered: Answered) -> Judgement:
            if not answered.exam.question.strip() or not answered.answer.strip():
                raise Unscored("the question or the answer has no text for the judge to read")
            return judge(answered)

        return attempt_each(checked, answers, self._endpoint.threads)


def with_its_question(answered: Answered) -> str:
    """ "Lisbon" alone claims nothing."""
    if len(answered.answer.split()) > SHORT_ANSWER_WORDS:
        return answered.answer
    return f'The answer to "{answered.exam.question}" is: {answered.answer}'


def _opening(exam: Exam) -> tuple[str, ...]:
    return tuple(exam.context[:3])
