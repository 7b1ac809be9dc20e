"""The hook for the OpenAI Agents SDK."""

import inspect
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from agents import RunConfig, RunHooks
from agents.models import get_default_model

from prunebench.errors import ConfigError
from strategies.hooks.hook import Call, Hook, log

_running: ContextVar[Call[Any] | None] = ContextVar("running", default=None)


class Pruning(Hook, RunHooks):
    """A filter on the model's input. With `log=`, also give it to the run as `hooks=`, where it sees the usage.

    Args:
        strategy: A strategy's name, a function or a `Setting`.
        **settings: The arguments of `prune`, and `holdout`, `shadow`, `log` and `conversation` for a rollout.

    Example:
        RunConfig(call_model_input_filter=Pruning("working_set"))
    """

    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        super().__init__(strategy, **settings)
        if self.pruner.setting.breakpoints:
            raise ConfigError("the Agents SDK's items cannot carry a cache marker; drop breakpoints=True")

    async def __call__(self, data: Any) -> Any:
        if (last := _running.get()) and last.line:
            log.warning("prunebench logged a request with no usage; give the same Pruning to the run as hooks=")
            self.record(last)
        model = _model_of_the_run() or data.agent.model or get_default_model()
        name = model if isinstance(model, str) else getattr(model, "model", None)
        call = await self.prepared_async(partial(self._pruned, model=name), data)
        _running.set(call)
        return call.request.model_data

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        if call := _running.get():
            names = ("input_tokens", "output_tokens", "input_tokens_details", "output_tokens_details")
            call.usage = {name: getattr(response.usage, name) for name in names}
            self.record(call)

    def _pruned(self, call: Call[Any], model: str | None) -> Any:
        data = call.request
        agent, items = data.agent, list(data.model_data.input)
        body = {
            "model": model,
            "instructions": data.model_data.instructions,
            "tools": [_described(tool) for tool in agent.tools],
            "input": items,
        }
        if _continues_on_the_server(items):
            return data
        sent = self.pruner.written(self.serve(call, body, "input", "responses"))
        return replace(data, model_data=replace(data.model_data, input=sent["input"]))


def _model_of_the_run() -> Any:
    """The SDK gives a filter nothing of its `RunConfig`, so that is taken from the caller's variables."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("run_config"), RunConfig):
        frame = frame.f_back
    return frame.f_locals["run_config"].model if frame else None


def _described(tool: Any) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": getattr(tool, "description", ""),
        "parameters": getattr(tool, "params_json_schema", {}),
    }


def _continues_on_the_server(items: list[Any]) -> bool:
    """Then the SDK passes only what is new, and all of that must go."""
    called = {item.get("call_id") for item in items if str(item.get("type")).endswith("_call")}
    return any(str(item.get("type")).endswith("_call_output") and item.get("call_id") not in called for item in items)
