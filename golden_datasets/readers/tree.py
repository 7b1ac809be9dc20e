"""A chat app keeps every edit and retry as a branch. The model saw one line through them: the live branch."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from golden_datasets.readers.notes import LeftOut
from golden_datasets.readers.transcript import Entry, call
from prunebench.formats import read_history
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

IMAGE: Entry = {"type": "image_url"}  # it is billed, though an export has no copy of it
SUMMARISED = "the app had summarised the start of a chat; the whole history is replayed, and that summary is not read"
_NO_PARENT = re.compile(r"[0-]+|0{8}-0{4}-4000-8000-0{12}")  # how LibreChat and Claude.ai write it


class Node(NamedTuple):
    id: Any
    parent: Any
    message: Entry  # as the app stores it
    children: Sequence[Any] = ()  # their ids, where the app lists them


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
        self.notes: list[str] = []

    def live_branch(self, nodes: Sequence[Node], leaf: Any = None) -> list[Entry]:
        """From the first message to `leaf` or, without it, to the last end of a branch. `nodes` are oldest first."""
        unused = {node.id: node for node in nodes}  # each is taken once, so a loop of parents ends
        if leaf not in unused:
            if leaf:
                self.notes.append("the export lacks a chat's current message, so its latest branch is read")
            parents = {node.parent for node in nodes}
            ends = [id for id in unused if id not in parents] or list(unused)
            leaf = ends[-1] if ends else None
        ids, branch = set(unused), []
        while node := unused.pop(leaf, None):
            branch.append(node.message)
            leaf = node.parent if node.parent in ids else self._across_a_gap(node, nodes)
        if any(node.message for node in unused.values()):
            self.notes.append("a chat's edited and retried messages were left out, and only its live branch is read")
        return branch[::-1]

    def _across_a_gap(self, orphan: Node, nodes: Sequence[Node]) -> Any:
        """The id of what came before a message whose parent is not in the export, or None if it opens the chat."""
        if not orphan.parent or _NO_PARENT.fullmatch(str(orphan.parent)):
            return None
        self.notes.append("the export lacks a message's parent, so it follows the last earlier message, if any")
        if grandparent := next((node for node in nodes if orphan.parent in node.children), None):
            return grandparent.id
        first_sibling = next(place for place, node in enumerate(nodes) if node.parent == orphan.parent)
        return nodes[first_sibling - 1].id if first_sibling else None

    def say(self, role: str, text: str, time: Any = None, images: int = 0) -> None:
        if text.strip() or images:
            self.entries.append(
                {"role": role, "content": _content(text, images), **({"timestamp": time} if time else {})}
            )

    def use_tool(self, name: Any, arguments: Any, result: Any, images: int = 0) -> None:
        id = f"call_{len(self.entries)}"
        self.entries.append({"role": "assistant", "content": None, "tool_calls": [call(id, name, arguments)]})
        self.entries.append({"role": "tool", "tool_call_id": id, "content": _content(as_text(result), images)})

    def unread_file(self, name: Any) -> str:
        """The text that stands for it in its message."""
        self.notes.append("an attached file was not read, and only its name stands in its message")
        return f"[file: {as_text(name) or 'unnamed'}]"

    def pass_over(self, kind: Any) -> None:
        self.notes.append(f"content of the unknown kind {kind} was passed over")

    def conversation(self, id: Any, kind: str, model: Any = None) -> Conversation:
        if all(entry["role"] == "system" for entry in self.entries):
            raise LeftOut("a chat that is empty, or whose text was erased, was left out")
        history = read_history({"model": model, "messages": self.entries} if model else self.entries, "openai")
        return Conversation(str(id), history, notes=self.notes, kind=kind, is_named=True)


def lines(texts: Iterable[Any]) -> str:
    """Those that are not empty, as one text."""
    return "\n".join(as_text(text) for text in texts if text)


def _content(text: str, images: int) -> str | list[Entry]:
    return [{"type": "text", "text": text}, *[IMAGE] * images] if images else text
