"""`Agent(model, capabilities=[Pruning("working_set")])`.

`ProcessHistory` would replace the run's history with the pruned one. This prunes only what is sent.
"""

from dataclasses import replace
from typing import Any

from pydantic_ai import messages as types
from pydantic_ai.capabilities import AbstractCapability

from strategies.hooks.hook import Hook

Entry = dict[str, Any]


class Pruning(AbstractCapability[Any]):
    def __init__(self, strategy: Any = "working_set", /, **settings: Any) -> None:
        self._hook = Hook(strategy, **settings)

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        return await handler(await self._hook.safely_async(self._pruned, request_context))

    def _pruned(self, context: Any) -> Any:
        whole = context.messages
        entries = [
            entry | {"at": [at, place]}
            for at, message in enumerate(whole)
            for place, entry in enumerate(_entries(message))
        ]
        tools = [
            {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema}
            for t in context.model_request_parameters.function_tools
        ]
        body = {
            "model": context.model.model_name,
            "instructions": whole[-1].instructions,
            "tools": tools,
            "messages": entries,
        }
        kept = set(map(id, entries))
        messages = [_message(entry, whole, id(entry) in kept) for entry in self._hook.prune(body, format="openai")]
        return replace(context, messages=messages)


def _entries(message: Any) -> list[Entry]:
    """A response is one entry, and a request one for each of its parts."""
    if isinstance(message, types.ModelResponse):
        calls = [
            {"id": c.tool_call_id, "function": {"name": c.tool_name, "arguments": c.args_as_json_str()}}
            for c in message.tool_calls
        ]
        return [
            {"role": "assistant", "content": message.text or "", "tool_calls": calls, "reasoning": message.thinking}
        ]
    return [_entry(part) for part in message.parts]


def _entry(part: Any) -> Entry:
    if getattr(part, "tool_name", None):
        text = part.model_response() if isinstance(part, types.RetryPromptPart) else part.model_response_str()
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": text}
    given = getattr(part, "content", "")
    content = (
        given
        if isinstance(given, str)
        else [item if isinstance(item, str) else {"type": "image_url"} for item in given]
    )
    return {"role": "system" if isinstance(part, types.SystemPromptPart) else "user", "content": content}


def _message(entry: Entry, whole: list[Any], unchanged: bool) -> Any:
    if "at" not in entry:  # a summary or a marker
        is_reply, text = entry["role"] == "assistant", entry["content"]
        return (
            types.ModelResponse([types.TextPart(text)])
            if is_reply
            else types.ModelRequest([types.UserPromptPart(text)])
        )
    source = whole[entry["at"][0]]
    if isinstance(source, types.ModelRequest):
        part = source.parts[entry["at"][1]]
        return replace(source, parts=[part if unchanged else replace(part, content=entry["content"])])
    if unchanged:
        return source
    arguments = {call["id"]: call["function"]["arguments"] for call in entry.get("tool_calls", [])}
    parts = [part for part in source.parts if entry.get("reasoning") or not isinstance(part, types.ThinkingPart)]
    return replace(
        source,
        parts=[replace(p, args=arguments[p.tool_call_id]) if isinstance(p, types.ToolCallPart) else p for p in parts],
    )
