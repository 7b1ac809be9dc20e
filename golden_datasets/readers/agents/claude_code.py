"""Claude Code's saved sessions and `stream-json`. One reply is split over lines that share its id."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import COMPACTED, Entry, Node, Transcript, text_of
from golden_datasets.readers.usage import recorded
from prunebench.formats.base import as_text
from prunebench.history import times

_SUMMARY = "This session is being continued from a previous conversation"
_BOOKKEEPING = {
    *("system", "summary", "progress", "result", "file-history-snapshot", "custom-title", "ai-title", "agent-name"),
    *("last-prompt", "permission-mode", "pr-link", "tag", "stream_event", "rate_limit_event", "tool_progress"),
}
# Attachments that the runtime puts into the next request, each with the place of its text.
_SHOWN_TO_THE_MODEL = {
    "nested_memory": ("content", "content"),
    "file": ("content", "file", "content"),
    "edited_text_file": ("snippet",),
    "compact_file_reference": ("filename",),
    "skill_listing": ("content",),
    "task_reminder": ("content",),
    "todo_reminder": ("content",),
    "hook_additional_context": ("content",),
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedLines",),
    "mcp_instructions_delta": ("addedBlocks",),
}
_SHOWN_TO_THE_USER = {"command_permissions", "hook_success", "hook_system_message", "hook_non_blocking_error"}


def matches(event: Entry) -> bool:
    kind, message = event.get("type"), _message_of(event)
    if kind in ("user", "assistant"):
        return "role" in message
    if kind == "system":
        return "init" in (event.get("subtype"), message.get("subtype"))
    return "leafUuid" in event or kind in ("file-history-snapshot", "queue-operation")


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    session = _Session(name, seen)
    for record in records:
        event, message = record.value, _message_of(record.value)
        content = message.get("content")
        if event.get("type") == "user" and isinstance(content, str) and "<command-name>/clear<" in content:
            yield session.transcript
            session = _Session(name, seen, cleared=True)
        else:
            session.add(event, message, record.where)
    yield session.transcript


def _message_of(event: Entry) -> Entry:
    message = event.get("message")
    return message if isinstance(message, dict) else {}


def _text_at(attachment: Entry, path: tuple[str, ...]) -> str:
    node: Any = attachment
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return "\n".join(map(as_text, node)) if isinstance(node, list) else as_text(node)


def _blocks(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [{"type": "text", "text": content}]


class _Session:
    def __init__(self, name: str, seen: dict[str, str], cleared: bool = False) -> None:
        self.transcript = Transcript(name, "Claude Code", "anthropic", names_requests=True)
        self._seen, self._cleared = seen, cleared
        self._by_uuid: dict[str, Node | None] = {}
        self._replies: dict[str, Node] = {}
        self._caller: dict[str, Node] = {}  # by a call's id
        self._results: dict[Node, Node] = {}  # the message that answers a reply's calls
        self._last: dict[Any, Node | None] = {}  # of the main chain, which is None, and of each side chain
        self._queue: deque[str] = deque()  # what the user has typed during a turn
        self._typed: dict[Any, dict[str, None]] = {}  # and what of that the chain's next request sends
        self._preserved: Entry = {}  # the messages that the last compaction keeps
        self._before_summary: Node | None = None

    def add(self, event: Entry, message: Entry, where: str) -> None:
        chain = event.get("parent_tool_use_id") or (event.get("agentId", "side") if event.get("isSidechain") else None)
        if not self.transcript.nodes and not self._cleared and event.get("sessionId"):
            self.transcript.part_of = str(event["sessionId"])  # a subagent's file belongs to its session
        node = self._follow(self._parent(event, chain), event, message, chain, where)
        if self._preserved and event.get("uuid") == self._preserved.get("anchorUuid"):
            node = self._with_preserved(node)
        self._last[chain] = node
        if "uuid" in event:
            self._by_uuid[event["uuid"]] = node

    def _parent(self, event: Entry, chain: Any) -> Node | None:
        uuid = event.get("parentUuid")
        if uuid is None and "parentUuid" in event and event.get("isSidechain"):
            return None
        node = self._by_uuid[uuid] if uuid in self._by_uuid else self._last.get(chain)
        return self._results.get(node, node) if node else None

    def _follow(self, parent: Node | None, event: Entry, message: Entry, chain: Any, where: str) -> Node | None:
        """The last message of the history after this event."""
        kind = event.get("type")
        if kind in ("user", "assistant"):
            return self._message(parent, event, message, chain, where)
        if "compact_boundary" in (event.get("subtype"), message.get("subtype")):
            self.transcript.notes.append(COMPACTED)
            self._preserved = (event.get("compactMetadata") or {}).get("preservedSegment") or {}
            return None
        if kind == "queue-operation":
            self._change_queue(event)
        elif kind == "attachment":
            self._attach(event.get("attachment") or {}, chain)
        elif kind not in _BOOKKEEPING:
            self.transcript.unknown[f"the record {kind}"] += 1
        return parent

    def _message(self, parent: Node | None, event: Entry, message: Entry, chain: Any, where: str) -> Node | None:
        if not message.get("content") or message.get("model") == "<synthetic>":
            return parent
        time = times.seconds(event.get("timestamp"))
        if event["type"] == "assistant":
            return self._reply(parent, message, chain, where, time)
        if event.get("isCompactSummary") or text_of(message["content"]).startswith(_SUMMARY):
            parent, self._before_summary = self._before_summary, None
        return self._user(parent, message["content"], where, time)

    def _with_preserved(self, anchor: Node | None) -> Node | None:
        """They follow the summary or, where the anchor is the boundary itself, come before it."""
        segment, self._preserved = self._preserved, {}
        first, last = (self._by_uuid.get(segment.get(end, "")) for end in ("headUuid", "tailUuid"))
        node = self._by_uuid[segment.get("tailUuid", "")] = self.transcript.carry_over(first, last, anchor)
        self._before_summary = None if anchor else node
        return node

    def _change_queue(self, event: Entry) -> None:
        """Older versions write no attachment. There, what is removed from the queue has gone into the running turn."""
        operation = event.get("operation")
        if operation == "enqueue":
            self._queue.append(text_of(event.get("content")))
        elif operation == "remove" and self._queue:
            text = text_of(event.get("content")) or self._queue[0]
            self._queue.remove(text if text in self._queue else self._queue[0])
            self._typed.setdefault(None, {})[text] = None
        elif operation == "dequeue" and self._queue:
            self._queue.popleft()
        else:
            self._queue.clear()

    def _attach(self, attachment: Entry, chain: Any) -> None:
        kind = attachment.get("type")
        if kind == "queued_command":
            self._typed.setdefault(chain, {})[text_of(attachment.get("prompt"))] = None
        elif kind in _SHOWN_TO_THE_MODEL:
            if text := _text_at(attachment, _SHOWN_TO_THE_MODEL[kind]):
                name = attachment.get("filename") or attachment.get("path") or ""
                self._typed.setdefault(chain, {})[f"<{kind}> {name}\n{text}"] = None
        elif kind not in _SHOWN_TO_THE_USER:
            self.transcript.unknown[f"the attachment {kind}"] += 1

    def _with_typed(self, parent: Node | None, chain: Any, where: str, time: float | None) -> Node | None:
        """What was typed during the turn ends the message before the reply. A tag opens a notice of the runtime's."""
        texts = [
            f"<system-reminder>{text}</system-reminder>" if text.startswith("<") else text
            for text in self._typed.pop(chain, {})
            if text.strip()
        ]
        if not texts:
            return parent
        if not parent or parent.entries[0]["role"] != "user":
            parent = self.transcript.add(parent, {"role": "user", "content": []}, where, time)
        blocks = _blocks(parent.entries[0]["content"]) + [{"type": "text", "text": text} for text in texts]
        parent.entries[0] = {"role": "user", "content": blocks}
        return parent

    def _reply(self, parent: Node | None, message: Entry, chain: Any, where: str, time: float | None) -> Node:
        id, blocks, usage = message.get("id") or where, _blocks(message["content"]), message.get("usage")
        if not (node := self._replies.get(id)):
            parent = self._with_typed(parent, chain, where, time)
            entry = {"role": "assistant", "content": []}
            node = self.transcript.add(parent, entry, where, time, is_reply=True, model=message.get("model"))
            self._replies[id], node.usage = node, recorded(usage)
            self._note_a_copy(node, key=f"{id} {hash((str(blocks[0])[:200], node.usage and node.usage[:3]))}")
        elif usage and (not node.usage or usage.get("output_tokens", 0) > node.usage.output):
            node.usage = recorded(usage)
        self._extend(node, blocks)
        return node

    def _extend(self, reply: Node, blocks: list[Any]) -> None:
        held = reply.entries[0]["content"]
        held += [block for block in blocks if block not in held]
        for block in blocks:
            if isinstance(block, dict) and "id" in block:
                self._caller[block["id"]] = reply

    def _note_a_copy(self, reply: Node, key: str) -> None:
        """A resumed or forked session's file starts with a copy of the earlier one, sometimes under new times."""
        reply.billed = key not in self._seen
        self.transcript.part_of = self._seen.setdefault(key, self.transcript.part_of or self.transcript.id)

    def _user(self, parent: Node | None, content: Any, where: str, time: float | None) -> Node | None:
        first = content[0] if isinstance(content, list) and isinstance(content[0], dict) else {}
        if not (caller := self._caller.get(first.get("tool_use_id", ""))):
            if parent is None and first.get("type") == "tool_result":
                # Accepting a plan can open a new session with the old one's last result, which no provider would take.
                content = [block for block in content if block.get("type") != "tool_result"]
            return self.transcript.add(parent, {"role": "user", "content": content}, where, time) if content else None
        if not (node := self._results.get(caller)):
            node = self._results[caller] = self.transcript.add(caller, {"role": "user", "content": []}, where)
        blocks = node.entries[0]["content"]
        blocks[:] = sorted(blocks + content, key=lambda block: block.get("type") != "tool_result")
        node.time = time
        return node
