"""Claude Code's saved sessions and `stream-json`. One reply is split over lines that share its id."""

from collections.abc import Iterable, Iterator
from typing import Any

from golden_datasets.readers.records import Record
from golden_datasets.readers.transcript import Entry, Node, Transcript, text_of
from golden_datasets.readers.usage import recorded
from prunebench.history import times

_SUMMARY = "This session is being continued from a previous conversation"


def matches(event: Entry) -> bool:
    kind, message = event.get("type"), event.get("message")
    return (
        (kind in ("user", "assistant") and isinstance(message, dict) and "role" in message)
        or "leafUuid" in event
        or (kind == "system" and "init" in (event.get("subtype"), isinstance(message, dict) and message.get("subtype")))
        or kind in ("file-history-snapshot", "queue-operation")
    )


def read(records: Iterable[Record], name: str, seen: dict[str, str]) -> Iterator[Transcript]:
    session = _Session(name, seen)
    for record in records:
        event = record.value
        message = event["message"] if isinstance(event.get("message"), dict) else {}
        if (
            event.get("type") == "user"
            and isinstance(message.get("content"), str)
            and "<command-name>/clear<" in message["content"]
        ):
            yield session.transcript
            session = _Session(name, seen, cleared=True)
        else:
            session.add(event, message, record.where)
    yield session.transcript


class _Session:
    def __init__(self, name: str, seen: dict[str, str], cleared: bool = False) -> None:
        self.transcript = Transcript(name, "Claude Code", "anthropic", names_requests=True)
        self._seen, self._cleared = seen, cleared
        self._by_uuid: dict[str, Node | None] = {}
        self._replies: dict[str, Node] = {}
        self._caller: dict[str, Node] = {}  # by a call's id
        self._results: dict[Node, Node] = {}  # the message that answers a reply's calls
        self._last: dict[Any, Node | None] = {}  # of the main chain, and of each side chain

    def add(self, event: Entry, message: Entry, where: str) -> None:
        chain = event.get("parent_tool_use_id") or (event.get("agentId", "side") if event.get("isSidechain") else None)
        node, kind = self._last.get(chain), event.get("type")
        if (parent := event.get("parentUuid")) in self._by_uuid:
            node = self._by_uuid[parent]
        elif "parentUuid" in event and parent is None and event.get("isSidechain"):
            node = None
        node = self._results.get(node, node) if node else None
        if (event.get("sessionId") and not self.transcript.nodes) and not self._cleared:
            self.transcript.part_of = str(event["sessionId"])  # a subagent's file belongs to its session
        if "compact_boundary" in (event.get("subtype"), message.get("subtype")):
            self.transcript.notes.append("the agent compacted its own history, and each stretch is replayed apart")
            node = None
        elif kind == "assistant" and message.get("content") and message.get("model") != "<synthetic>":
            node = self._reply(node, message, where, times.seconds(event.get("timestamp")))
        elif kind == "user" and message.get("content"):
            is_summary = event.get("isCompactSummary") or text_of(message["content"]).startswith(_SUMMARY)
            node = self._user(
                None if is_summary else node, message["content"], where, times.seconds(event.get("timestamp"))
            )
        self._last[chain] = node
        if "uuid" in event:
            self._by_uuid[event["uuid"]] = node

    def _reply(self, parent: Node | None, message: Entry, where: str, time: float | None) -> Node:
        id, content = message.get("id") or where, message["content"]
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        if not (node := self._replies.get(id)):
            entry = {"role": "assistant", "content": []}
            node = self._replies[id] = self.transcript.add(
                parent, entry, where, time, is_reply=True, model=message.get("model")
            )
            # A resumed session's file starts with a copy of the earlier one.
            key = f"{id} {time}"
            node.billed = key not in self._seen
            self.transcript.part_of = self._seen.setdefault(key, self.transcript.part_of or self.transcript.id)
        if not node.usage or (message.get("usage") or {}).get("output_tokens", 0) > node.usage.output:
            node.usage = recorded(message.get("usage"))
        held = node.entries[0]["content"]
        held += [block for block in blocks if block not in held]
        self._caller.update({block["id"]: node for block in blocks if isinstance(block, dict) and "id" in block})
        return node

    def _user(self, parent: Node | None, content: Any, where: str, time: float | None) -> Node:
        first = content[0] if isinstance(content, list) and isinstance(content[0], dict) else {}
        if not (caller := self._caller.get(first.get("tool_use_id", ""))):
            return self.transcript.add(parent, {"role": "user", "content": content}, where, time)
        if not (node := self._results.get(caller)):
            node = self._results[caller] = self.transcript.add(caller, {"role": "user", "content": []}, where)
        blocks = node.entries[0]["content"]
        blocks[:] = sorted(blocks + content, key=lambda block: block.get("type") != "tool_result")
        node.time = time
        return node
