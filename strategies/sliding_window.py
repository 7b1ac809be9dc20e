"""Protected messages and the last few turns."""

import numpy as np
from pydantic import Field

from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, recent_turns
from strategies.parts.traffic import Axes, Traffic


class SlidingWindow(Strategy):
    name = "sliding_window"
    does = "keeps only the last few turns"

    turns: int = Field(10, ge=1)  # the turn being served is one of them

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"turns": [turns for turns in (2, 5, 10, 20, 40) if turns < traffic.most_turns]}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        return traffic.against_choosing_turns

    def why_dropped(self, score: float | None) -> str:
        return f"it is older than the last {self.turns} turns"

    def rank(self, request: Request) -> Ranking:
        return Ranking(np.flatnonzero(recent_turns(request.history, self.turns - 1)))
