"""LangSmith's runs. Those of the type `llm` are the calls to a model."""

from collections.abc import Iterator
from typing import Any

from golden_datasets.readers.call import Call, first_of, reply_of, request_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.usage import recorded
from prunebench.history import times


def matches(record: Entry) -> bool:
    return "run_type" in record and "inputs" in record


def calls(run: Entry) -> Iterator[Call]:
    for child in run.get("child_runs") or []:
        yield from calls(child)
    if str(run.get("run_type")).lower() != "llm":
        return
    inputs, outputs, extra = dict(run["inputs"] or {}), run.get("outputs") or {}, run.get("extra") or {}
    parameters, metadata = extra.get("invocation_params") or {}, extra.get("metadata") or {}
    if parameters.get("tools"):
        inputs.setdefault("tools", parameters["tools"])
    if request := request_of(inputs | {"messages": _first_of_a_batch(inputs.get("messages"))}):
        generation = _first_of_a_batch(outputs.get("generations"))
        yield Call(
            request=request,
            reply=_reply(generation[0]) if generation else reply_of(outputs),
            kind="LangSmith",
            time=times.seconds(run.get("start_time")),
            model=request.get("model") or metadata.get("ls_model_name") or parameters.get("model"),
            usage=recorded(_usage(run, outputs)),
            # A run's own `session_id` is its project.
            session=first_of(metadata, "thread_id", "session_id", "conversation_id"),
        )


def _first_of_a_batch(value: Any) -> Any:
    """LangChain wraps a call's messages, and its generations, in one more list."""
    return value[0] if isinstance(value, list) and value and isinstance(value[0], list) else value


def _reply(generation: Entry) -> list[Entry]:
    return [generation["message"]] if generation.get("message") else reply_of(generation.get("text"))


def _usage(run: Entry, outputs: Entry) -> Any:
    reported = first_of(outputs, "usage", "usage_metadata") or first_of(
        outputs.get("llm_output") or {}, "token_usage", "usage"
    )
    return reported or {name: run[name] for name in ("prompt_tokens", "completion_tokens") if run.get(name)}
