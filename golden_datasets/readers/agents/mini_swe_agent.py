"""mini-swe-agent's `.traj.json` files: a run each, whose chat messages carry the response under `extra`."""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Transcript
from golden_datasets.readers.usage import recorded

_SENT = ("role", "content", "tool_calls", "tool_call_id", "reasoning_content", "thinking_blocks")
_UNPARSED = {"role": "assistant", "content": "(a reply that could not be parsed)"}


def matches(event: Entry) -> bool:
    return str(event.get("trajectory_format")).startswith("mini-swe-agent") and "messages" in event


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    for record in records:
        run, node = record.value, None
        transcript = Transcript(run.get("instance_id") or name.removesuffix(".traj"), "mini-swe-agent", "openai")
        for message in run["messages"]:
            extra = message.get("extra") or {}
            time, paid = extra.get("timestamp"), _paid(extra)
            if message["role"] == "assistant":
                node = transcript.add(node, _entry(message, extra), record.where, time, is_reply=True, **paid)
            elif message["role"] != "exit":
                if paid:  # for a reply that could not be parsed, of which only the complaint is kept
                    transcript.add(node, _UNPARSED, record.where, time, is_reply=True, **paid)
                node = transcript.add(node, _entry(message, extra), record.where, time)
        yield transcript


def _entry(message: Entry, extra: Entry) -> Entry:
    entry = {"content": "", **{key: message[key] for key in _SENT if message.get(key) is not None}}
    return entry | {"is_error": True} if extra.get("returncode") else entry


def _paid(extra: Entry) -> Entry:
    if not isinstance(response := extra.get("response"), dict):
        return {}
    return {"model": response.get("model"), "usage": recorded(response.get("usage"), extra.get("cost"))}
