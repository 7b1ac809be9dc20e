"""A model class for mini-swe-agent: `--model-class strategies.hooks.mini_swe_agent.Pruning`.

Its arguments go under `model.pruning` in the agent's config, with the strategy as `strategy`.
"""

from typing import Any

from minisweagent.models.litellm_model import LitellmModel

from strategies.hooks import litellm


class Pruning(LitellmModel):
    def __init__(self, *, pruning: dict[str, Any] | None = None, **config: Any) -> None:
        super().__init__(**config)
        settings = dict(pruning or {})
        self._pruning = litellm.Pruning(settings.pop("strategy", "working_set"), **settings)

    def _query(self, messages: list[dict[str, Any]], **arguments: Any) -> Any:
        sent = self._pruning({"model": self.config.model_name, "messages": messages, **arguments})
        del sent["model"]
        return super()._query(**sent)
