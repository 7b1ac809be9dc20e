"""The hook for LiteLLM and its proxy."""

import re
import threading
import uuid
from typing import Any

from cachetools import LRUCache
from litellm.integrations.custom_logger import CustomLogger

from prunebench.formats.base import markers_in, unmarked
from strategies.hooks.hook import Call, Hook

Body = dict[str, Any]
_READ = ("model", "system", "instructions", "tools", "response_format", "thinking", "previous_response_id")
_MARKING = ("cache_control", "cache_control_injection_points")
_MESSAGES_KEY = {
    **dict.fromkeys(("completion", "acompletion", "anthropic_messages"), "messages"),
    **dict.fromkeys(("responses", "aresponses"), "input"),
}
_CLAUDE_CODES_SESSION = re.compile(r'session(?:_id": ?"|_)([0-9a-f-]{36})')
CALLS_IN_FLIGHT = 10_000


class Pruning(CustomLogger):
    """Prunes the arguments of one call, or every request of a proxy that names it under `callbacks`.

    Args:
        strategy: A strategy's name, a function or a `Setting`.
        **settings: The arguments of `prune`, and `holdout`, `shadow`, `log` and `conversation` for a rollout.

    Example:
        pruning = Pruning("working_set")
        litellm.completion(**pruning(arguments))
    """

    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        super().__init__()
        self._hook = Hook(strategy, **settings)
        self._waiting: LRUCache[str, Call[None]] = LRUCache(CALLS_IN_FLIGHT)  # for their usage, by LiteLLM's id
        self._lock = threading.Lock()

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Body, call_type: Any) -> Body:
        key = _MESSAGES_KEY.get(getattr(call_type, "value", call_type))
        if not key or not isinstance(data.get(key), list):
            return data
        return self._awaiting_usage(await self._hook.prepared_async(self._pruned, data))

    def __call__(self, data: Body) -> Body:
        """Without the proxy: `litellm.completion(**pruning(arguments))`."""
        call = self._hook.prepared(self._pruned, data)
        if not call.line:
            return call.request
        # On an async call, LiteLLM passes over a logger object and calls only functions.
        callbacks = {"success_callback": self.async_log_success_event, "failure_callback": self.log_failure_event}
        added = {name: [*(data.get(name) or []), function] for name, function in callbacks.items()}
        added["success_callback"].append(self)
        return self._awaiting_usage(call) | added

    def log_success_event(self, kwargs: Body, response_obj: Any, start_time: Any, end_time: Any) -> None:
        with self._lock:
            call = self._waiting.pop(kwargs.get("litellm_call_id", ""), None)
        if call:
            call.usage = _usage_of(response_obj)
            self._hook.record(call)

    async def async_log_success_event(self, kwargs: Body, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self.log_success_event(kwargs, response_obj, start_time, end_time)

    def log_failure_event(self, kwargs: Body, response_obj: Any, start_time: Any, end_time: Any) -> None:
        """The call goes on waiting, since the proxy may try it again under the same id."""
        with self._lock:
            call = self._waiting.get(kwargs.get("litellm_call_id", ""))
        if call:
            self._hook.record(Call(None, call.line))

    async def async_log_failure_event(self, kwargs: Body, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self.log_failure_event(kwargs, response_obj, start_time, end_time)

    def _awaiting_usage(self, call: Call[Body]) -> Body:
        if not call.line:
            return call.request
        id = call.request.get("litellm_call_id") or uuid.uuid4().hex
        with self._lock:
            self._waiting[id] = Call(None, call.line)
        return call.request | {"litellm_call_id": id}

    def _pruned(self, call: Call[Body]) -> Body:
        data = call.request
        key = "messages" if data.get("messages") else "input"
        body = {name: data[name] for name in (*_READ, *_MARKING, key) if name in data}
        served = self._hook.serve(call, body, key, None, _session_of(data))
        sent = self._hook.pruner.written(served)
        if not served.breakpoints:
            return data | {key: sent[key]}
        sent[key] = [_marked_as_litellm_expects(message) for message in sent[key]]
        return {name: value for name, value in (data | sent).items() if name not in _MARKING}


def _session_of(data: Body) -> object:
    """Claude Code and Codex name their session in each request, also after a compaction."""
    metadata = data.get("metadata") or {}
    if claude_codes := _CLAUDE_CODES_SESSION.search(str(metadata.get("user_id"))):
        return claude_codes[1]
    return metadata.get("session_id") or data.get("litellm_session_id") or _codexs_session(data)


def _codexs_session(data: Body) -> object:
    """Other clients give one cache key to many conversations."""
    key = data.get("prompt_cache_key")
    return key if re.fullmatch(r"[0-9a-f-]{36}", str(key)) else None


def _marked_as_litellm_expects(message: Any) -> Any:
    """It would put a tool message's marked block inside the tool result, where Anthropic refuses a marker."""
    if not isinstance(message, dict) or message.get("role") != "tool":
        return message
    marker = next(markers_in(message), None)
    return unmarked(message) | {"cache_control": marker} if marker else message


def _usage_of(response: Any) -> Any:
    response = getattr(response, "response", response)  # the last event of a stream of the Responses API holds it
    return response.get("usage") if isinstance(response, dict) else getattr(response, "usage", None)
