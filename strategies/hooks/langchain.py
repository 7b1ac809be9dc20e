"""The hook for LangChain's agents."""

from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import SystemMessage, messages_from_dict
from langchain_core.runnables.config import ensure_config
from langchain_core.utils.function_calling import convert_to_openai_tool

from prunebench.formats.base import unmarked
from strategies.hooks.hook import Call, Hook


class Pruning(AgentMiddleware):
    """Middleware that prunes what is sent. The agent's own state stays whole.

    Args:
        strategy: A strategy's name, a function or a `Setting`.
        **settings: The arguments of `prune`, and `holdout`, `shadow`, `log` and `conversation` for a rollout.

    Example:
        create_agent(model, tools, middleware=[Pruning("working_set")])
    """

    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        super().__init__()
        self._hook = Hook(strategy, **settings)

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        call = self._hook.prepared(self._pruned, request)
        with self._hook.recording(call):
            response = handler(call.request)
            call.usage = _usage_of(response)
        return response

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        call = await self._hook.prepared_async(self._pruned, request)
        with self._hook.recording(call):
            response = await handler(call.request)
            call.usage = _usage_of(response)
        return response

    def _pruned(self, call: Call[Any]) -> Any:
        request = call.request
        entries = [message.model_dump() for message in request.messages]
        body = {**_around(request), "messages": entries}
        thread = ensure_config().get("configurable", {}).get("thread_id")
        served = self._hook.serve(call, body, "messages", "langchain", thread)
        sent = self._hook.pruner.written(served)
        original = dict(zip(map(id, entries), request.messages, strict=True))
        messages = [original.get(id(entry)) or _message(entry) for entry in sent["messages"]]
        if not served.breakpoints:
            return request.override(messages=messages)
        return request.override(
            messages=messages,
            system_message=SystemMessage(sent["system"]) if sent["system"] else None,
            tools=[_without_a_marker(tool) for tool in request.tools],
            model_settings=unmarked(request.model_settings),
        )


def _around(request: Any) -> dict[str, Any]:
    """The request's body, but for its messages."""
    return {
        "model": getattr(request.model, "model_name", None) or getattr(request.model, "model", None),
        "system": request.system_message.content if request.system_message else None,
        "tools": [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools],
        "cache_control": request.model_settings.get("cache_control"),
    }


def _message(entry: dict[str, Any]) -> Any:
    return messages_from_dict([{"type": entry["type"], "data": entry}])[0]


def _without_a_marker(tool: Any) -> Any:
    if isinstance(tool, dict):
        return unmarked(tool)
    return tool.model_copy(update={"extras": unmarked(tool.extras)}) if tool.extras else tool


def _usage_of(response: Any) -> Any:
    messages = getattr(response, "result", [response])
    return next((message.usage_metadata for message in messages if getattr(message, "usage_metadata", None)), None)
