"""The Agent Trajectory Interchange Format: a run a file, whose steps hold their calls, results and usage."""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import COMPACTED, Entry, Transcript, call, text_of
from golden_datasets.readers.usage import recorded
from prunebench.history import times


def matches(event: Entry) -> bool:
    return str(event.get("schema_version")).startswith("ATIF") and "steps" in event


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    for record in records:
        yield _transcript(record, name)


def _transcript(run: Record, name: str) -> Transcript:
    agent = run.value.get("agent") or {}
    transcript = Transcript(name, "ATIF", "openai", part_of=name.partition(".cont-")[0])
    if tools := agent.get("tool_definitions"):
        transcript.around = {"tools": tools}
    node = None
    for step in run.value["steps"]:
        if _replaces_the_history(step):
            transcript.notes.append(COMPACTED)
            node = None
            continue
        where, time = f"{run.where}, step {step.get('step_id')}", times.seconds(step.get("timestamp"))
        entry = _entry(step)
        node = transcript.add(
            node,
            entry,
            where,
            time,
            is_reply=step.get("source") == "agent",
            model=step.get("model_name") or agent.get("model_name"),
            usage=recorded(step.get("metrics")),
            billed=not step.get("is_copied_context"),
        )
        for result in _results(step, [made["id"] for made in entry.get("tool_calls", [])]):
            node = transcript.add(node, result, where, time)
    return transcript


def _replaces_the_history(step: Entry) -> bool:
    match step:
        case {"extra": {"context_management": {"boundary": "replace"}}}:
            return True
    return False


def _entry(step: Entry) -> Entry:
    calls = [
        call(c.get("tool_call_id"), c.get("function_name"), c.get("arguments")) for c in step.get("tool_calls") or []
    ]
    extras = {"tool_calls": calls, "reasoning_content": step.get("reasoning_content")}
    role = {"agent": "assistant"}.get(step.get("source", ""), step.get("source"))
    return {"role": role, "content": text_of(step.get("message")), **{k: v for k, v in extras.items() if v}}


def _results(step: Entry, call_ids: list[str]) -> Iterator[Entry]:
    """A result that names no call answers the last one or, with no calls, is sent as the user's."""
    texts: dict[str | None, list[str]] = {}
    for result in (step.get("observation") or {}).get("results") or []:
        id = (
            result.get("source_call_id") if result.get("source_call_id") in call_ids else next(reversed(call_ids), None)
        )
        texts.setdefault(id, []).append(text_of(result.get("content")))
    for id in call_ids if texts else []:
        yield {"role": "tool", "tool_call_id": id, "content": "\n".join(texts.get(id, []))}
    if text := "\n".join(texts.get(None, [])):
        yield {"role": "user", "content": text}
