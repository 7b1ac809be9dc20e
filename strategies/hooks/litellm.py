"""For LiteLLM's proxy: put `pruning = Pruning("working_set")` in a file, and name it under `callbacks`."""

from typing import Any

from litellm.integrations.custom_logger import CustomLogger

from strategies.hooks.hook import Hook

_READ = ("model", "system", "instructions", "tools", "response_format", "thinking", "previous_response_id")
_MESSAGES_KEY = {
    **dict.fromkeys(("completion", "acompletion", "anthropic_messages"), "messages"),
    **dict.fromkeys(("responses", "aresponses"), "input"),
}


class Pruning(CustomLogger):
    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        super().__init__()
        self._hook = Hook(strategy, **settings)

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: Any, data: dict[str, Any], call_type: Any
    ) -> Any:
        key = _MESSAGES_KEY.get(getattr(call_type, "value", call_type))
        return await self._hook.safely_async(self._pruned, data) if key and isinstance(data.get(key), list) else data

    def __call__(self, data: dict[str, Any]) -> dict[str, Any]:
        """Without the proxy: `litellm.completion(**pruning(arguments))`."""
        return self._hook.safely(self._pruned, data)

    def _pruned(self, data: dict[str, Any]) -> dict[str, Any]:
        key = "messages" if data.get("messages") else "input"
        return data | {key: self._hook.prune({name: data[name] for name in (*_READ, key) if name in data}, key)}
