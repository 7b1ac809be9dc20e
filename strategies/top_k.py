"""The most recent turns, and the K earlier turns or messages closest to the query."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Request, Strategy, prefetch_queries
from strategies.parts.selection import Ranking, best_first, recent_turns
from strategies.parts.traffic import Axes, Traffic
from strategies.parts.turn_texts import droppable_turns, prefetch_turns, turn_cosines


class TopK(Strategy):
    name = "top_k"
    does = "keeps the last turn, and the few earlier ones closest to the question"

    top_k: int = Field(3, ge=0)
    threshold: float | None = Field(None, ge=-1, le=1)
    granularity: Literal["turn", "message"] = "turn"
    keep_recent: int = Field(1, ge=0)  # finished turns
    order: Literal["chronological", "score"] = "chronological"

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"top_k": [1, 2, 3, 5, 10, 20]}, {"top_k": 10, "threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        return traffic.against_choosing_turns or traffic.against_retrieval

    def why_dropped(self, score: float | None) -> str:
        if score is not None and self.threshold is not None and score < self.threshold:
            return f"its similarity of {score:.2f} is under the threshold of {self.threshold:g}"
        return f"its similarity of {score or 0:.2f} is not among the top {self.top_k}"

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder]

    def prefetch(self, requests: Sequence[Request]) -> None:
        if self.granularity == "turn":
            prefetch_turns(requests)
        else:
            prefetch_queries(requests)

    def rank(self, request: Request) -> Ranking:
        history = request.history
        recent = recent_turns(history, self.keep_recent)
        if self.granularity == "turn":
            group_of, cosines = history.turn_of, turn_cosines(request)
            eligible = droppable_turns(history) & ~recent[history.turn_starts]
        else:
            group_of, cosines = np.arange(len(history)), request.cosines()
            eligible = ~recent & ~history.has("protected")
        if self.threshold is not None:
            eligible &= cosines >= self.threshold
        picked = np.zeros(len(cosines), dtype=bool)
        picked[best_first(cosines, eligible)[: self.top_k]] = True
        chosen, scores = picked[group_of], cosines[group_of]
        if self.order == "chronological":
            return Ranking(np.flatnonzero(chosen | recent), scores)
        # Turns move whole, best first, and each brings its user message so that the history stays valid.
        best = np.maximum.reduceat(np.where(chosen, scores, -2), history.turn_starts)[history.turn_of]
        opens = history.has("user") & (best > -2)
        moves = (best > -2) & ~history.has("system") & (np.cumsum(history.has("user")) > 0)
        layout = np.where(recent, np.inf, np.where(moves, -best, -np.inf))
        has_protected = np.logical_or.reduceat(history.has("protected") & ~history.has("system"), history.turn_starts)
        opens |= history.has("user") & has_protected[history.turn_of]
        return Ranking(np.flatnonzero(chosen | opens | recent), scores, layout=layout)
