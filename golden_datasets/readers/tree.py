"""A chat app keeps every edit and retry as a branch. The model saw one line through them: the live branch."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from golden_datasets.readers.transcript import Entry, call
from prunebench.formats import read_history
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

IMAGE: Entry = {"type": "image_url"}  # it is billed, though an export has no copy of it


class Node(NamedTuple):
    id: Any
    parent: Any
    message: Entry  # as the app stores it


def live_branch(nodes: Sequence[Node], leaf: Any) -> list[Entry]:
    """From the first message to `leaf`, or where the export names none, to the last node that ends a branch."""
    by_id, parents = {node.id: node for node in nodes}, {node.parent for node in nodes}
    ends = [node.id for node in nodes if node.id not in parents] or list(by_id) or [None]
    at = leaf if leaf is not None and leaf in by_id else ends[-1]
    branch = []
    while node := by_id.pop(at, None):  # each is taken once, so a loop of parents ends
        branch.append(node.message)
        at = node.parent
    return branch[::-1]


def linked(messages: Iterable[Entry], id_key: str, parent_key: str) -> list[Node]:
    """An older export has no parents, and is one line."""
    nodes: list[Node] = []
    for number, message in enumerate(messages):
        before = nodes[-1].id if nodes else None
        nodes.append(Node(message.get(id_key, number), message.get(parent_key, before), message))
    return nodes


class Chat:
    """Builds a conversation in OpenAI's format from what a reader finds."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.unknown: Counter[str] = Counter()

    def say(self, role: str, text: str, time: Any = None, images: int = 0) -> None:
        content = [{"type": "text", "text": text}, *[IMAGE] * images] if images else text
        if text.strip() or images:
            self.entries.append({"role": role, "content": content, **({"timestamp": time} if time else {})})

    def use_tool(self, name: Any, arguments: Any, result: Any) -> None:
        id = f"call_{len(self.entries)}"
        self.entries.append({"role": "assistant", "content": None, "tool_calls": [call(id, name, arguments)]})
        self.entries.append({"role": "tool", "tool_call_id": id, "content": as_text(result)})

    def conversation(self, id: Any, kind: str, model: Any = None) -> Conversation:
        """One that was opened and never used has a single empty message, and so no request."""
        entries = self.entries or [{"role": "user", "content": ""}]
        history = read_history({"model": model, "messages": entries} if model else entries, "openai")
        notes = [f"content of the unknown kind {name} was passed over" for name in self.unknown]
        return Conversation(str(id), history, notes=notes, kind=kind, is_named=True)
