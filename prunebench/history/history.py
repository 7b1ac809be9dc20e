"""A history: its messages, the request around them, and their structure as arrays."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple, cast

import numpy as np

from prunebench.history.columns import Column, Ragged, head, join, rows
from prunebench.history.memory import Lasting
from prunebench.history.messages import Message

if TYPE_CHECKING:
    from prunebench.formats.base import Format

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
C = TypeVar("C", np.ndarray, Ragged)

_TRAITS: dict[str, Callable[[Message], object]] = {
    "system": lambda m: m.role == "system",
    "user": lambda m: m.role == "user",
    "assistant": lambda m: m.role == "assistant",
    "tool": lambda m: m.role == "tool",
    "reply": lambda m: m.role == "assistant" and m.text and not m.calls,
    # Anthropic lets a user speak in the message that carries tool results.
    "asks": lambda m: (m.role == "user" or (m.role == "tool" and m.text)) and not m.is_reminder,
    "refers": lambda m: m.refers_to,
    "stands_for_more": lambda m: m.compaction or m.answers_server,
    "signed": lambda m: m.signatures,
    "calls": lambda m: m.calls,
    "thinking": lambda m: m.thinking is not None,
    "protected": lambda m: m.protected or m.role == "system" or m.compaction or m.answers_server,
    "second_of_pair": lambda m: m.second_of_pair,
    "binds_next": lambda m: m.binds_next,
    "faulty": lambda m: m.fault,
}
_BIT = {name: 1 << index for index, name in enumerate(_TRAITS)}
# What a provider reads. A record's other fields may be a data set's labels, or the recorded reply.
_REQUEST_FIELDS = frozenset(
    [
        "model",
        "system",
        "system_prompt",
        "instructions",
        "tools",
        "functions",
        "tool_choice",
        "parallel_tool_calls",
        "response_format",
        "text",
        "max_tokens",
        "max_completion_tokens",
        "max_output_tokens",
        "temperature",
        "top_p",
        "stop",
        "thinking",
        "reasoning_effort",
        "previous_response_id",
        "conversation",
        "output_config",
        "modelId",
        "toolConfig",
        "systemInstruction",
        "generationConfig",
    ]
)


def _traits(messages: Sequence[Message]) -> np.ndarray:
    return np.array([sum(_BIT[name] for name, test in _TRAITS.items() if test(m)) for m in messages], dtype=np.int32)


@dataclass(frozen=True)
class Envelope:
    """What surrounds the messages in a request body or a log record. Pruning never changes it."""

    body: Any = None  # the record, with None in place of the messages
    path: tuple[str, ...] = ()
    system: str = ""
    tools: list[Any] = field(default_factory=list)
    schema: Any = None  # of the reply
    rules: frozenset[str] = frozenset()  # further rules that the provider enforces
    unlogged_tokens: int = 0  # a system prompt and tools that the real request had, and the log leaves out

    @property
    def request(self) -> dict[str, Any]:
        """The object that holds the messages."""
        holder = self.body or {}
        for key in self.path[:-1]:
            holder = holder[key]
        return dict(holder)

    @property
    def model(self) -> str | None:
        name = self.request.get("model") or self.request.get("modelId")
        return name if isinstance(name, str) else None

    def wrap(self, entries: Any) -> Any:
        def place(node: Any, path: tuple[str, ...]) -> Any:
            return {**node, path[0]: place(node[path[0]], path[1:])} if path else entries

        return place(self.body, self.path)

    def as_sent(self) -> "Envelope":
        def request(node: Any, path: tuple[str, ...]) -> Any:
            if len(path) > 1:
                return {path[0]: request(node[path[0]], path[1:])}
            return {key: value for key, value in node.items() if key in _REQUEST_FIELDS or key == path[0]}

        return replace(self, body=request(self.body, self.path)) if self.path else self


class History:
    """Treated as immutable. What is derived from its messages is computed once."""

    def __init__(self, messages: list[Message], format: "Format", envelope: Envelope) -> None:
        self.messages = messages
        self.format = format
        self.envelope = envelope
        self.lasting = Lasting()
        self._columns: dict[Hashable, Column] = {}
        self._inherited: dict[Hashable, Column] = {}
        self._parent: History | None = None
        self._common = 0  # how many messages it has in common with the history it came from
        self._masks: dict[str, np.ndarray] = {}
        self._derived: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self.messages)

    def at(self, position: int, question: str | None = None) -> "History":
        """The first `position` messages, then the question. Columns come from this history, in one batch."""
        messages = self.messages[:position]
        if position < len(self) and self.messages[position].second_of_pair:  # its entry holds the reply to come
            messages[-1] = replace(messages[-1], raw=self.format.user_entry(messages[-1].text))
        if question is not None:
            messages.append(self.format.say(question))
        child = History(messages, self.format, self.envelope)
        child._parent, child._common, child.lasting = self, position, self.lasting
        return child

    def extended(self, new: list[Message], envelope: Envelope, kept: list[Message] | None = None) -> "History":
        """This history, or the start of it that is `kept`, with more messages. It holds no reference to this one."""
        kept = self.messages if kept is None else kept
        child = History(kept + new, self.format, envelope)
        child._inherited, child._common, child.lasting = self._inherited | self._columns, len(kept), self.lasting
        # A column that the last request did not use is shorter than that request was.
        child._inherited = {key: column for key, column in child._inherited.items() if rows(column) >= len(kept)}
        return child

    def under(self, rules: frozenset[str]) -> "History":
        return self if rules <= self.envelope.rules else self.derived(History._with_rules, rules)

    def _with_rules(self, rules: frozenset[str]) -> "History":
        child = self.at(len(self))
        child.envelope = replace(self.envelope, rules=rules | self.envelope.rules)
        return child

    def protecting(self, mask: np.ndarray) -> "History":
        child = self.at(len(self))
        child._columns[_traits, ()] = self.column(_traits) | mask * np.int32(_BIT["protected"])
        return child

    def without_times(self) -> "History":
        return self.extended([], self.envelope, [message.without_time() for message in self.messages])

    def as_sent(self, times: bool = True, unlogged_tokens: int = 0) -> "History":
        """As production would pass it: without a data set's labels, and with the prompt that the log leaves out."""

        def sent(message: Message) -> Message:
            entry = self.format.as_sent(message.raw)
            return message if entry is message.raw else replace(message, raw=entry)

        envelope = replace(self.envelope.as_sent(), unlogged_tokens=unlogged_tokens)
        history = self.extended([], envelope, [sent(message) for message in self.messages])
        return history if times else history.without_times()

    def column(self, compute: Callable[[Sequence[Message], *Ts], C], *arguments: *Ts) -> C:
        """A value for each message. Each must depend on its own message alone, or the future leaks into a replay.

        It is known by its function and its arguments, so `compute` must not be a closure.
        """
        key = compute, arguments
        if (column := self._columns.get(key)) is None:
            known = self._parent.column(compute, *arguments) if self._parent else self._inherited.pop(key, None)
            if known is None or not self._common:
                column = compute(self.messages, *arguments)
            else:
                column = head(known, self._common)
                if self._common < len(self):
                    column = join(column, compute(self.messages[self._common :], *arguments))
            self._columns[key] = column
        return cast(C, column)

    def derived(self, compute: Callable[["History", *Ts], T], *arguments: *Ts) -> T:
        """A value for this history as a whole, worked out once. It is known as a column is."""
        if (key := (compute, arguments)) not in self._derived:
            self._derived.setdefault(key, compute(self, *arguments))
        return cast(T, self._derived[key])

    def has(self, trait: str) -> np.ndarray:
        if (mask := self._masks.get(trait)) is None:
            mask = self._masks[trait] = self.column(_traits) & _BIT[trait] > 0
        return mask

    def units_with(self, mask: np.ndarray) -> np.ndarray:
        """For each unit, whether the mask is set on any of its messages."""
        units = np.zeros(len(self.unit_starts), dtype=bool)
        units[self.unit_of[mask]] = True
        return units

    @property
    def protection(self) -> Hashable:
        """Equal for two requests of a conversation that a strategy may treat alike, so far as the earlier one goes."""
        return self.envelope.rules, self.lasting.protected_entries

    @cached_property
    def links(self) -> list[tuple[int, int]]:
        """Each message with a block that names another block's id, after the message that holds that block."""
        if not self.has("refers").any():
            return []
        holder, found = dict[str, int](), []
        for index, message in enumerate(self.messages):
            found += [(holder[id], index) for id in message.refers_to if id in holder and id not in message.block_ids]
            holder.update(dict.fromkeys([*message.block_ids, *(call.id for call in message.calls)], index))
        return found

    @cached_property
    def unit_starts(self) -> np.ndarray:
        joins = self.has("tool") | self.has("second_of_pair")
        joins[1:] |= self.has("binds_next")[:-1]
        if self.format.calls_are_items:
            joins[1:] |= self.has("assistant")[:-1] & self.has("calls")[1:]
            joins[1:] |= self.has("calls")[:-1] & self.has("assistant")[1:]
        if self.format.system_stays_in_place:
            between = self.has("system") & (np.cumsum(~self.has("system")) > 0)
            joins |= between
            joins[1:] |= between[:-1]
        for first, last in self.links:
            joins[first + 1 : last + 1] = True
        joins[0] = False
        return np.flatnonzero(~joins)

    @cached_property
    def unit_of(self) -> np.ndarray:
        return _spread(self.unit_starts, len(self))

    @cached_property
    def turn_starts(self) -> np.ndarray:
        """Whatever precedes the first user message counts as turn 0."""
        starts = np.zeros(len(self), dtype=bool)
        starts[self.unit_starts] = (self.has("user") & self.has("asks"))[self.unit_starts]
        starts[0] = True
        return np.flatnonzero(starts)

    @cached_property
    def turn_of(self) -> np.ndarray:
        return _spread(self.turn_starts, len(self))

    @cached_property
    def reply_starts(self) -> list[int]:
        """Each is also the number of messages that an earlier request sent."""
        assistant = self.has("assistant")
        return (np.flatnonzero(assistant[1:] & ~assistant[:-1]) + 1).tolist()

    @cached_property
    def query_index(self) -> int | None:
        asks = np.flatnonzero(self.has("asks"))
        return int(asks[-1]) if len(asks) else None

    @property
    def query(self) -> str:
        return "" if self.query_index is None else self.messages[self.query_index].text

    @property
    def keeps_running_thinking(self) -> bool:
        """Where thinking is bound to its history, an edit voids it in any case."""
        return self.format.keeps_running_thinking and "bound_thinking" not in self.envelope.rules

    @cached_property
    def current(self) -> np.ndarray:
        """The request being served: the query, and the tool call or the thinking that is still running."""
        mask = np.zeros(len(self), dtype=bool)
        if self.query_index is not None:
            mask[self.query_index] = True
        end = len(self) - 1
        while end and self.has("user")[end] and not self.has("asks")[end]:  # a runtime's reminder
            mask[end] = True
            end -= 1
        if _is_of_a_running_step(self.messages[end]) or self.query_index is None:
            mask[end] = True
            if self.keeps_running_thinking:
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


def _is_of_a_running_step(last: Message) -> bool:
    return bool(last.role == "tool" or last.calls or last.block_ids or last.refers_to)


def _spread(starts: np.ndarray, size: int) -> np.ndarray:
    steps = np.zeros(size, dtype=np.int64)
    steps[starts[1:]] = 1
    return np.cumsum(steps)
