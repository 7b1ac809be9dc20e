"""pi's sessions: an event a line, with usage and dollars. Later versions branch by `parentId`.

github.com/badlogic/pi-mono, packages/coding-agent/src/core/session-manager.ts and messages.ts
"""

from collections.abc import Iterable, Iterator

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import COMPACTED, Entry, Node, Transcript, call, text_of
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_BOOKKEEPING = ("thinking_level_change", "model_change", "custom", "label", "session_info")


def matches(event: Entry) -> bool:
    is_message = event.get("type") == "message" and isinstance(event.get("message"), dict)
    return is_message or (event.get("type") == "session" and "cwd" in event)


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    session = _Session(name)
    for record in records:
        session.add(record.value, record.where)
    yield session.transcript


class _Session:
    def __init__(self, name: str) -> None:
        self.transcript = Transcript(name, "pi", "openai")
        self._last: Node | None = None
        self._last_at: dict[object, Node | None] = {}  # the history's last message after each event, by its id
        self._before: dict[object, Node | None] = {}  # and before it

    def add(self, event: Entry, where: str) -> None:
        if event.get("parentId") in self._last_at:
            self._last = self._last_at[event["parentId"]]
        elif "parentId" in event and event["parentId"] is None:
            self._last = None
        id = event.get("id", len(self._before))  # the first version names an event by its place
        self._before[id] = self._last
        self._last = self._last_at[id] = self._follow(event, where, times.seconds(event.get("timestamp")))

    def _follow(self, event: Entry, where: str, time: float | None) -> Node | None:
        kind = event.get("type")
        if kind == "message":
            return self._message(event["message"], where, time)
        if kind == "compaction":
            return self._compacted(event, where)
        if kind in ("branch_summary", "custom_message"):
            text = text_of(event.get("summary") or event.get("content"))
            return self.transcript.add(self._last, _user(text), where, time) if text else self._last
        if kind == "session":
            self.transcript.forked = bool(event.get("parentSession") or event.get("branchedFrom"))
        elif kind not in _BOOKKEEPING:
            self.transcript.unknown[f"the record {kind}"] += 1
        return self._last

    def _message(self, message: Entry, where: str, time: float | None) -> Node | None:
        role, text = message.get("role"), text_of(message.get("content"))
        if role == "assistant":
            return self._reply(message, where, time)
        if message.get("excludeFromContext"):
            return self._last
        if role == "toolResult":
            entry = {"role": "tool", "tool_call_id": message.get("toolCallId"), "content": text}
            if message.get("isError"):
                entry["is_error"] = True
        elif role == "bashExecution":
            entry = _user(f"Ran `{message.get('command')}`\n{message.get('output') or ''}")
        elif role in ("user", "custom", "hookMessage"):
            entry = _user(text)
        else:
            self.transcript.unknown[f"the role {role}"] += 1
            return self._last
        return self.transcript.add(self._last, entry, where, time)

    def _reply(self, message: Entry, where: str, time: float | None) -> Node | None:
        entry, usage = _assistant(message.get("content")), recorded(message.get("usage"))
        if message.get("stopReason") in ("aborted", "error"):
            if not usage:
                return self._last
            entry = {"role": "assistant", "content": entry["content"] or "(aborted)"}  # billed, but no call ran
        return self.transcript.add(
            self._last, entry, where, time, is_reply=True, model=message.get("model"), usage=usage
        )

    def _compacted(self, event: Entry, where: str) -> Node | None:
        """The summary, and then the messages that pi kept. The first event that it names may be no message."""
        self.transcript.notes.append(COMPACTED)
        first_kept = event.get("firstKeptEntryId", event.get("firstKeptEntryIndex"))
        path = self._last.path() if self._last and first_kept in self._before else []
        first = next((node for node in path if node.parent is self._before[first_kept]), None)
        summary = self.transcript.add(None, _user(str(event.get("summary"))), where)
        return self.transcript.carry_over(first, self._last, summary)


def _user(text: str) -> Entry:
    return {"role": "user", "content": text}


def _assistant(content: object) -> Entry:
    entry: Entry = {"role": "assistant", "content": text_of(content).strip()}
    if not isinstance(content, list):
        return entry
    thinking = ""
    for block in content:
        if not isinstance(block, dict):
            continue
        thinking += block.get("thinking") or ""
        if block.get("type") == "toolCall":
            entry.setdefault("tool_calls", []).append(call(block.get("id"), block.get("name"), block.get("arguments")))
    if thinking:
        entry["reasoning_content"] = thinking
    return entry
