"""The hook for Pydantic AI."""

from dataclasses import replace
from typing import Any

from pydantic_ai import messages as types
from pydantic_ai.capabilities import AbstractCapability

from strategies.hooks.hook import Call, Hook
from strategies.serving import markers
from strategies.serving.production import Served

Entry = dict[str, Any]
_KNOWN_IN_A_REQUEST = (types.SystemPromptPart, types.UserPromptPart, types.ToolReturnPart, types.RetryPromptPart)
_KNOWN_IN_A_RESPONSE = (types.TextPart, types.ThinkingPart, types.ToolCallPart)
_CACHE_SETTINGS = [
    f"{provider}_cache{part}"
    for provider in ("anthropic", "bedrock")
    for part in ("", "_instructions", "_tool_definitions", "_messages")
]


class Pruning(AbstractCapability[Any]):
    """A capability that prunes only what is sent. `ProcessHistory` would replace the run's own history.

    Args:
        strategy: A strategy's name, a function or a `Setting`.
        **settings: The arguments of `prune`, and `holdout`, `shadow`, `log` and `conversation` for a rollout.

    Example:
        Agent(model, capabilities=[Pruning("working_set")])
    """

    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        self._hook = Hook(strategy, **settings)

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        call = await self._hook.prepared_async(self._pruned, request_context)
        with self._hook.recording(call):
            response = await handler(call.request)
            names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
            call.usage = {name: getattr(response.usage, name, 0) for name in names}
        return response

    def _pruned(self, call: Call[Any]) -> Any:
        context = call.request
        served = self._hook.serve(call, _body(context), "messages", "openai")
        if served.pruned.unchanged and not served.breakpoints:
            return context
        whole, count = context.messages, len(served.entries)
        sent = [
            _message(message.raw, whole, unchanged=number < count)
            for number, message in zip(served.pruned.order.tolist(), served.pruned.messages, strict=True)
        ]
        if served.breakpoints and context.model.system in ("anthropic", "bedrock"):
            return _with_breakpoints(context, sent, served)
        return replace(context, messages=_joined(sent))


def _body(context: Any) -> Entry:
    """Each entry says under "at" which message it stands for, and which part of that."""
    tools = context.model_request_parameters.function_tools
    settings = {**(context.model.settings or {}), **(context.model_settings or {})}
    return {
        "cache_control": {"ttl": "1h"} if "1h" in map(settings.get, _CACHE_SETTINGS) else None,
        "model": context.model.model_name,
        "instructions": context.messages[-1].instructions,
        "tools": [
            {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema} for t in tools
        ],
        "messages": [
            entry | {"at": [at, place]}
            for at, message in enumerate(context.messages)
            for place, entry in enumerate(_entries(message))
        ],
    }


def _entries(message: Any) -> list[Entry]:
    """A response is one entry, and a request one for each of its parts. What is not known is protected."""
    if not isinstance(message, types.ModelResponse):
        return [_entry(part) | {"protected": type(part) not in _KNOWN_IN_A_REQUEST} for part in message.parts]
    calls = [
        {"id": call.tool_call_id, "function": {"name": call.tool_name, "arguments": call.args_as_json_str()}}
        for call in message.tool_calls
    ]
    entry = {
        "role": "assistant",
        "content": message.text or "",
        "tool_calls": calls,
        "reasoning": message.thinking,
        "thinking_blocks": ["signed" for part in message.parts if isinstance(part, types.ThinkingPart)],
        "protected": any(type(part) not in _KNOWN_IN_A_RESPONSE for part in message.parts),
    }
    if any(isinstance(part, types.CompactionPart) for part in message.parts):  # which not even fifo may drop
        entry["content"] = [{"type": "compaction"}, {"type": "text", "text": entry["content"]}]
    return [entry]


def _entry(part: Any) -> Entry:
    if isinstance(part, types.RetryPromptPart) and part.tool_name:
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response(), "is_error": True}
    if isinstance(part, types.BaseToolReturnPart):
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response_str()}
    content = getattr(part, "content", "")
    if isinstance(part, types.UserPromptPart) and not isinstance(content, str):
        items = [item for item in content if not isinstance(item, types.CachePoint)]
        return {"role": "user", "content": [item if isinstance(item, str) else {"type": "image_url"} for item in items]}
    return {"role": "system" if isinstance(part, types.SystemPromptPart) else "user", "content": str(content)}


def _message(entry: Entry, whole: list[Any], unchanged: bool) -> Any:
    if "at" not in entry:  # a summary or a marker
        if entry["role"] == "assistant":
            return types.ModelResponse([types.TextPart(entry["content"])])
        return types.ModelRequest([types.UserPromptPart(entry["content"])], instructions=whole[-1].instructions)
    at, place = entry["at"]
    source = whole[at]
    if isinstance(source, types.ModelRequest):
        part = source.parts[place]
        return replace(source, parts=[part if unchanged else replace(part, content=entry["content"])])
    return source if unchanged else _edited_response(source, entry)


def _edited_response(source: Any, entry: Entry) -> Any:
    parts = list(source.parts)
    if not entry.get("thinking_blocks"):
        parts = [part for part in parts if not isinstance(part, types.ThinkingPart)]
    if isinstance(entry["content"], str) and entry["content"] != (source.text or ""):
        calls_from = next((n for n, part in enumerate(parts) if isinstance(part, types.ToolCallPart)), len(parts))
        before = [part for part in parts[:calls_from] if not isinstance(part, types.TextPart)]
        parts = [*before, types.TextPart(entry["content"]), *parts[calls_from:]]
    return replace(source, parts=parts)


def _joined(messages: list[Any]) -> list[Any]:
    """Requests that follow one another are one again."""
    joined: list[Any] = []
    for message in messages:
        if joined and isinstance(message, types.ModelRequest) and isinstance(joined[-1], types.ModelRequest):
            joined[-1] = replace(message, parts=[*joined[-1].parts, *message.parts])
        else:
            joined.append(message)
    return joined


def _with_breakpoints(context: Any, sent: list[Any], served: Served) -> Any:
    """Ours replace the caller's. A cache point can follow only a user's content or a tool's, so one may move back."""
    settings = dict(context.model_settings or {})
    ttl = markers.marker(served.request, served.entries).get("ttl", "5m")
    settings |= dict.fromkeys(_CACHE_SETTINGS, False) | {f"{context.model.system}_cache_instructions": ttl}
    sent = [_without_cache_points(message) for message in sent]
    markable = [place for place, message in enumerate(sent, 1) if _takes_a_cache_point(message)]
    for wanted in served.breakpoints:
        if place := max((place for place in markable if place <= wanted), default=0):
            point = types.UserPromptPart([types.CachePoint(ttl=ttl)])
            sent[place - 1] = replace(sent[place - 1], parts=[sent[place - 1].parts[0], point])
    return replace(context, messages=_joined(sent), model_settings=settings)


def _takes_a_cache_point(message: Any) -> bool:
    return isinstance(message, types.ModelRequest) and not isinstance(message.parts[0], types.SystemPromptPart)


def _without_cache_points(message: Any) -> Any:
    part = message.parts[0] if message.parts else None
    if not isinstance(part, types.UserPromptPart) or isinstance(part.content, str):
        return message
    content = [item for item in part.content if not isinstance(item, types.CachePoint)]
    return replace(message, parts=[replace(part, content=content)])
