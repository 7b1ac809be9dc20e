"""A gateway's log: LiteLLM's payloads and spend logs, Helicone's, or any record with a request and its response."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.call import Call, decoded, first_of, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_REQUESTS = ("request", "request_body", "proxy_server_request")
_RESPONSES = ("response", "response_body")
_TIMES = ("startTime", "start_time", "request_created_at", "created_at", "timestamp", "time", "ts")
_DOLLARS = ("response_cost", "spend", "cost", "cost_usd")
_NO_USAGE = (*_REQUESTS, *_RESPONSES, "metadata", "hidden_params", "model_parameters", "model_map_information")


def matches(record: Entry) -> bool:
    if "messages" in record and not record.keys().isdisjoint(("call_type", "response_cost", "startTime")):
        return True  # LiteLLM's
    if "messages" in record and isinstance(record.get("response"), dict):
        return True
    return not record.keys().isdisjoint(_REQUESTS) and not record.keys().isdisjoint((*_RESPONSES, "error"))


def calls(record: Entry) -> Iterator[Call]:
    if not (request := _request(record)):
        return
    response = _body(first_of(record, *_RESPONSES))
    body = response if isinstance(response, dict) else {}
    yield Call(
        request=request,
        reply=[] if record.get("status") == "failure" else reply_of(response),
        kind="a gateway's calls",
        time=times.seconds(first_of(record, *_TIMES) or body.get("created")),
        model=request.get("model") or record.get("model") or body.get("model"),
        usage=recorded(_usage(record, body), decoded(first_of(record, *_DOLLARS))),
        session=first_of(record, "session_id", "conversation_id", "thread_id"),
        id=body.get("id"),
    )


def _usage(record: Entry, response: Entry) -> Any:
    """In the response, under `usage`, or as fields of the record itself."""
    if usage := first_of(response, "usage", "usageMetadata") or decoded(record.get("usage")):
        return usage
    return {name: value for name, value in record.items() if name not in _NO_USAGE}


def _request(record: Entry) -> Entry | None:
    """As it was sent or, failing that, from the record's own fields."""
    parameters = record["model_parameters"] if isinstance(record.get("model_parameters"), dict) else {}
    own = {name: record[name] for name in ("system", "tools", "messages") if name in record}
    return request_of(_body(first_of(record, *_REQUESTS))) or request_of(parameters | own)


def _body(value: Any) -> Any:
    value = decoded(value)
    return decoded(value["body"]) if isinstance(value, dict) and "body" in value else value
