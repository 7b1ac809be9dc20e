"""DeepEval's own metrics, driven through our client and cache."""

from typing import Any

from prunebench.models.endpoint import Endpoint
from prunebench.scoring.judges import Answered, Score
from prunebench.scoring.judges.libraries import CountedCalls, LibraryJudge, import_library, with_its_question


def _as_text(text: str) -> str:
    """DeepEval takes this marker for an image of its own, and raises."""
    return text.replace("[DEEPEVAL:", "[DEEPEVAL :")


class DeepEvalJudge(LibraryJudge):
    library = "deepeval"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._metrics = import_library("deepeval.metrics")
        self._test_case = import_library("deepeval.test_case").LLMTestCase

        class Model(import_library("deepeval.models").DeepEvalBaseLLM):  # type: ignore[misc]
            def load_model(self) -> CountedCalls:
                return CountedCalls(endpoint)

            def get_model_name(self) -> str:
                return endpoint.name

            def generate(self, prompt: str, schema: Any) -> Any:
                return self.model(prompt, schema)

            async def a_generate(self, prompt: str, schema: Any) -> Any:
                return self.generate(prompt, schema)

        # DeepEval finds a metric's prompts by the name of its class.
        class FaithfulnessMetric(self._metrics.FaithfulnessMetric):  # type: ignore[name-defined]
            def _generate_truths(self, retrieval_context: list[str], *_: Any, **__: Any) -> list[str]:
                """The verdicts see the history itself. No list of facts from a long one is complete."""
                return retrieval_context

        self._model, self._faithfulness_metric = Model, FaithfulnessMetric

    def _faithfulness(self, answered: Answered) -> Score:
        # Left at its default, the metric passes claims that the history never mentions.
        claimed = answered._replace(answer=with_its_question(answered))
        metric = self._measure(self._faithfulness_metric, claimed, penalize_ambiguous_claims=True)
        return Score(metric.score, _objections(metric.claims, metric.verdicts))

    def _relevancy(self, answered: Answered) -> Score:
        metric = self._measure(self._metrics.AnswerRelevancyMetric, answered)
        return Score(metric.score, _objections(metric.statements, metric.verdicts))

    def _measure(self, kind: Any, answered: Answered, **options: Any) -> Any:
        """A metric keeps its last result, so each case gets its own. Any other `eval_mode` calls another server."""
        metric = kind(model=self._model(), include_reason=False, async_mode=False, eval_mode="llm", **options)
        case = self._test_case(
            input=_as_text(answered.exam.question),
            actual_output=_as_text(answered.answer),
            retrieval_context=[_as_text(line) for line in answered.exam.context] or ["(no history)"],
        )
        metric.measure(case, _show_indicator=False)
        return metric


def _objections(claims: list[str], verdicts: list[Any]) -> str:
    """The counts differ only in a dry run, where stand-in verdicts can follow cached claims."""
    judged = [
        (claim, getattr(v.verdict, "value", v.verdict), v.reason) for claim, v in zip(claims, verdicts, strict=False)
    ]
    objections = [f'"{claim}": {reason or verdict}' for claim, verdict, reason in judged if verdict != "yes"]
    return " ".join(objections) or f"all {len(claims)} claims pass"
