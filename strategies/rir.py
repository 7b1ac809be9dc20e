"""Recency, importance, relevance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason
from prunebench.models.embedder import EMBEDDED_TOOL_CHARACTERS
from prunebench.models.toolkit import Model, Models
from strategies.parts import constraints
from strategies.parts.base import Request, Strategy, prefetch_queries
from strategies.parts.codes import codes_in
from strategies.parts.remarks import remarks_on
from strategies.parts.selection import Ranking, best_first, last, select
from strategies.parts.summaries import SUMMARY_LABEL, summarise, transcript
from strategies.parts.traffic import Axes, Traffic

SUMMARY_SHARE = 0.1  # of the text that it condenses, and at most of the budget


def _importance(messages: Sequence[Message]) -> np.ndarray:
    """Half for what the user or a tool said, half for holding exact values."""
    return np.array([0.5 * (m.role != "assistant") + 0.5 * bool(codes_in(m.gist)) for m in messages])


class Rir(Strategy):
    name = "rir"
    does = "keeps the recent messages, and the earlier ones closest to the question"

    threshold: float = Field(0.2, ge=-1, le=1)
    max_tokens: int = Field(4000, ge=1)
    keep_recent: int = Field(4, ge=0)  # messages
    keep_assistant: int = Field(2, ge=0)
    half_life: float = Field(50, gt=0)  # messages
    recency_weight: float = Field(0.1, ge=0)
    importance_weight: float = Field(0.05, ge=0)
    relevance_weight: float = Field(1.0, ge=0)
    summarize_band: tuple[float, float] | None = None

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.65], "max_tokens": traffic.budgets(0.5)[-1]}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        return traffic.against_retrieval

    def why_dropped(self, score: float | None) -> str:
        if score is not None and score < self.threshold:
            return f"its similarity of {score:.2f} is under the threshold of {self.threshold:g}"
        return f"messages that scored higher filled the {self.max_tokens:,} tokens"

    @model_validator(mode="after")
    def _band_is_ordered(self) -> Self:
        if self.summarize_band and not -1 <= self.summarize_band[0] < self.summarize_band[1] <= 1:
            raise ValueError("summarize_band must be [low, high], two cosines from -1 to 1")
        return self

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder, models.summariser] if self.summarize_band else [models.embedder]

    def prefetch(self, requests: Sequence[Request]) -> None:
        prefetch_queries(requests)

    def rank(self, request: Request) -> Ranking:
        return self._rank(request, request.cosines())

    def _rank(self, request: Request, cosines: np.ndarray) -> Ranking:
        history = request.history
        sizes = request.models.tokenizer.of_messages(history)
        rules = constraints.within(constraints.detected(history), sizes, self.max_tokens)
        remarks = remarks_on(request, rules, self.max_tokens, EMBEDDED_TOOL_CHARACTERS)
        age = np.arange(len(history))[::-1]
        scores = (
            self.relevance_weight * cosines
            + self.recency_weight * np.exp2(-age / self.half_life)
            + self.importance_weight * history.column(_importance)
        )
        return Ranking(
            np.append(remarks, best_first(scores, cosines >= self.threshold)),
            cosines,  # what the threshold applied to
            always=(age < self.keep_recent) | last(history.has("reply"), self.keep_assistant),
            also_protected=rules,
            max_tokens=self.max_tokens,
        )

    def prune(self, request: Request) -> Pruned:
        history, tokenizer, cosines = request.history, request.models.tokenizer, request.cosines()
        ranking = self._rank(request, cosines)
        plain = select(history, ranking, tokenizer)
        if not self.summarize_band:
            return plain
        low, high = self.summarize_band
        band = ~plain.kept & (cosines >= low) & (cosines <= high)
        required = select(history, replace(ranking, best_first=ranking.best_first[:0]), tokenizer)
        spare = self.max_tokens - required.tokens(tokenizer)
        # The summary takes room only from what the strategy was free to choose, and at most half of that.
        room = min(spare // 2, int(self.max_tokens * SUMMARY_SHARE))
        sizes = tokenizer.of_messages(history)
        members = best_first(cosines, band)
        members = np.sort(members[np.cumsum(sizes[members]) * SUMMARY_SHARE <= room])
        if not len(members):
            return plain
        text = transcript(history.messages[index] for index in members)
        summary = summarise(request, text, max(12, int(sizes[members].sum() * SUMMARY_SHARE)))
        message = history.format.say(SUMMARY_LABEL + (summary or ""))
        size = tokenizer.of_message(message)
        if not summary or size > spare or size >= sizes[members].sum():
            return replace(plain, fallback="the summary failed, was no shorter, or did not fit")
        still_kept = ranking.best_first[plain.kept[ranking.best_first]]
        pruned = select(history, replace(ranking, best_first=still_kept, reserved_tokens=size), tokenizer)
        pruned.reasons[members[~pruned.kept[members]]] = Reason.SUMMARISED
        return pruned.inserting(message, before=members[0])
