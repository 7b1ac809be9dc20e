"""DeepEval as a user would call it, with nothing of ours between it and the server."""

from typing import Any

import openai

from prunebench.scoring.judges.libraries import import_library


def metrics_at(url: str) -> list[Any]:
    """Faithfulness and answer relevancy, with the settings that our judge gives them."""

    class Model(import_library("deepeval.models").DeepEvalBaseLLM):  # type: ignore[misc]
        def load_model(self) -> Any:
            return openai.OpenAI(base_url=url, api_key="none"), openai.AsyncOpenAI(base_url=url, api_key="none")

        def get_model_name(self) -> str:
            return "scripted"

        def generate(self, prompt: str, schema: Any) -> Any:
            return self.model[0].chat.completions.parse(**request(prompt, schema)).choices[0].message.parsed

        async def a_generate(self, prompt: str, schema: Any) -> Any:
            return (await self.model[1].chat.completions.parse(**request(prompt, schema))).choices[0].message.parsed

    metrics, model = import_library("deepeval.metrics"), Model()
    return [
        metrics.FaithfulnessMetric(model=model, include_reason=False, penalize_ambiguous_claims=True),
        metrics.AnswerRelevancyMetric(model=model, include_reason=False),
    ]


def request(prompt: str, schema: Any) -> dict[str, Any]:
    return {"model": "scripted", "messages": [{"role": "user", "content": prompt}], "response_format": schema}
