"""On overflow cut well below the budget, then only append, so that the provider's prompt cache holds."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, newest_first
from strategies.parts.traffic import Axes, Traffic


class SteppedFifo(Strategy):
    name = "stepped_fifo"
    does = "drops the oldest messages in large steps, so that the prompt cache holds"

    max_tokens: int = Field(4000, ge=1)
    cut_to: float = Field(0.5, gt=0)  # up to 1, a share of max_tokens; above, tokens

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"max_tokens": traffic.budgets(0.35, 0.55, 0.8)}]

    def why_dropped(self, score: float | None) -> str:
        return f"it was among the oldest, and only {self.max_tokens:,} tokens fit"

    @model_validator(mode="after")
    def _cuts_below_budget(self) -> Self:
        if self.cut_to > self.max_tokens:
            raise ValueError("cut_to must not exceed max_tokens")
        return self

    @property
    def edits_rarely(self) -> bool:
        return True

    def rank(self, request: Request) -> Ranking:
        """The cuts are retraced from the start, so the strategy stores nothing between requests."""
        history, tokenizer = request.history, request.models.tokenizer
        target = self.cut_to * self.max_tokens if self.cut_to <= 1 else self.cut_to
        sizes, envelope = tokenizer.of_messages(history), tokenizer.of_envelope(history)
        start = last_cut(sizes, history.has("protected"), self.max_tokens - envelope, target - envelope)
        candidates = newest_first(history)
        first_unit = history.unit_starts[history.unit_of[start]]
        return Ranking(candidates[candidates >= first_unit], max_tokens=self.max_tokens, contiguous=True)


def last_cut(sizes: np.ndarray, protected: np.ndarray, budget: float, target: float) -> int:
    """The first message that is left, if each overflow so far was cut down to the target."""
    total = np.cumsum(sizes)
    droppable_before = np.concatenate([[0], np.cumsum(np.where(protected, 0, sizes))])
    start = 0
    while True:
        overflow = int(np.searchsorted(total, budget + droppable_before[start], side="right"))
        if overflow == len(sizes) or start >= overflow:
            return start
        start = min(overflow, int(np.searchsorted(droppable_before, total[overflow] - target)))
