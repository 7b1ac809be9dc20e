"""Langfuse's exports: a trace with its observations, or an observation a record."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.call import Call, decoded, first_of, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.formats.base import ROLES
from prunebench.history import times


def matches(record: Entry) -> bool:
    is_a_trace = isinstance(record.get("observations"), list)
    is_an_observation = not record.keys().isdisjoint(("traceId", "trace_id")) and str(record.get("type")).isupper()
    is_a_page_of_them = any(map(_is_observation, _page(record)[:1]))
    return is_a_trace or is_an_observation or is_a_page_of_them


def _page(record: Entry) -> list[Any]:
    return record["data"] if isinstance(record.get("data"), list) else []


def _is_observation(value: Any) -> bool:
    return isinstance(value, dict) and matches(value)


def calls(record: Entry) -> Iterator[Call]:
    session = (record.get("trace") or record).get("sessionId")
    for each in record.get("observations") or _page(record) or [record]:
        if not isinstance(each, dict):
            continue
        if "observations" in each and each is not record:
            yield from calls(each)
        elif each.get("type") == "GENERATION" and (request := request_of(each.get("input"))):
            yield _call(each, request, session)


def _call(generation: Entry, request: Entry, session: str | None) -> Call:
    usage = decoded(first_of(generation, "usageDetails", "usage_details", "usage"))
    return Call(
        request=_with_tools_apart(request),
        reply=reply_of(generation.get("output")),
        kind="Langfuse",
        time=times.seconds(first_of(generation, "startTime", "start_time")),
        model=generation.get("model"),
        usage=recorded(_without_its_own_sum(usage), generation.get("totalCost")),
        session=session or first_of(generation, "traceId", "trace_id"),
    )


def _without_its_own_sum(usage: Any) -> Any:
    """Given no total, Langfuse adds up all the fields, whether or not one is a part of another."""
    if not isinstance(usage, dict):
        return usage
    parts = {name: count for name, count in usage.items() if name != "total"}
    return parts if usage.get("total") == sum(count for count in parts.values() if type(count) is int) else usage


def _with_tools_apart(request: Entry) -> Entry:
    """LangChain's handler lists the tool definitions among the messages."""
    tools, messages = [], []
    for message in request["messages"]:
        content = message.get("content")
        if message.get("role") == "tool" and isinstance(content, dict) and "function" in content:
            tools.append(content)
        else:
            messages.append(_with_role(message))
    return request | ({"messages": messages, "tools": tools} if tools else {"messages": messages})


def _with_role(message: Entry) -> Entry:
    """Its JavaScript handler writes a tool's name as the role."""
    return message if "role" not in message or message["role"] in ROLES else message | {"role": "tool"}
