"""Langfuse's exports: a trace with its observations, or an observation a record."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.calls.call import Call, decoded, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.formats.base import ROLES
from prunebench.history import times


def matches(record: Entry) -> bool:
    is_observation = not record.keys().isdisjoint(("traceId", "trace_id")) and str(record.get("type")).isupper()
    return (
        isinstance(record.get("observations"), list) or is_observation or any(map(_is_observation, _page(record)[:1]))
    )


def _page(record: Entry) -> list[Any]:
    return record["data"] if isinstance(record.get("data"), list) else []


def _is_observation(value: Any) -> bool:
    return isinstance(value, dict) and matches(value)


def calls(record: Entry) -> Iterator[Call]:
    trace = record.get("trace") or record
    for each in record.get("observations") or _page(record) or [record]:
        if isinstance(each, dict) and "observations" in each and each is not record:
            yield from calls(each)
        elif isinstance(each, dict) and each.get("type") == "GENERATION" and (request := request_of(each.get("input"))):
            # LangChain's handler lists the tool definitions among the messages.
            tools = [
                m["content"]
                for m in request["messages"]
                if m.get("role") == "tool" and "function" in _keys(m.get("content"))
            ]
            messages = [_with_role(m) for m in request["messages"] if not tools or m.get("content") not in tools]
            yield Call(
                request | {"messages": messages} | ({"tools": tools} if tools else {}),
                reply_of(each.get("output")),
                "Langfuse",
                times.seconds(each.get("startTime") or each.get("start_time")),
                each.get("model"),
                recorded(
                    decoded(each.get("usageDetails") or each.get("usage_details") or each.get("usage")),
                    each.get("totalCost"),
                ),
                trace.get("sessionId") or each.get("traceId") or each.get("trace_id"),
            )


def _with_role(message: Entry) -> Entry:
    """Its JavaScript handler writes a tool's name as the role."""
    return message if "role" not in message or message["role"] in ROLES else message | {"role": "tool"}


def _keys(content: Any) -> list[str]:
    return list(content) if isinstance(content, dict) else []
