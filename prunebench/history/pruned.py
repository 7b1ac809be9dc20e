"""What a pruner returns: the history, and a decision for each message."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from prunebench.history.additions import Additions
from prunebench.history.columns import Column, join, take
from prunebench.history.history import C, History, Ts
from prunebench.history.messages import Message
from prunebench.history.tokens import Tokenizer


class Reason(IntEnum):
    """The numbers are stored in run folders. Those from CHOSEN to QUERY mean kept."""

    NOT_CHOSEN = 0
    NO_ROOM = 1
    SUMMARISED = 2
    MASKED = 3
    CHOSEN = 4
    PAIRED = 5
    OPENS = 6
    ALWAYS_KEPT = 7
    PROTECTED = 8
    QUERY = 9
    EDITED = 10

    @property
    def action(self) -> str:
        if Reason.CHOSEN <= self <= Reason.QUERY:
            return "kept"
        return "dropped" if self < Reason.SUMMARISED else "summarised"

    @property
    def label(self) -> str:
        """As the report words it."""
        return {Reason.MASKED: "cleared", Reason.EDITED: "rewritten"}.get(self, self.action)

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = (
    "the pruner ranked it too low",
    "there was no room in the budget",
    "it was condensed into a summary",
    "it is an old tool result or call, so a short note took its place",
    "chosen",
    "belongs with a kept message",
    "a user message must come first",
    "always kept by this strategy",
    "protected",
    "the current request",
    "the pruner rewrote it",
)


class Decision(NamedTuple):
    action: str
    score: float | None
    reason: str


@dataclass
class Pruned:
    history: History
    order: np.ndarray  # the output, as indices into the history's messages followed by `added`
    reasons: np.ndarray
    scores: np.ndarray | None = None
    added: list[Message] = field(default_factory=list)
    fallback: str | None = None
    audit: dict[str, Any] | None = None
    origins: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))  # what each of `added` replaces
    times_summarised: np.ndarray | None = None  # for each message, under a rolling summary
    stable: int | None = None  # see `settled`
    unbound: tuple[int, ...] = ()  # messages whose thinking the provider would no longer accept

    @cached_property
    def messages(self) -> list[Message]:
        return list(map((self.history.messages + self.added).__getitem__, self.order.tolist()))

    @cached_property
    def output(self) -> History:
        return _Output(self)

    @cached_property
    def sources(self) -> np.ndarray:
        """For each message of the output, the one that it is or replaces, or -1."""
        if not self.added:
            return self.order
        new = np.full(len(self.added) - len(self.origins), -1)
        return np.concatenate([np.arange(len(self.history)), self.origins, new])[self.order]

    @cached_property
    def added_numbers(self) -> np.ndarray:
        return self.additions.numbers(self.added)

    @cached_property
    def parts(self) -> np.ndarray:
        """A number for each message of the output, equal for equal messages all through the conversation."""
        if not self.added:
            return self.order
        return np.append(np.arange(len(self.history)), -1 - self.added_numbers)[self.order]

    @cached_property
    def prefix_hashes(self) -> np.ndarray:
        """For each length from 0, the sum of the parts so far, each mixed with its place as in SplitMix64."""
        mixed = (self.parts.astype(np.uint64) << np.uint64(24)) + np.arange(1, len(self.order) + 1, dtype=np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(multiplier)
        return np.append(np.uint64(0), np.cumsum(mixed))

    @property
    def settled(self) -> int:
        """How many messages of the output later requests are likely to send as they are, whatever else changes."""
        if self.stable is not None:
            return self.stable
        return int(np.flatnonzero(self.order >= len(self.history))[-1]) + 1 if self.added else 0

    @property
    def additions(self) -> Additions:
        return self.history.lasting.of(Additions)

    @property
    def new_messages(self) -> list[Message]:
        """Those that replace no one message, such as a summary."""
        return [self.added[index - len(self.history)] for index in self.order[self.sources < 0]] if self.added else []

    @cached_property
    def unchanged(self) -> bool:
        return not self.added and np.array_equal(self.order, np.arange(len(self.history)))

    @property
    def kept(self) -> np.ndarray:
        return (self.reasons >= int(Reason.CHOSEN)) & (self.reasons <= int(Reason.QUERY))

    def keeps(self, index: int) -> bool:
        return Reason.CHOSEN <= int(self.reasons[index]) <= Reason.QUERY

    @property
    def decisions(self) -> list[Decision]:
        scores = np.full(len(self.reasons), np.nan) if self.scores is None else self.scores
        return [
            Decision(Reason(reason).action, None if np.isnan(score) else float(score), Reason(reason).explanation)
            for reason, score in zip(self.reasons, scores, strict=True)
        ]

    def to_log(self) -> Any:
        return self.history.write(self.messages)

    def tokens(self, tokenizer: Tokenizer) -> int:
        return tokenizer.of_envelope(self.history) + int(tokenizer.of_messages(self.output).sum())

    def replacing(self, indices: np.ndarray, messages: list[Message], reason: Reason | np.ndarray) -> "Pruned":
        """With other messages in the places of these kept ones."""
        count, reasons = len(self.history), self.reasons.copy()
        renumbered = np.arange(count + len(self.added))
        renumbered[indices] = len(renumbered) + np.arange(len(indices))
        reasons[indices] = reason
        origins = np.concatenate([self.origins, np.full(len(self.added) - len(self.origins), -1), indices])
        added = self.added + messages
        return replace(self, order=renumbered[self.order], reasons=reasons, added=added, origins=origins)

    def inserting(self, message: Message, before: int) -> "Pruned":
        """With a new message ahead of the first kept one at index `before` or later, but never inside a unit."""
        history = self.history
        before = int(history.unit_starts[history.unit_of[before]])
        later = np.flatnonzero((self.order >= before) & (self.order < len(history)))
        order = np.insert(self.order, later[0] if len(later) else len(self.order), len(history) + len(self.added))
        return replace(self, order=order, added=[*self.added, message])


class _Output(History):
    """What a pruner returned, as a history that takes its columns from the input's and from those of the additions."""

    def __init__(self, pruned: Pruned) -> None:
        self._pruned = replace(pruned)  # a copy, so that the two form no cycle
        self._numbers = pruned.added_numbers if pruned.added else None
        self.format, self.envelope, self.lasting = (
            pruned.history.format,
            pruned.history.envelope,
            pruned.history.lasting,
        )
        self._columns, self._masks, self._derived = {}, {}, {}

    @property
    def messages(self) -> list[Message]:  # type: ignore[override]
        return self._pruned.messages

    def __len__(self) -> int:
        return len(self._pruned.order)

    def column(self, compute: Callable[[Sequence[Message], *Ts], C], *arguments: *Ts) -> C:
        if (key := (compute, arguments)) not in self._columns:
            values: Column = self._pruned.history.column(compute, *arguments)
            if self._numbers is not None:
                values = join(values, self._pruned.additions.column(self._numbers, compute, arguments))
            self._columns[key] = take(values, self._pruned.order)
        return cast(C, self._columns[key])


def whole(history: History) -> Pruned:
    reasons = np.full(len(history), int(Reason.CHOSEN), dtype=np.uint8)
    reasons[history.has("protected")] = int(Reason.PROTECTED)
    reasons[history.current] = int(Reason.QUERY)
    return Pruned(history, np.arange(len(history)), reasons)
