"""From calls to conversations. A call continues the one whose history and reply it extends, with or without an id.

The calls' messages form a tree, so each is stored once however often it is sent, and its text waits on disk.
"""

import json
import marshal
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise, takewhile
from operator import attrgetter
from typing import Any, NamedTuple

from golden_datasets.readers.call import Call, decoded
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.transcript import Entry
from prunebench.errors import InputError
from prunebench.formats import choose_format, open_log, read_entries
from prunebench.history import Envelope, History
from prunebench.history.conversations import Conversation, Recorded, Step
from prunebench.history.messages import Message

RETRY_SECONDS = 300
SIBLINGS_READ = 20
_OF_ONE_CALL = ("previous_response_id", "metadata")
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


class _Stretch(NamedTuple):
    """A path through the tree, with the calls that are its own."""

    path: list[_Node]
    calls: list[tuple[_Node, _Made]]
    label: str  # which it shares with the path that it branched from

    @property
    def first(self) -> _Made:
        return self.calls[0][1]

    @property
    def began(self) -> tuple[float, int]:
        return _began(self.first)


class Stitcher:
    def __init__(self, notes: Notes) -> None:
        self._root, self._file = _Node(None, _LEFT_OUT, 0, True), tempfile.TemporaryFile()  # noqa: SIM115
        self._keys: dict[int, tuple[int, str]] = {}  # by a hash of the entry as written: its key and its role
        self._arounds: dict[int, int] = {}
        self._assistants: set[int] = set()  # keys
        self._users: set[int] = set()
        self._replies: list[_Node] = []
        self._by_response: dict[str, _Node] = {}
        self._count, self._kind, self._end = 0, "", 0
        self._notes = notes

    def add(self, call: Call) -> None:
        self._kind = call.kind
        if not call.request:
            self._notes.add("a call whose messages were not logged adds no step; export the calls with their inputs")
            return
        if not call.reply:
            self._notes.add("a call that failed, or whose reply was not logged, adds no step")
            return
        asked, system = self._add_request(call.request)
        reply = [entry for entry in call.reply if self._key(entry)[0] != _LEFT_OUT]
        node = asked
        for entry in reply:
            node = self._child(node, self._key(entry)[0], entry, as_sent=False)
        if reply and asked is not self._root:
            self._note_the_call(call, node, len(reply), system)

    def _add_request(self, request: Entry) -> tuple[_Node, list[Entry]]:
        """Returns its last message, and its system prompt."""
        node = self._by_response.get(request.get("previous_response_id") or "", self._root)
        system = []
        for entry in request["messages"]:
            key, role = self._key(entry)
            if role == "system" and node is self._root:
                system.append(entry)
            elif key != _LEFT_OUT:
                node = self._child(node, key, entry, as_sent=True)
        return node, system

    def _note_the_call(self, call: Call, reply: _Node, length: int, system: list[Entry]) -> None:
        self._count += 1
        around = {name: value for name, value in call.request.items() if name not in _OF_ONE_CALL}
        stored = self._around(around | {"messages": system})
        if not reply.calls:
            self._replies.append(reply)
        reply.calls.append(_Made(self._count, length, stored, call.time, call.model, call.usage, call.session))
        if call.id and call.reply[0].get("type"):
            self._by_response[call.id] = reply

    def conversations(self, name: str) -> Iterator[Callable[[], Conversation]]:
        """A function for each stretch, which reads it or raises InputError for it alone."""
        for node in self._replies:
            node.calls.sort(key=_began)
        by_exchange: dict[tuple[int, int], str] = {}
        by_label: dict[str, str] = {}
        stretches: list[tuple[_Stretch, str]] = []
        for number, stretch in enumerate(sorted(self._stretches(), key=attrgetter("began")), 1):
            exchanges, before_its_own = self._exchanges(stretch.path)
            # A request whose start was cut still ends on the exchange of the call before it.
            if before_its_own in by_exchange:
                self._notes.add(
                    "the application had already cut or changed this history, so each form is replayed apart"
                )
                by_label[stretch.label] = by_exchange[before_its_own]
            elif stretch.first.session:
                by_label.setdefault(stretch.label, str(stretch.first.session))
            unit = by_label.setdefault(stretch.label, f"{name}-{number}")
            by_exchange.update(dict.fromkeys(exchanges, unit))
            stretches.append((stretch, unit))
        longest = {unit: stretch for stretch, unit in sorted(stretches, key=lambda each: len(each[0].path))}
        for stretch, unit in stretches:
            yield partial(self._conversation, stretch, unit, stretch is longest[unit])

    def _exchanges(self, path: list[_Node]) -> tuple[list[tuple[int, int]], tuple[int, int] | None]:
        """The keys of each reply and of what it answers. Then those of the last reply before any recorded call."""
        replies = list(filter(self._is_reply, path))
        exchanges = [(node.parent.key, node.key) for node in replies if node.parent]
        first_recorded = next(place for place, node in enumerate(replies) if node.claimed)
        return exchanges, exchanges[first_recorded - 1] if first_recorded else None

    def _stretches(self) -> Iterator[_Stretch]:
        """Two conversations that open alike each made their own calls. A branch finds those before it already taken."""
        continued = self._continued()
        leaves = [node for node in self._replies if node not in continued]
        leaves.sort(key=lambda node: -node.calls[-1].number)
        inner = [node for node in reversed(self._replies) if node in continued]
        for end in leaves + inner:
            while end.calls:
                if self._is_a_retry(end):
                    self._notes.add("a retry is not a new step")
                    end.calls.pop()
                else:
                    yield self._claim(end)

    def _is_a_retry(self, end: _Node) -> bool:
        if not self._was_repeated(end):
            return False
        if end.claimed:
            return True
        answered = _answered(self._path(end))
        has_own_past = len(answered) > 1 and all(node.calls for node in answered)
        return not has_own_past

    def _claim(self, end: _Node) -> _Stretch:
        """Take one call from each reply on the path, back to the first that has none left."""
        path = self._path(end)
        answered = _answered(path)
        own = list(takewhile(lambda node: node.calls, reversed(answered)))[::-1]
        shared = answered[: len(answered) - len(own)]
        label = shared[-1].claimed[0][1] if shared else f"path {end.calls[-1].number}"
        calls = [(node, node.calls.pop()) for node in own]
        for node, made in calls:
            node.claimed.append((made, label))
        return _Stretch(path, calls, label)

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
        siblings = [leaf, *islice(reversed(asked.children.values()), SIBLINGS_READ)]
        used = (other for node in siblings for other, _ in _reply_end(node).claimed[-20:])
        return any(_may_be_one_request(made, other) for other in used)

    def _path(self, leaf: _Node) -> list[_Node]:
        path = [leaf]
        while path[-1].parent and path[-1].parent is not self._root:
            path.append(path[-1].parent)
        return path[::-1]

    def _is_reply(self, node: _Node) -> bool:
        return bool(node.claimed) or node.key in self._assistants

    def _conversation(self, stretch: _Stretch, unit: str, is_the_longest: bool) -> Conversation:
        history = self._history(stretch)
        notes = []
        if any("litellm_truncated" in message.content for message in history.messages):
            notes.append("LiteLLM cut long strings when it logged them, so what they held is not scored")
        if len({made.around for _, made in stretch.calls}) > 1:
            notes.append("the system prompt or the settings change between calls, and the last stand for all")
        return Conversation(
            unit,
            history,
            notes=notes,
            logged_steps=self._steps(stretch),
            part_of=unit,
            kind=self._kind,
            names_requests=True,
            logged_as=unit,
            is_the_longest=is_the_longest,
        )

    def _steps(self, stretch: _Stretch) -> list[Step]:
        """Its own calls and, unbilled, the one before them, which warms the cache."""
        system_entries = len(self._load(stretch.calls[-1][1].around)["messages"])
        end_of = {node: system_entries + number for number, node in enumerate(stretch.path, 1)}
        own = dict(stretch.calls)
        earlier = [(node, node.claimed[0][0]) for node in stretch.path if node.claimed and node not in own]
        calls, steps = earlier[-1:] + stretch.calls, []
        for (_, before), (node, made) in zip([calls[0], *calls], calls, strict=False):
            step = Step(end_of[node] - made.length, made.length, made.time, made.model, made.usage, billed=node in own)
            steps.append(step._replace(same_start=self._same_start(before, made)))
        return [*steps[:-1], steps[-1]._replace(query=self._bare_query(stretch.path))]

    def _same_start(self, before: _Made, made: _Made) -> int | None:
        """A provider's cache holds the tools, and then the system prompt."""
        if before.around == made.around:
            return None
        starts = []
        for around in (before.around, made.around):
            system, envelope = open_log(self._load(around), "messages")
            texts = [message.text for message in read_entries(system, choose_format(system, envelope))]
            starts.append(json.dumps([envelope.tools, envelope.system, texts], ensure_ascii=False))
        return None if starts[0] == starts[1] else len(os.path.commonprefix(starts))  # noqa: RUF071

    def _bare_query(self, path: list[_Node]) -> str | None:
        """Later calls carry the last user message without its documents, followed by the same reply."""
        latest_first = pairwise(reversed(path))
        turn = next(((asked, after) for after, asked in latest_first if asked.key in self._users), None)
        if not turn or not (parent := turn[0].parent) or len(parent.children) == 1:
            return None
        asked, after = turn
        wrapped = self._message(asked.stored).text
        for other in islice(reversed(parent.children.values()), SIBLINGS_READ):
            bare = self._message(other.stored).text.strip() if after.key in other.children else ""
            if other is not asked and bare and bare in wrapped:
                return bare
        return None

    def _message(self, stored: int) -> Message:
        entry = self._load(stored)
        return read_entries([entry], choose_format([entry], Envelope()))[0]

    def _history(self, stretch: _Stretch) -> History:
        """The last reply is as its response gave it, which may be in another format than the request's."""
        _, last = stretch.calls[-1]
        system, envelope = open_log(self._load(last.around), "messages")
        entries = system + [self._load(node.stored) for node in stretch.path]
        sent, reply = entries[: -last.length], entries[-last.length :]
        format, reply_format = choose_format(sent, envelope), choose_format(reply, Envelope())
        if format.name == "openai" and len(sent) - len(system) < 3:  # too few messages to tell by
            format = reply_format
        return History(read_entries(sent, format) + read_entries(reply, reply_format), format, envelope)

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
            elif message.role == "user":
                self._users.add(key)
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


def _began(made: _Made) -> tuple[float, int]:
    return made.time or 0, made.number


def _answered(path: list[_Node]) -> list[_Node]:
    return [node for node in path if node.calls or node.claimed]


def _may_be_one_request(one: _Made, other: _Made) -> bool:
    if one.session and other.session and one.session != other.session:
        return False
    return one.time is None or other.time is None or abs(other.time - one.time) <= RETRY_SECONDS


def _reply_end(node: _Node) -> _Node:
    while not node.claimed and not node.calls and len(node.children) == 1:
        node = next(iter(node.children.values()))
    return node


def _hash(value: Any) -> int:
    try:
        return hash(marshal.dumps(value, 2))  # several times sooner than JSON
    except ValueError:
        return hash(repr(value))
