"""What a pruner returns: the history, and a decision for each message."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prunebench.history.history import History
from prunebench.history.messages import Message
from prunebench.history.tokens import Tokenizer


class Reason(IntEnum):
    """The numbers are stored in run folders. Those from CHOSEN up mean kept."""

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

    @property
    def action(self) -> str:
        return "kept" if self >= Reason.CHOSEN else "summarised" if self >= Reason.SUMMARISED else "dropped"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = (
    "not chosen",
    "no room in the budget",
    "condensed into a summary",
    "tool result replaced by a placeholder",
    "chosen",
    "belongs with a kept message",
    "a user message must come first",
    "always kept by this strategy",
    "protected",
    "the current request",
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

    @cached_property
    def messages(self) -> list[Message]:
        return list(map((self.history.messages + self.added).__getitem__, self.order.tolist()))

    @property
    def kept(self) -> np.ndarray:
        return self.reasons >= Reason.CHOSEN

    @property
    def decisions(self) -> list[Decision]:
        scores = np.full(len(self.reasons), np.nan) if self.scores is None else self.scores
        return [
            Decision(Reason(reason).action, None if np.isnan(score) else float(score), Reason(reason).explanation)
            for reason, score in zip(self.reasons, scores, strict=True)
        ]

    def to_log(self) -> Any:
        return self.history.write(self.messages)

    def message_tokens(self, tokenizer: Tokenizer) -> np.ndarray:
        added = np.array([tokenizer.of_message(message) for message in self.added], dtype=np.int64)
        return np.concatenate([tokenizer.of_messages(self.history), added])[self.order]

    def tokens(self, tokenizer: Tokenizer) -> int:
        return tokenizer.of_envelope(self.history) + int(self.message_tokens(tokenizer).sum())

    def inserting(self, message: Message, before: int) -> "Pruned":
        """With a new message ahead of the first kept one at index `before` or later, but never inside a unit."""
        history = self.history
        before = int(history.unit_starts[history.unit_of[before]])
        later = np.flatnonzero((self.order >= before) & (self.order < len(history)))
        order = np.insert(self.order, later[0] if len(later) else len(self.order), len(history) + len(self.added))
        return Pruned(history, order, self.reasons, self.scores, [*self.added, message], self.fallback, self.audit)
