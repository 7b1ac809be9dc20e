"""Spans in the conventions of OpenTelemetry GenAI, OpenInference or Google's ADK, bare or wrapped as OTLP."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.call import Call, decoded, first_of, reply_of, request_of
from golden_datasets.readers.transcript import Entry, call
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_LISTS = ("spans", "resourceSpans", "scopeSpans", "resource_spans", "scope_spans")
_ROLES = {"tool-call": "assistant", "tool-response": "user"}  # smolagents' own
_NOT_MODEL_CALLS = ("invoke_agent", "create_agent", "execute_tool", "embeddings", "invoke_workflow")


def matches(record: Entry) -> bool:
    is_span = "attributes" in record and not record.keys().isdisjoint(
        ("span_id", "spanId", "context", "trace_id", "traceId")
    )
    return is_span or any(isinstance(record.get(key), list) for key in _LISTS)


def calls(record: Entry) -> Iterator[Call]:
    for key in _LISTS:
        for inner in record.get(key) or []:
            yield from calls(inner)
    yield from _own_call(record)


def _own_call(span: Entry) -> Iterator[Call]:
    events = [(first_of(event, "name", "event_name") or "", _attributes(event)) for event in _events(span)]
    attributes = _attributes(span)
    for _, more in events:
        attributes |= {key: value for key, value in more.items() if key.startswith("gen_ai.")}
    if not _is_a_model_call(attributes):
        return
    sent, received = _messages(attributes, events)
    if request := request_of(sent):
        yield Call(
            request=request | _system_and_tools(attributes),
            reply=reply_of(received),
            kind="traces",
            time=times.seconds(first_of(span, "start_time", "startTimeUnixNano", "startTime")),
            model=first_of(attributes, "gen_ai.request.model", "gen_ai.response.model", "llm.model_name"),
            usage=recorded(_usage(attributes), cache_is_within=True),
            session=first_of(attributes, "gen_ai.conversation.id", "session.id")
            or first_of(span, "trace_id", "traceId"),
        )


def _events(span: Entry) -> list[Entry]:
    return first_of(span, "events", "span_events") or []


def _is_a_model_call(attributes: Entry) -> bool:
    is_another_operation = attributes.get("gen_ai.operation.name") in _NOT_MODEL_CALLS
    return not is_another_operation and attributes.get("openinference.span.kind", "LLM") == "LLM"


def _system_and_tools(attributes: Entry) -> Entry:
    tools = decoded(attributes.get("gen_ai.tool.definitions"))
    if not tools:
        listed = _listed(_nested(attributes, "llm.tools."))
        tools = [decoded(each.get("tool", {}).get("json_schema")) for each in listed]
    system = decoded(attributes.get("gen_ai.system_instructions"))
    if isinstance(system, list):
        system = "\n".join(str(part.get("content")) for part in system)
    return {name: value for name, value in (("tools", tools), ("system", system)) if value}


def _usage(attributes: Entry) -> Entry:
    return {
        key.removeprefix(prefix): value
        for prefix in ("gen_ai.usage.", "llm.token_count.")
        for key, value in attributes.items()
        if key.startswith(prefix)
    }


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
    said, replies = [], []
    for name, event in events:
        if name.endswith(".message"):  # such as gen_ai.user.message
            said.append({"role": name.split(".")[1], "content": decoded(event.get("content"))})
        elif name == "gen_ai.choice":
            replies.append({"role": "assistant", "content": decoded(event.get("message"))})
    return said, replies


def _flattened(attributes: Entry, prefix: str) -> list[Entry]:
    """Messages from attributes such as `llm.input_messages.0.message.role`."""
    return [_message(each.get("message", each)) for each in _listed(_nested(attributes, prefix))]


def _message(fields: Entry) -> Entry:
    role = fields.get("role") or "assistant"
    texts = (part.get("message_content", {}).get("text") for part in _listed(fields.get("contents")))
    entry = {"role": _ROLES.get(role, role), "content": fields.get("content") or "\n".join(filter(None, texts))}
    if made := _listed(fields.get("tool_calls")):
        entry["tool_calls"] = [_call(each.get("tool_call", each)) for each in made]
    if answered := fields.get("tool_call_id"):
        entry["tool_call_id"] = answered
    return entry


def _call(fields: Entry) -> Entry:
    function = fields.get("function", fields)
    return call(fields.get("id"), function.get("name"), function.get("arguments"))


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
