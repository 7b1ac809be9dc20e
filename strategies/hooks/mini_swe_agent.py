"""The hook for mini-swe-agent."""

from typing import Any

from minisweagent.models.litellm_model import LitellmModel

from strategies.hooks import litellm


class Pruning(LitellmModel):
    """A model class that prunes what is sent.

    Args:
        pruning: The `strategy` and the arguments of any other hook. In the agent's config it is `model.pruning`.
        **config: The settings of mini-swe-agent's own `LitellmModel`.

    Example:
        mini --model-class strategies.hooks.mini_swe_agent.Pruning
    """

    def __init__(self, *, pruning: dict[str, Any] | None = None, **config: Any) -> None:
        super().__init__(**config)
        settings = dict(pruning or {})
        self._pruning = litellm.Pruning(settings.pop("strategy", "working_set"), **settings)

    def _query(self, messages: list[dict[str, Any]], **arguments: Any) -> Any:
        sent = self._pruning({"model": self.config.model_name, "messages": messages, **arguments})
        del sent["model"]
        return super()._query(**sent)
