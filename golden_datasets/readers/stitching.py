"""From calls to conversations. A call continues the one whose history and reply it extends, with or without an id.

The calls' messages form a tree, so each is stored once however often it is sent, and its text waits on disk.
"""

import json
import marshal
import pickle
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from golden_datasets.readers.calls.call import Call, decoded
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.transcript import Entry
from prunebench.errors import InputError
from prunebench.formats import choose_format, open_log, read_entries
from prunebench.history import Envelope, History
from prunebench.history.conversations import Conversation, Recorded, Step

RETRY_SECONDS = 300
_LEFT_OUT = 0  # the key of what does not tell conversations apart: system prompts, and opaque reasoning


class _Made(NamedTuple):
    """An answered call."""

    number: int
    length: int  # of the reply
    around: int  # where its system prompt and tools are stored
    time: float | None
    model: str | None
    usage: Recorded | None
    session: str | None


@dataclass(eq=False, slots=True)
class _Node:
    parent: "_Node | None"
    key: int
    stored: int
    as_sent: bool  # False while only a response has shown it, perhaps in another format
    children: dict[int, "_Node"] = field(default_factory=dict)
    calls: list[_Made] = field(default_factory=list)  # those whose reply ends here
    claimed: list[tuple[_Made, str]] = field(default_factory=list)  # each with its conversation


