"""pi's sessions: an event a line, with usage and dollars. Later versions branch by `parentId`."""

from collections.abc import Iterable, Iterator
from typing import Any

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Node, Transcript, call, text_of
from golden_datasets.readers.usage import recorded
from prunebench.history import times


def matches(event: Entry) -> bool:
    is_message = event.get("type") == "message" and isinstance(event.get("message"), dict)
    return is_message or (event.get("type") == "session" and "cwd" in event)


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    transcript, by_id, node = Transcript(name, "pi", "openai"), dict[str, Node | None](), None
    for record in records:
        event, time = record.value, times.seconds(record.value.get("timestamp"))
        node = by_id.get(event.get("parentId"), node)
        if event.get("type") == "compaction":
            node = _compacted(transcript, node, by_id.get(event.get("firstKeptEntryId")), event, record.where)
        elif event.get("type") == "message" and (entry := _entry(message := event["message"])):
            usage, is_reply = recorded(message.get("usage")), entry["role"] == "assistant"
            if usage or message.get("stopReason") not in ("aborted", "error"):
                if message.get("stopReason") in ("aborted", "error"):  # it was billed, but its calls never ran
                    entry = {"role": "assistant", "content": entry["content"] or "(aborted)"}
                node = transcript.add(
                    node, entry, record.where, time, is_reply=is_reply, model=message.get("model"), usage=usage
                )
        if "id" in event:
            by_id[event["id"]] = node
    yield transcript


def _entry(message: Entry) -> Entry | None:
    content: Any = message.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    match message.get("role"):
        case "user":
            return {"role": "user", "content": text_of(content)}
        case "bashExecution":
            return {"role": "user", "content": f"Ran `{message.get('command')}`\n{message.get('output') or ''}"}
        case "toolResult":
            return {"role": "tool", "tool_call_id": message.get("toolCallId"), "content": text_of(content)}
        case "assistant":
            calls = [
                call(b.get("id"), b.get("name"), b.get("arguments")) for b in blocks if b.get("type") == "toolCall"
            ]
            extras = {"tool_calls": calls, "reasoning_content": "".join(b.get("thinking") or "" for b in blocks)}
            return {"role": "assistant", "content": text_of(content).strip(), **{k: v for k, v in extras.items() if v}}
    return None


def _compacted(transcript: Transcript, last: Node | None, first_kept: Node | None, event: Entry, where: str) -> Node:
    """The summary, and then the messages that pi kept."""
    transcript.notes.append("the agent compacted its own history, and each stretch is replayed apart")
    kept: list[Node] = []
    while last and first_kept and first_kept not in kept[-1:]:
        kept.append(last)
        last = last.parent
    node = transcript.add(None, {"role": "user", "content": str(event.get("summary"))}, where)
    for old in reversed(kept):
        node = transcript.add(node, old.entries[0], old.where, old.time)
    return node
