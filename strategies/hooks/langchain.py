"""`create_agent(model, tools, middleware=[Pruning("working_set")])`. The agent's own state stays whole."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import messages_from_dict
from langchain_core.utils.function_calling import convert_to_openai_tool

from strategies.hooks.hook import Hook


class Pruning(AgentMiddleware):
    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        super().__init__()
        self._hook = Hook(strategy, **settings)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return handler(self._hook.safely(self._pruned, request))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return await handler(await self._hook.safely_async(self._pruned, request))

    def _pruned(self, request: Any) -> Any:
        entries = [message.model_dump() for message in request.messages]
        original = dict(zip(map(id, entries), request.messages, strict=True))
        body = {
            "model": getattr(request.model, "model_name", None) or getattr(request.model, "model", None),
            "system": request.system_message.content if request.system_message else None,
            "tools": [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools],
            "messages": entries,
        }
        messages = [
            original.get(id(entry)) or messages_from_dict([{"type": entry["type"], "data": entry}])[0]
            for entry in self._hook.prune(body, format="langchain")
        ]
        return request.override(messages=messages)
