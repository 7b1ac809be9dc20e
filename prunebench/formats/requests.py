"""Any history as an OpenAI chat request, for the endpoint that answers."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from prunebench.history import Envelope
from prunebench.history.messages import Message


def chat_messages(messages: Sequence[Message], envelope: Envelope) -> list[dict[str, Any]]:
    """Faults are carried over, not repaired. Thinking is left out, since only its own provider can read it."""
    request: list[dict[str, Any]] = [{"role": "system", "content": envelope.system}] if envelope.system else []
    date = None
    unnamed_calls = 0
    for message in messages:
        for result in message.results:
            request.append(
                {"role": "tool", "tool_call_id": result.id or f"call_{unnamed_calls}", "content": result.text}
            )
        if not (message.text or message.calls or message.images):
            continue
        text = f"{message.name}: {message.text}" if message.name and message.role != "tool" else message.text
        if message.date and message.date != date:
            date, text = message.date, f"[{message.date}] {text}"
        role = "user" if message.role == "tool" else message.role
        entry: dict[str, Any] = {"role": role, "content": text}
        if message.images and role == "user":
            images = [{"type": "image_url", "image_url": image} for image in message.images]
            entry["content"] = ([{"type": "text", "text": text}] if text else []) + images
        if message.calls:
            unnamed_calls += not message.calls[0].id
            entry["content"] = text if message.text else None
            entry["tool_calls"] = [
                {
                    "id": call.id or f"call_{unnamed_calls}",
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in message.calls
            ]
        if message.calls and not message.text and _is_item(message) and request and "tool_calls" in request[-1]:
            request[-1]["tool_calls"] += entry["tool_calls"]
        else:
            request.append(entry)
    return request


def _is_item(message: Message) -> bool:
    """The Responses API lists parallel calls as separate items."""
    return isinstance(message.raw, dict) and "call_id" in message.raw


def chat_tools(envelope: Envelope) -> list[dict[str, Any]]:
    tools = []
    listed = [tool for tool in envelope.tools if isinstance(tool, dict)]
    for tool in (one for group in listed for one in group.get("functionDeclarations") or [group]):
        function = tool.get("function") or tool.get("toolSpec") or tool
        if "name" in function:
            parameters = (
                function.get("parameters")
                or function.get("input_schema")
                or function.get("inputSchema", {}).get("json")
            )
            parameters = parameters or {"type": "object"}
            described = {"name": function["name"], "description": function.get("description") or ""}
            tools.append({"type": "function", "function": {**described, "parameters": parameters}})
    return tools


def inferred_tools(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Definitions for a log that has none: each tool's name, and the arguments that its calls gave."""
    given: dict[str, list[dict[str, Any]]] = {}
    for call in (call for message in messages for call in message.calls):
        with suppress(ValueError, RecursionError):
            calls = given.setdefault(call.name, [])
            calls += [arguments] if isinstance(arguments := json.loads(call.arguments), dict) else []
    tools = []
    for name, calls in sorted(given.items()):
        properties = {key: _schema(value) for arguments in calls for key, value in arguments.items()}
        required = [key for key in properties if all(key in arguments for arguments in calls)]
        parameters = {"type": "object", "properties": properties, "required": required}
        tools.append({"type": "function", "function": {"name": name, "description": "", "parameters": parameters}})
    return tools


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _schema(item) for key, item in value.items()}}
    return {"type": {bool: "boolean", int: "number", float: "number"}.get(type(value), "string")}
