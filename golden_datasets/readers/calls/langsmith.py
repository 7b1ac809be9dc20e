"""LangSmith's runs, as its SDK, its command line and its bulk export write them. Those of the type `llm` are calls."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.call import Call, decoded, first_of, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.history import times
from prunebench.history.conversations import Recorded

_THREAD_KEYS = (
    "thread_id",
    "session_id",
    "conversation_id",
)  # of the metadata; a run's own `session_id` is its project


def matches(record: Entry) -> bool:
    return "run_type" in record and ("inputs" in record or "trace_id" in record)


def calls(run: Entry) -> Iterator[Call]:
    for child in decoded(run.get("child_runs")) or []:
        yield from calls(child)
    if str(run.get("run_type")).lower() == "llm":
        yield _call(run)


def _call(run: Entry) -> Call:
    outputs, extra = _object(run, "outputs"), _object(run, "extra")
    parameters = _object(extra, "invocation_params")
    metadata = _object(extra, "metadata") or _object(run, "custom_metadata")
    request = _request(_object(run, "inputs"), parameters)
    generation = (_first_of_a_batch(outputs.get("generations")) or [{}])[0]
    message = _object(generation, "message")
    fields = _object(message, "kwargs") or message
    return Call(
        request=request,
        reply=[message] if message else reply_of(generation.get("text") or outputs),
        kind="LangSmith",
        time=times.seconds(run.get("start_time")),
        model=request.get("model")
        or metadata.get("ls_model_name")
        or first_of(parameters, "model", "model_name")
        or first_of(_object(fields, "response_metadata"), "model_name", "model"),
        usage=_usage(run, outputs, fields, metadata),
        session=first_of(metadata, *_THREAD_KEYS) or run.get("thread_id"),
    )


def _object(holder: Entry, name: str) -> Entry:
    """The bulk export holds each as JSON text."""
    value = decoded(holder.get(name))
    return value if isinstance(value, dict) else {}


def _request(inputs: Entry, parameters: Entry) -> Entry:
    tools = {"tools": parameters["tools"]} if parameters.get("tools") else {}
    return request_of(tools | inputs | {"messages": _first_of_a_batch(inputs.get("messages"))}) or {}


def _first_of_a_batch(value: Any) -> Any:
    """LangChain wraps a call's messages, and its generations, in one more list."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], list) else value


def _usage(run: Entry, outputs: Entry, reply: Entry, metadata: Entry) -> Recorded | None:
    """From the fullest record of it. The run's own totals may leave out what was cached."""
    totals = {
        "prompt_tokens": run.get("prompt_tokens"),
        "completion_tokens": run.get("completion_tokens"),
        "input_token_details": _object(run, "prompt_token_details"),
    }
    places = (
        first_of(outputs, "usage", "usage_metadata"),
        first_of(_object(outputs, "llm_output"), "token_usage", "usage"),
        reply.get("usage_metadata"),
        _object(metadata, "usage_metadata"),
        totals,
        run.get("token_usage"),
    )
    return next(filter(None, map(recorded, places)), None)
