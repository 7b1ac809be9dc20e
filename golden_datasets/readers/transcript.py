"""What the readers of agents' transcripts share: a tree of messages, whose every path is a stretch."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from prunebench.errors import InputError
from prunebench.formats import EntryError, read_history
from prunebench.history import History
from prunebench.history.conversations import Conversation, Recorded, Step

NO_PROMPT = "(The log leaves out the first prompt.)"
COMPACTED = "the agent compacted its own history, and each stretch is replayed apart"
Entry = dict[str, Any]


@dataclass(eq=False, slots=True)
class Node:
    """A message or, in the Responses format, all the items of one reply."""

    parent: "Node | None"
    entries: list[Entry]
    where: str
    time: float | None = None
    is_reply: bool = False
    model: str | None = None
    usage: Recorded | None = None
    billed: bool = True  # False where the log repeats a reply that it has recorded before

    def path(self) -> list["Node"]:
        """From the first message to this one."""
        backwards = [self]
        while backwards[-1].parent:
            backwards.append(backwards[-1].parent)
        return backwards[::-1]


@dataclass
class Transcript:
    id: str
    kind: str
    format: str
    around: Entry = field(default_factory=dict)  # the request's `system` and `tools`, where the log has them
    part_of: str | None = None
    forked: bool = False
    names_requests: bool = False
    notes: list[str] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)  # kinds of record that the reader passed over
    nodes: list[Node] = field(default_factory=list)

    def add(self, parent: Node | None, entry: Entry, where: str, time: float | None = None, **reply: Any) -> Node:
        if parent is None and reply.get("is_reply"):
            self.notes.append("the first prompt is not in the log, so a stand-in takes its place")
            parent = self.add(None, {"role": "user", "content": NO_PROMPT}, where, time)
        self.nodes.append(Node(parent, [entry], where, time, **reply))
        return self.nodes[-1]

    def carry_over(self, first: Node | None, last: Node | None, onto: Node | None) -> Node | None:
        """The messages from `first` to `last`, sent again after a compaction. Their requests are not made again."""
        kept = last.path() if last else []
        for old in kept[kept.index(first) :] if first and first in kept else []:
            onto = self.add(onto, old.entries[0], old.where, old.time)
        return onto

    def stretches(self) -> Iterator[Conversation]:
        """A request belongs to the first path that holds it. A path with no request of its own is left out."""
        parents = {node.parent for node in self.nodes}
        taken: set[Node] = set()
        count = 0
        for path in (node.path() for node in self.nodes if node not in parents):
            own = {node for node in path if node.is_reply and node.billed} - taken
            if not own:
                continue
            taken |= own
            count += 1
            stretch = self._stretch(path, own)
            if count == 1:
                stretch.notes = self.notes
            else:
                stretch.id += f"/{count}"
            yield stretch

    def _stretch(self, path: list[Node], own: set[Node]) -> Conversation:
        steps, position = list[Step](), 0
        for node in path:
            if node.is_reply:
                sent = node.parent.time if node.parent and node.parent.time else node.time
                steps.append(Step(position, len(node.entries), sent, node.model, node.usage, node in own))
            position += len(node.entries)
        first = next(number for number, step in enumerate(steps) if step.billed)
        return Conversation(
            self.id,
            self._history(path),
            logged_steps=steps[max(0, first - 1) :],
            part_of=self.part_of or self.id,
            kind=self.kind,
            forked=self.forked,
            names_requests=self.names_requests,
        )

    def _history(self, path: list[Node]) -> History:
        entries = [entry for node in path for entry in node.entries]
        log = {**self.around, "messages": entries} if self.around else entries
        try:
            return read_history(log, self.format, "messages")
        except EntryError as error:
            places = [node.where for node in path for _ in node.entries]
            raise InputError(f"{places[error.index]}: {error.problem}") from None


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(block.get("text") or "") for block in content if isinstance(block, dict))
    return "" if content is None else str(content)


def call(id: Any, name: Any, arguments: Any) -> Entry:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"id": str(id or ""), "type": "function", "function": {"name": name or "unknown", "arguments": text}}
