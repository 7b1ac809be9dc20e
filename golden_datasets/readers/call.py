"""One call to a model, and the many shapes in which logs and traces write its messages."""

import json
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from golden_datasets.readers.transcript import Entry, call
from prunebench.errors import InputError
from prunebench.formats import MAX_NESTING, is_message
from prunebench.formats.base import as_text
from prunebench.history.conversations import Recorded

_MESSAGES_KEYS = ("messages", "input", "contents", "prompt", "args")
_SENT_BACK = ("content", "parts", "tool_calls", "function_call", "reasoning_content", "refusal")


class Call(NamedTuple):
    request: Entry  # a body, with the messages under `messages`; empty where they were not logged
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
    body = decoded(given)
    if not isinstance(body, dict) or is_message(body):
        body = {"messages": body}
    key = next(filter(body.get, _MESSAGES_KEYS), None)
    if not key or "embedding" in str(body.get("model")):
        return None
    messages = _messages_in(decoded(body[key]), are_arguments=key == "args")
    if not messages:
        return None
    settings = {name: value for name, value in body.items() if name != key}
    return settings | {"messages": messages}


def _messages_in(given: Any, are_arguments: bool) -> list[Entry]:
    """A plain prompt is a user's message. A traced function has it as its first argument."""
    match given:
        case str(prompt):
            return [{"role": "user", "content": prompt}]
        case [str(prompt), *_] if are_arguments:
            return [{"role": "user", "content": prompt}]
        case dict():
            return _messages_in([given], are_arguments)
        case [dict(first), *_] if is_message(first) or "parts" in first:
            if _has_typed_parts(first) or _has_typed_parts(given[-1]):
                return list(chain.from_iterable(map(_from_parts, given)))
            return list(given)
    return []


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
    entries: list[Entry] = []
    calls, texts = [], []
    for part in message["parts"]:
        match part:
            case {"type": "tool_call_response"}:
                result = as_text(part.get("response", part.get("result")))
                entries.append({"role": "tool", "tool_call_id": part.get("id"), "content": result})
            case {"type": "tool_call"}:
                calls.append(call(part.get("id"), part.get("name"), part.get("arguments")))
            case {"type": "text"}:
                texts.append(as_text(part.get("content", part.get("text"))))
    said = {"role": message.get("role"), "content": "\n".join(texts)}
    if calls:
        entries.append(said | {"tool_calls": calls})
    elif said["content"]:
        entries.append(said)
    return entries
