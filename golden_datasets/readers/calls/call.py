"""One call to a model, and the many shapes in which logs and traces write its messages."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from golden_datasets.readers.transcript import Entry, call
from prunebench.errors import InputError
from prunebench.formats import MAX_NESTING, is_message
from prunebench.formats.base import as_text
from prunebench.history.conversations import Recorded

_SENT_BACK = ("content", "parts", "tool_calls", "function_call", "reasoning_content", "refusal")


class Call(NamedTuple):
    request: Entry  # a body, with the messages under `messages`
    reply: list[Entry]  # empty where the call failed
    kind: str
    time: float | None = None
    model: str | None = None
    usage: Recorded | None = None
    session: str | None = None
    id: str | None = None  # of the response


def first_of(record: Entry, *names: str) -> Any:
    """The value under the first of these names that has one."""
    return next((record[name] for name in names if record.get(name)), None)


def decoded(value: Any) -> Any:
    """Traces and table cells hold JSON as text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            with suppress(ValueError):
                return json.loads(value)
        except RecursionError:
            raise InputError(
                f"a field holds JSON that is nested deeper than the limit of {MAX_NESTING} levels"
            ) from None
    return value


def request_of(given: Any) -> Entry | None:
    """None where it holds no messages, as a call to an embedder does not."""
    given = decoded(given)
    body = given if isinstance(given, dict) and not is_message(given) else {"messages": given}
    key = next((key for key in ("messages", "input", "contents", "prompt", "args") if body.get(key)), None)
    if not key or "embedding" in str(body.get("model")):
        return None
    messages = decoded(body[key])
    if key == "args" and isinstance(messages, list) and isinstance(messages[0], str):
        messages = messages[0]
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    elif not isinstance(messages, list):
        messages = [messages]
    if not isinstance(messages[0], dict) or not (is_message(messages[0]) or "parts" in messages[0]):
        return None
    if any(_has_typed_parts(message) for message in (messages[0], messages[-1])):
        messages = [entry for message in messages for entry in _from_parts(message)]
    return {**{name: value for name, value in body.items() if name != key}, "messages": messages}


def reply_of(given: Any) -> list[Entry]:
    match decoded(given):
        case (
            {"choices": [{"message": dict(message)}, *_]}
            | {"output": {"message": dict(message)}}
            | {"message": dict(message)}
        ):
            return reply_of({"role": "assistant", **message})
        case {"candidates": [{"content": dict(content)}, *_]} | {"content": {"parts": _} as content}:
            return [{"role": "model", **content}]
        case {"output": list(items)}:
            return [item for item in items if isinstance(item, dict)]
        case {"role": _} as message if _has_typed_parts(message):
            return _from_parts(message)
        case {"role": role} as message:
            return _said(role, message)
        case [{"toolCallId": _}, *_] as calls:
            parts = [{"type": "tool-call", **each, "input": decoded(each.get("input"))} for each in calls]
            return [{"role": "assistant", "content": parts}]
        case [{"role": _} as first, *_]:
            return reply_of(first)
        case [{"type": _}, *_] as items:
            return list(items)
        case None | "" | [] | {"error": _}:
            return []
        case str(text):
            return [{"role": "assistant", "content": text}]
    return [{"role": "assistant", "content": given}] if isinstance(given, str) else []


def _said(role: str, message: Entry) -> list[Entry]:
    """Without the fields that only a response has."""
    said = {name: value for name, value in message.items() if value and name in _SENT_BACK}
    if not said:
        return []
    return [{"role": role, **said} if "parts" in said else {"role": role, "content": None, **said}]


def _has_typed_parts(message: Any) -> bool:
    parts = message.get("parts") if isinstance(message, dict) else None
    return isinstance(parts, list) and any(isinstance(part, dict) and "type" in part for part in parts)


def _from_parts(message: Entry) -> list[Entry]:
    """OpenTelemetry's messages as OpenAI's: opentelemetry.io/docs/specs/semconv/gen-ai/gen-ai-spans"""
    if "parts" not in message:
        return [message]

    def of_kind(kind: str) -> list[Entry]:
        return [part for part in message["parts"] if isinstance(part, dict) and part.get("type") == kind]

    results = [
        {"role": "tool", "tool_call_id": part.get("id"), "content": as_text(part.get("response", part.get("result")))}
        for part in of_kind("tool_call_response")
    ]
    calls = [call(part.get("id"), part.get("name"), part.get("arguments")) for part in of_kind("tool_call")]
    text = "\n".join(as_text(part.get("content", part.get("text"))) for part in of_kind("text"))
    said = {"role": message.get("role"), "content": text, **({"tool_calls": calls} if calls else {})}
    return results + ([said] if text or calls else [])
