"""Ragas's own metrics, driven through our client and cache."""

import asyncio
import math
from typing import Any

from prunebench.errors import Unscored
from prunebench.models.embedder import Embedder
from prunebench.models.endpoint import Endpoint
from prunebench.scoring.judges import Answered, Score
from prunebench.scoring.judges.libraries import CountedCalls, LibraryJudge, import_library


class RagasJudge(LibraryJudge):
    library = "ragas"

    def __init__(self, endpoint: Endpoint, embedder: Embedder) -> None:
        super().__init__(endpoint)
        self.identity += f" and {embedder.name}"
        self._metrics = import_library("ragas.metrics.collections")

        class Model(import_library("ragas.llms.base").InstructorBaseRagasLLM):  # type: ignore[misc]
            def __init__(self) -> None:
                self.calls = CountedCalls(endpoint)

            def generate(self, prompt: str, response_model: Any) -> Any:
                return self.calls(prompt, response_model)

            async def agenerate(self, prompt: str, response_model: Any) -> Any:
                return self.generate(prompt, response_model)

        class Embeddings(import_library("ragas.embeddings.base").BaseRagasEmbedding):  # type: ignore[misc]
            def embed_text(self, text: str, **kwargs: Any) -> Any:
                return embedder.vector(text).tolist()

            async def aembed_text(self, text: str, **kwargs: Any) -> Any:
                return self.embed_text(text)

        self._model, self._embeddings = Model, Embeddings()

    def _faithfulness(self, answered: Answered) -> Score:
        model, exam = self._model(), answered.exam
        metric = self._metrics.Faithfulness(llm=model)
        value = _value(metric.ascore(exam.question, answered.answer, list(exam.context) or ["(no history)"]))
        statements = model.calls.replies[-1].statements
        objections = [f'"{s.statement}": {s.reason}' for s in statements if not s.verdict]
        return Score(value, " ".join(objections) or f"all {len(statements)} claims pass")

    def _relevancy(self, answered: Answered) -> Score:
        model = self._model()
        # By default it sends one prompt three times, which at temperature 0 gives one reply three times.
        metric = self._metrics.AnswerRelevancy(llm=model, embeddings=self._embeddings, strictness=1)
        value = _value(metric.ascore(answered.exam.question, answered.answer))
        # It is a cosine, and the gate's worst case for a score is 0.
        return Score(min(1.0, max(0.0, value)), f'reads as an answer to "{model.calls.replies[0].question}"')


def _value(scoring: Any) -> float:
    value = float(asyncio.run(scoring).value)
    if math.isnan(value):
        raise Unscored("Ragas gave no score (NaN)")
    return value
