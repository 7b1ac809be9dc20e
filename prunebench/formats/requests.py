"""Any history as an OpenAI chat request, for the endpoint that answers."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from prunebench.history import Envelope
from prunebench.history.messages import Message

LONGEST_ID = 40  # of a call, at OpenAI
# ai.google.dev/gemini-api/docs/thought-signatures gives this for calls that another model made.
DUMMY_SIGNATURE = "skip_thought_signature_validator"


def chat_messages(messages: Sequence[Message], envelope: Envelope) -> list[dict[str, Any]]:
    """Faults are carried over, not repaired. Thinking is left out, since only its own provider can read it."""
    chat = _Chat()
    if envelope.system:
        chat.entries.append({"role": "system", "content": envelope.system})
    for message in messages:
        chat.add(message)
    return chat.entries


class _Chat:
    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self._date: str | None = None
        self._unnamed_calls = 0

    def add(self, message: Message) -> None:
        for result in message.results:
            self.entries.append({"role": "tool", "tool_call_id": self._id(result.id), "content": result.text})
        role = "user" if message.role == "tool" else message.role
        if message.calls:
            self._add_calls(message, role)
        elif message.images and role == "user":
            self.entries.append({"role": role, "content": _with_images(self._text(message), message)})
        elif message.text or message.images:
            self.entries.append({"role": role, "content": self._text(message)})

    def _add_calls(self, message: Message, role: str) -> None:
        if not message.calls[0].id:
            self._unnamed_calls += 1
        text = self._text(message)
        calls = [
            {
                "id": self._id(call.id),
                "type": "function",
                "function": {"name": _accepted(call.name), "arguments": call.arguments},
            }
            for call in message.calls
        ]
        if signature := _gemini_signature(message):
            calls[0] |= _signed(signature)
        follows_a_call = self.entries and "tool_calls" in self.entries[-1]
        if follows_a_call and _is_item(message) and not message.text:
            self.entries[-1]["tool_calls"] += calls
        else:
            self.entries.append({"role": role, "content": text if message.text else None, "tool_calls": calls})

    def _id(self, given: str) -> str:
        if len(given) > LONGEST_ID:
            return f"call_{hashlib.sha256(given.encode(errors='replace')).hexdigest()[:32]}"
        return given or f"call_{self._unnamed_calls}"

    def _text(self, message: Message) -> str:
        """With its speaker, and with its date where that is new."""
        text = message.text
        if message.name and message.role != "tool":
            text = f"{message.name}: {text}"
        if message.date and message.date != self._date:
            self._date = message.date
            text = f"[{message.date}] {text}"
        return text


def _accepted(name: str) -> str:
    """OpenAI takes only these characters in a function's name, and 64 of them. ChatGPT's own tools have dots."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"


def _signed(signature: str) -> dict[str, Any]:
    return {"extra_content": {"google": {"thought_signature": signature}}}


def _gemini_signature(message: Message) -> str | None:
    """It stands on a step's first call, in Gemini's own format and in OpenAI's."""
    entry = message.raw if isinstance(message.raw, dict) else {}
    for part in entry.get("tool_calls") or entry.get("parts") or ():
        if isinstance(part, dict):
            holder = (part.get("extra_content") or {}).get("google") or part
            if signature := holder.get("thought_signature") or holder.get("thoughtSignature"):
                return str(signature)
    return None


def with_signatures(entries: list[dict[str, Any]], are_wanted: bool) -> list[dict[str, Any]]:
    """Gemini refuses a step whose first call has none. Other providers refuse the field."""

    def fitted(entry: dict[str, Any]) -> dict[str, Any]:
        first, *others = entry["tool_calls"]
        if are_wanted:
            return entry | {"tool_calls": [_signed(DUMMY_SIGNATURE) | first, *others]}
        calls = [{key: value for key, value in call.items() if key != "extra_content"} for call in (first, *others)]
        return entry | {"tool_calls": calls}

    return [fitted(entry) if entry.get("tool_calls") else entry for entry in entries]


def _with_images(text: str, message: Message) -> list[dict[str, Any]]:
    images = [{"type": "image_url", "image_url": image} for image in message.images if image.get("url")]
    if not images:  # an export only points to its images
        return [{"type": "text", "text": f"{text} [image]".strip()}]
    return [{"type": "text", "text": text}, *images] if text else images


def _is_item(message: Message) -> bool:
    """The Responses API lists parallel calls as separate items."""
    return isinstance(message.raw, dict) and "call_id" in message.raw


def chat_tools(envelope: Envelope) -> list[dict[str, Any]]:
    return [_as_a_chat_tool(function) for function in _functions(envelope) if "name" in function]


def _functions(envelope: Envelope) -> Iterator[dict[str, Any]]:
    """Gemini lists several in one tool, and OpenAI and Bedrock wrap each."""
    for listed in envelope.tools:
        if isinstance(listed, dict):
            for tool in listed.get("functionDeclarations") or [listed]:
                yield tool.get("function") or tool.get("toolSpec") or tool


def _as_a_chat_tool(function: dict[str, Any]) -> dict[str, Any]:
    schema = function.get("parameters") or function.get("input_schema") or function.get("inputSchema", {}).get("json")
    described = {"name": _accepted(function["name"]), "description": function.get("description") or ""}
    return {"type": "function", "function": {**described, "parameters": schema or {"type": "object"}}}


def inferred_tools(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Definitions for a log that has none: each tool's name, and the arguments that its calls gave."""
    given: dict[str, list[dict[str, Any]]] = {}
    for message in messages:
        for call in message.calls:
            calls = given.setdefault(_accepted(call.name), [])
            with suppress(ValueError, RecursionError):
                arguments = json.loads(call.arguments)
                if isinstance(arguments, dict):
                    calls.append(arguments)
    return [_as_a_chat_tool({"name": name, "parameters": _schema_of_all(given[name])}) for name in sorted(given)]


def _schema_of_all(calls: list[dict[str, Any]]) -> dict[str, Any]:
    properties = {key: _schema(value) for arguments in calls for key, value in arguments.items()}
    required = [key for key in properties if all(key in arguments for arguments in calls)]
    return {"type": "object", "properties": properties, "required": required}


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _schema(item) for key, item in value.items()}}
    return {"type": {bool: "boolean", int: "number", float: "number"}.get(type(value), "string")}