class Stitcher:
    def __init__(self, notes: Notes) -> None:
        self._root, self._file = _Node(None, _LEFT_OUT, 0, True), tempfile.TemporaryFile()  # noqa: SIM115
        self._keys: dict[int, tuple[int, str]] = {}  # by a hash of the entry as written: its key and its role
        self._arounds: dict[int, int] = {}
        self._assistants: set[int] = set()  # keys
        self._replies: list[_Node] = []
        self._by_response: dict[str, _Node] = {}
        self._count, self._kind, self._end = 0, "", 0
        self._notes = notes

    def add(self, call: Call) -> None:
        self._kind = call.kind
        if not call.reply:
            self._notes.add("a call that failed, or whose reply was not logged, adds no step")
            return
        messages, system = call.request["messages"], []
        asked = node = self._by_response.get(call.request.get("previous_response_id") or "", self._root)
        for entry in messages:
            key, role = self._key(entry)
            if role == "system" and asked is self._root:
                system.append(entry)
            elif key != _LEFT_OUT:
                asked = node = self._child(node, key, entry, as_sent=True)
        keyed = [(key, entry) for entry in call.reply if (key := self._key(entry)[0]) != _LEFT_OUT]
        for key, entry in keyed:
            node = self._child(node, key, entry, as_sent=False)
        if keyed and asked is not self._root:
            self._count += 1
            around = {
                name: value for name, value in call.request.items() if name not in ("previous_response_id", "metadata")
            }
            stored = self._around(around | {"messages": system})
            self._replies += [] if node.calls else [node]
            node.calls.append(_Made(self._count, len(keyed), stored, call.time, call.model, call.usage, call.session))
            if call.id and call.reply[0].get("type"):
                self._by_response[call.id] = node

    def conversations(self, name: str) -> Iterator[Any]:
        """A function for each stretch, which reads it or raises InputError for it alone."""
        for node in self._replies:
            node.calls.sort(key=lambda made: (made.time or 0, made.number))
        found, by_exchange, by_session = [], dict[tuple[int, int], str](), dict[str, str]()
        for number, (path, claims, unit) in enumerate(sorted(self._claims(), key=_began), 1):
            made = [made for _, made in claims]
            exchanges = [(node.parent.key, node.key) for node in path if node.parent]
            # A request whose start was cut still ends on the exchange of the call before it.
            before = [e for e, node in zip(exchanges, path, strict=True) if self._is_reply(node)]
            first = next(at for at, node in enumerate(filter(self._is_reply, path)) if node.claimed)
            if first and (cut_from := by_exchange.get(before[first - 1])):
                self._notes.add("the application had already cut this history, so each cut is replayed apart")
                by_session[unit] = cut_from
            elif made[0].session and unit not in by_session:
                by_session[unit] = by_session.setdefault(f"session {made[0].session}", str(made[0].session))
            unit = by_session.setdefault(unit, f"{name}-{number}")
            by_exchange.update(dict.fromkeys(before, unit))
            found.append(partial(self._conversation, path, claims, unit))
        yield from found

    def _claims(self) -> Iterator[tuple[list[_Node], list[tuple[_Node, _Made]], str]]:
        """Each path with the calls that are its own, and a label that it shares with the path that it branched from.

        Two conversations that open alike each made their own calls. A branch finds those before it already taken.
        """
        continued = self._continued()
        leaves = sorted(
            (node for node in self._replies if node not in continued), key=lambda node: -node.calls[-1].number
        )
        for leaf in [*leaves, *(node for node in reversed(self._replies) if node in continued)]:
            while leaf.calls:
                path = [] if leaf.claimed and self._was_repeated(leaf) else self._path(leaf)
                answered = [node for node in path if node.calls or node.claimed]
                has_own_past = len(answered) > 1 and all(node.calls for node in answered)
                if not path or (not has_own_past and self._was_repeated(leaf)):
                    self._notes.add("a retry is not a new step")
                    leaf.calls.pop()
                    continue
                shared = next((node for node in reversed(answered) if not node.calls), None)
                own = answered[answered.index(shared) + 1 :] if shared else answered
                unit = shared.claimed[0][1] if shared else f"path {leaf.calls[-1].number}"
                claims = [(node, node.calls.pop()) for node in own]
                for node, made in claims:
                    node.claimed.append((made, unit))
                yield path, claims, unit

    def _continued(self) -> set[_Node]:
        found: set[_Node] = set()
        for reply in self._replies:
            node = reply.parent
            while node and node not in found:
                found.add(node)
                node = node.parent
        return found

    def _was_repeated(self, leaf: _Node) -> bool:
        """The same request was answered again soon after, and only that answer was used."""
        made, asked = leaf.calls[-1], leaf
        for _ in range(made.length):
            asked = asked.parent or asked
        siblings = [leaf, *islice(reversed(asked.children.values()), 20)]
        for other, _ in (claim for node in siblings for claim in _reply_end(node).claimed[-20:]):
            close = made.time is None or other.time is None or abs(other.time - made.time) <= RETRY_SECONDS
            if close and (made.session == other.session or not (made.session and other.session)):
                return True
        return False

    def _path(self, leaf: _Node) -> list[_Node]:
        path = [leaf]
        while path[-1].parent and path[-1].parent is not self._root:
            path.append(path[-1].parent)
        return path[::-1]

    def _is_reply(self, node: _Node) -> bool:
        return bool(node.claimed) or node.key in self._assistants

    def _conversation(self, path: list[_Node], claims: list[tuple[_Node, _Made]], unit: str) -> Conversation:
        last = claims[-1][1]
        system, envelope = open_log(self._load(last.around), "messages")
        entries = system + [self._load(node.stored) for node in path]
        sent = len(entries) - last.length
        format = choose_format(entries[:sent], envelope)
        reply_format = choose_format(entries[sent:], Envelope())
        format = reply_format if format.name == "openai" and sent - len(system) < 3 else format
        messages = read_entries(entries[:sent], format) + read_entries(entries[sent:], reply_format)
        end_of, own = {node: len(system) + number for number, node in enumerate(path, 1)}, dict(claims)
        earlier = [(node, node.claimed[0][0]) for node in path if node.claimed and node not in own][-1:]
        steps = [
            Step(end_of[node] - made.length, made.length, made.time, made.model, made.usage, node in own)
            for node, made in earlier + claims
        ]
        notes = []
        if any("litellm_truncated" in message.content for message in messages):
            notes.append("LiteLLM cut long strings when it logged them, so what they held is not scored")
        if len({made.around for _, made in claims}) > 1:
            notes.append("the system prompt or the settings change between calls, and the last stand for all")
        history = History(messages, format, envelope)
        return Conversation(
            unit, history, notes=notes, logged_steps=steps, part_of=unit, kind=self._kind, names_requests=True
        )

    def _child(self, node: _Node, key: int, entry: Entry, as_sent: bool) -> _Node:
        if (child := node.children.get(key)) is None:
            child = node.children[key] = _Node(node, key, self._store(entry), as_sent)
        elif as_sent and not child.as_sent:
            child.stored, child.as_sent = self._store(entry), True
        return child

    def _key(self, entry: Entry) -> tuple[int, str]:
        """Equal for entries that say the same, in any format and wherever their cache markers are."""
        written = _hash(entry)
        if (known := self._keys.get(written)) is None:
            try:
                message = read_entries([entry], choose_format([entry], Envelope()))[0]
            except InputError as error:
                raise InputError(f"a message {getattr(error, 'problem', error)}") from None
            calls = [(call.name, json.dumps(decoded(call.arguments), sort_keys=True)) for call in message.calls]
            said = message.role, message.text.strip(), *calls, *(result.text.strip() for result in message.results)
            key = _LEFT_OUT if message.binds_next else hash((*said, *(str(image) for image in message.images)))
            if message.role == "assistant":
                self._assistants.add(key)
            known = self._keys[written] = key, message.role
        return known

    def _around(self, around: Entry) -> int:
        if (written := _hash(around)) not in self._arounds:
            self._arounds[written] = self._store(around)
        return self._arounds[written]

    def _store(self, value: Any) -> int:
        start = self._end
        self._end += self._file.write(pickle.dumps(value))
        return start

    def _load(self, stored: int) -> Any:
        self._file.seek(stored)
        return pickle.load(self._file)


def _began(claim: tuple[list[_Node], list[tuple[_Node, _Made]], str]) -> tuple[float, int]:
    first = claim[1][0][1]
    return first.time or 0, first.number


def _reply_end(node: _Node) -> _Node:
    while not node.claimed and not node.calls and len(node.children) == 1:
        node = next(iter(node.children.values()))
    return node


def _hash(value: Any) -> int:
    try:
        return hash(marshal.dumps(value, 2))  # several times sooner than JSON
    except ValueError:
        return hash(repr(value))
