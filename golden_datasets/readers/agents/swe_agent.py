"""SWE-agent's `.traj` files: a run each, whose `history` is chat messages with fields of its own."""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Transcript


def matches(event: Entry) -> bool:
    history = event.get("history")
    return isinstance(history, list) and any(isinstance(m, dict) and "agent" in m and "role" in m for m in history[:3])


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    for record in records:
        transcript, node = Transcript(name, "SWE-agent", "openai"), None
        for message in record.value["history"]:
            entry = {key: message[key] for key in ("role", "content", "tool_calls") if message.get(key) is not None}
            if ids := message.get("tool_call_ids"):
                entry["tool_call_id"] = ids[0]
            is_reply = entry["role"] == "assistant"
            node = transcript.add(
                node, {"content": "", **entry}, record.where, is_reply=is_reply, billed=not message.get("is_demo")
            )
        yield transcript
