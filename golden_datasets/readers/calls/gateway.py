"""A gateway's log: LiteLLM's payloads and spend logs, Helicone's, or any record with a request and its response."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.calls.call import Call, decoded, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_REQUESTS = ("request", "request_body", "proxy_server_request")
_RESPONSES = ("response", "response_body")
_TIMES = ("startTime", "start_time", "request_created_at", "created_at", "timestamp", "time", "ts")
_DOLLARS = ("response_cost", "spend", "cost", "cost_usd")


def _first(record: Entry, names: tuple[str, ...]) -> Any:
    return next((record[name] for name in names if record.get(name)), None)


def matches(record: Entry) -> bool:
    from_litellm = "messages" in record and not record.keys().isdisjoint(("call_type", "response_cost", "startTime"))
    if record.keys().isdisjoint((*_RESPONSES, "error")) and not from_litellm:
        return False
    return (
        from_litellm
        or any(name in record for name in _REQUESTS)
        or ("messages" in record and isinstance(record.get("response"), dict))
    )


def calls(record: Entry) -> Iterator[Call]:
    sent, response = (_body(_first(record, names)) for names in (_REQUESTS, _RESPONSES))
    parameters = record["model_parameters"] if isinstance(record.get("model_parameters"), dict) else {}
    around = {name: record[name] for name in ("system", "tools") if name in record}
    if request := request_of(sent) or request_of({**parameters, **around, "messages": record.get("messages")}):
        body = response if isinstance(response, dict) else {}
        usage = _first(body, ("usage", "usageMetadata")) or decoded(record.get("usage")) or record
        yield Call(
            request,
            [] if record.get("status") == "failure" else reply_of(response),
            "a gateway's calls",
            times.seconds(_first(record, _TIMES) or body.get("created")),
            request.get("model") or record.get("model") or body.get("model"),
            recorded(usage, decoded(_first(record, _DOLLARS))),
            _first(record, ("session_id", "conversation_id", "thread_id")),
            body.get("id"),
        )


def _body(value: Any) -> Any:
    value = decoded(value)
    return decoded(value["body"]) if isinstance(value, dict) and "body" in value else value
