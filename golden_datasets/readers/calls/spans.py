"""Spans in the conventions of OpenTelemetry GenAI, OpenInference or Google's ADK, bare or wrapped as OTLP."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.calls.call import Call, decoded, reply_of, request_of
from golden_datasets.readers.transcript import Entry, call
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_LISTS = ("spans", "resourceSpans", "scopeSpans", "resource_spans", "scope_spans")
_NOT_MODEL_CALLS = ("invoke_agent", "create_agent", "execute_tool", "embeddings", "invoke_workflow")


def matches(record: Entry) -> bool:
    is_span = "attributes" in record and not record.keys().isdisjoint(
        ("span_id", "spanId", "context", "trace_id", "traceId")
    )
    return is_span or any(isinstance(record.get(key), list) for key in _LISTS)


def calls(span: Entry) -> Iterator[Call]:
    for inner in (inner for key in _LISTS for inner in span.get(key) or []):
        yield from calls(inner)
    attributes = _attributes(span)
    events = [
        (e.get("name") or e.get("event_name") or "", _attributes(e))
        for e in span.get("events") or span.get("span_events") or []
    ]
    for _, more in events:
        attributes |= {key: value for key, value in more.items() if key.startswith("gen_ai.")}
    if (
        attributes.get("gen_ai.operation.name") in _NOT_MODEL_CALLS
        or attributes.get("openinference.span.kind", "LLM") != "LLM"
    ):
        return
    sent, received = _messages(attributes, events)
    if request := request_of(sent):
        tools = decoded(attributes.get("gen_ai.tool.definitions")) or [
            decoded(tool.get("tool", {}).get("json_schema")) for tool in _listed(_nested(attributes, "llm.tools."))
        ]
        system = decoded(attributes.get("gen_ai.system_instructions"))
        system = "\n".join(str(part.get("content")) for part in system) if isinstance(system, list) else system
        usage = {
            key.removeprefix("gen_ai.usage.").removeprefix("llm.token_count."): value
            for key, value in attributes.items()
        }
        yield Call(
            request | {name: value for name, value in (("tools", tools), ("system", system)) if value},
            reply_of(received),
            "traces",
            times.seconds(span.get("start_time") or span.get("startTimeUnixNano") or span.get("startTime")),
            attributes.get("gen_ai.request.model")
            or attributes.get("gen_ai.response.model")
            or attributes.get("llm.model_name"),
            recorded(usage),
            attributes.get("gen_ai.conversation.id")
            or attributes.get("session.id")
            or span.get("trace_id")
            or span.get("traceId"),
        )


def _messages(attributes: Entry, events: list[tuple[str, Entry]]) -> tuple[Any, Any]:
    """What the call sent, and what it received."""
    if "gcp.vertex.agent.llm_request" in attributes:
        return attributes["gcp.vertex.agent.llm_request"], attributes.get("gcp.vertex.agent.llm_response")
    for sent, received in (("llm.input_messages.", "llm.output_messages."), ("gen_ai.prompt.", "gen_ai.completion.")):
        if messages := _flattened(attributes, sent):
            return messages, _flattened(attributes, received)
    if "gen_ai.input.messages" in attributes:
        return attributes["gen_ai.input.messages"], attributes.get("gen_ai.output.messages")
    # Before 1.37, each message was an event.
    said = [
        {"role": name.split(".")[1], "content": decoded(e.get("content"))}
        for name, e in events
        if name.endswith(".message")
    ]
    replies = [
        {"role": "assistant", "content": decoded(e.get("message"))} for name, e in events if name == "gen_ai.choice"
    ]
    return said, replies


def _flattened(attributes: Entry, prefix: str) -> list[Entry]:
    """Messages from attributes such as `llm.input_messages.0.message.role`."""
    found = []
    for message in (each.get("message", each) for each in _listed(_nested(attributes, prefix))):
        texts = (part.get("message_content", {}).get("text") for part in _listed(message.get("contents")))
        made = (each.get("tool_call", each) for each in _listed(message.get("tool_calls")))
        tool_calls = [
            call(c.get("id"), c.get("function", c).get("name"), c.get("function", c).get("arguments")) for c in made
        ]
        role = {"tool-call": "assistant", "tool-response": "user"}.get(
            message.get("role"), message.get("role") or "assistant"
        )
        extras = {"tool_calls": tool_calls, "tool_call_id": message.get("tool_call_id")}
        text = message.get("content") or "\n".join(filter(None, texts))
        found.append({"role": role, "content": text, **{name: value for name, value in extras.items() if value}})
    return found


def _nested(attributes: Entry, prefix: str) -> Entry:
    tree: Entry = {}
    for key in (key for key in attributes if key.startswith(prefix)):
        *path, last = key.removeprefix(prefix).split(".")
        node = tree
        for name in path:
            node = node.setdefault(name, {})
        node[last] = attributes[key]
    return tree


def _listed(numbered: Any) -> list[Entry]:
    return [numbered[key] for key in sorted(filter(str.isdecimal, numbered or {}), key=int)]


def _attributes(holder: Entry) -> Entry:
    """OTLP lists them as keys with typed values."""
    given = decoded(holder.get("attributes")) or {}
    return dict(given) if isinstance(given, dict) else {pair["key"]: _value(pair.get("value")) for pair in given}


def _value(typed: Any) -> Any:
    match typed:
        case {"arrayValue": array}:
            return [_value(item) for item in array.get("values", [])]
        case {"kvlistValue": pairs}:
            return _attributes({"attributes": pairs.get("values", [])})
    return next(iter(typed.values()), None) if isinstance(typed, dict) else typed
