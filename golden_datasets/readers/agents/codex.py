"""Codex's rollouts: an event a line, with the items of the Responses API and a token count after each reply."""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Node, Transcript
from golden_datasets.readers.usage import recorded
from prunebench.history import times


def matches(event: Entry) -> bool:
    return event.get("type") in ("session_meta", "response_item", "turn_context", "event_msg") and "payload" in event


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    transcript, model = Transcript(name, "Codex", "responses"), None
    node: Node | None = None
    reply: Node | None = None
    for record in records:
        kind, item, time = (
            record.value.get("type"),
            record.value.get("payload") or {},
            times.seconds(record.value.get("timestamp")),
        )
        model = item.get("model") or model
        if kind == "session_meta" and isinstance(instructions := item.get("base_instructions"), dict):
            transcript.around["instructions"] = instructions.get("text")
        elif kind == "compacted":
            transcript.notes.append("the agent compacted its own history, and each stretch is replayed apart")
            node = None
            for kept in item.get("replacement_history") or [
                {"role": "user", "content": item.get("message") or "(compacted)"}
            ]:
                node = transcript.add(node, kept, record.where, time)
        elif kind == "event_msg" and item.get("type") == "token_count" and reply and not reply.usage:
            reply.usage = recorded((item.get("info") or {}).get("last_token_usage"))
        elif kind == "response_item" and item.get("type") != "ghost_snapshot":
            if item.get("role", "assistant") != "assistant" or str(item.get("type")).endswith("_output"):
                node = transcript.add(node, item, record.where, time)
            elif node and node is reply and not reply.usage:
                node.entries.append(item)
            else:
                node = reply = transcript.add(node, item, record.where, time, is_reply=True, model=model)
    yield transcript
