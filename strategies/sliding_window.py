"""Protected messages and the last few turns."""

import numpy as np
from pydantic import Field

from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, recent_turns


class SlidingWindow(Strategy):
    name = "sliding_window"
    does = "keeps only the last few turns"

    turns: int = Field(10, ge=1)  # the turn being served is one of them

    def rank(self, request: Request) -> Ranking:
        return Ranking(np.flatnonzero(recent_turns(request.history, self.turns - 1)))
