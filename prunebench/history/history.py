"""A history: its messages, the request around them, and their structure as arrays."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from prunebench.history.columns import Column, Ragged, head, join
from prunebench.history.messages import Message

if TYPE_CHECKING:
    from prunebench.formats.base import Format

T = TypeVar("T")
C = TypeVar("C", np.ndarray, Ragged)

_TRAITS: dict[str, Callable[[Message], object]] = {
    "system": lambda m: m.role == "system",
    "user": lambda m: m.role == "user",
    "assistant": lambda m: m.role == "assistant",
    "tool": lambda m: m.role == "tool",
    "reply": lambda m: m.role == "assistant" and m.text and not m.calls,
    # Anthropic lets a user speak in the message that carries tool results.
    "asks": lambda m: m.role == "user" or (m.role == "tool" and m.text),
    "calls": lambda m: m.calls,
    "thinking": lambda m: m.thinking is not None,
    "protected": lambda m: m.protected or m.role == "system",
    "second_of_pair": lambda m: m.second_of_pair,
    "binds_next": lambda m: m.binds_next,
}
_TRAIT_INDEX = {name: index for index, name in enumerate(_TRAITS)}


def _traits(messages: Sequence[Message]) -> np.ndarray:
    return np.array([[bool(test(m)) for test in _TRAITS.values()] for m in messages], dtype=bool)


@dataclass(frozen=True)
class Envelope:
    """What surrounds the messages in a request body or a log record. Pruning never changes it."""

    body: Any = None  # the record, with None in place of the messages
    path: tuple[str, ...] = ()
    system: str = ""
    tools: list[Any] = field(default_factory=list)

    def wrap(self, entries: Any) -> Any:
        def place(node: Any, path: tuple[str, ...]) -> Any:
            return {**node, path[0]: place(node[path[0]], path[1:])} if path else entries

        return place(self.body, self.path)


class History:
    """Treated as immutable. What is derived from its messages is computed once."""

    def __init__(self, messages: list[Message], format: "Format", envelope: Envelope) -> None:
        self.messages = messages
        self.format = format
        self.envelope = envelope
        self.shared: dict[Hashable, Any] = {}  # one scratch space for all histories of a conversation
        self._columns: dict[Hashable, Column] = {}
        self._inherited: dict[Hashable, Column] = {}
        self._parent: History | None = None
        self._common = 0  # how many messages it has in common with the history it came from
        self._memo: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.messages)

    def at(self, position: int, question: str | None = None) -> "History":
        """The first `position` messages, then the question. Columns come from this history, in one batch."""
        asked = [] if question is None else [self.format.say(question)]
        child = History(self.messages[:position] + asked, self.format, self.envelope)
        child._parent, child._common, child.shared = self, position, self.shared
        return child

    def extended(self, new: list[Message], envelope: Envelope) -> "History":
        """This history with more messages. It takes over the columns, and holds no reference to this one."""
        child = History(self.messages + new, self.format, envelope)
        child._inherited, child._common, child.shared = dict(self._columns), len(self), self.shared
        return child

    def column(self, key: Hashable, compute: Callable[[Sequence[Message]], C]) -> C:
        """A value for each message. Each must depend on its own message alone, or the future leaks into a replay."""
        if key not in self._columns:
            known = self._parent.column(key, compute) if self._parent else self._inherited.pop(key, None)
            if known is None or not self._common:
                column: Column = compute(self.messages)
            else:
                column = head(known, self._common)
                if self._common < len(self):
                    column = join(column, compute(self.messages[self._common :]))
            self._columns[key] = column
        return cast(C, self._columns[key])

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(T, self._memo[key])

    def has(self, trait: str) -> np.ndarray:
        return self.column("traits", _traits)[:, _TRAIT_INDEX[trait]]

    @cached_property
    def unit_starts(self) -> np.ndarray:
        joins = self.has("tool") | self.has("second_of_pair")
        joins[1:] |= self.has("binds_next")[:-1]
        if self.format.calls_are_items:
            joins[1:] |= self.has("assistant")[:-1] & self.has("calls")[1:]
            joins[1:] |= self.has("calls")[:-1] & self.has("assistant")[1:]
        joins[0] = False
        return np.flatnonzero(~joins)

    @cached_property
    def unit_of(self) -> np.ndarray:
        return _spread(self.unit_starts, len(self))

    @cached_property
    def turn_starts(self) -> np.ndarray:
        """Whatever precedes the first user message counts as turn 0."""
        starts = np.zeros(len(self), dtype=bool)
        starts[self.unit_starts] = self.has("user")[self.unit_starts]
        starts[0] = True
        return np.flatnonzero(starts)

    @cached_property
    def turn_of(self) -> np.ndarray:
        return _spread(self.turn_starts, len(self))

    @cached_property
    def query_index(self) -> int | None:
        asks = np.flatnonzero(self.has("asks"))
        return int(asks[-1]) if len(asks) else None

    @property
    def query(self) -> str:
        return "" if self.query_index is None else self.messages[self.query_index].text

    @cached_property
    def current(self) -> np.ndarray:
        """The request being served: the query, and the tool call or the thinking that is still running."""
        mask = np.zeros(len(self), dtype=bool)
        if self.query_index is not None:
            mask[self.query_index] = True
        last = self.messages[-1]
        if last.role == "tool" or last.calls or self.query_index is None:
            mask[-1] = True
            if self.format.keeps_running_thinking:
                start = self.turn_starts[-1]
                mask[start:] |= self.has("thinking")[start:]
        return mask

    @cached_property
    def entry_of(self) -> np.ndarray:
        """For each message, the index of its entry in the log."""
        return np.cumsum(~self.has("second_of_pair")) - 1

    def steps(self) -> list[tuple[int, list[Message]]]:
        """Each request that the log records: how many messages it sent, and the reply."""
        found: list[tuple[int, list[Message]]] = []
        asked = False
        for index, message in enumerate(self.messages):
            asked = asked or message.role == "user"
            if message.role == "assistant" and asked:
                if self.messages[index - 1].role != "assistant":
                    found.append((index, []))
                found[-1][1].append(message)
        return found

    def write(self, messages: Sequence[Message]) -> Any:
        """The messages in the log's own format, inside the same request body."""
        return self.envelope.wrap([m.raw for m in messages if not m.second_of_pair])


def _spread(starts: np.ndarray, size: int) -> np.ndarray:
    steps = np.zeros(size, dtype=np.int64)
    steps[starts[1:]] = 1
    return np.cumsum(steps)
