"""Drop the oldest units until the rest fits."""

from pydantic import Field

from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, newest_first
from strategies.parts.traffic import Axes, Traffic


class Fifo(Strategy):
    name = "fifo"
    does = "drops the oldest messages until the rest fits"

    max_tokens: int = Field(4000, ge=1)
    keep_protected: bool = False

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"max_tokens": traffic.budgets(0.07, 0.14, 0.3, 0.7)}]

    def why_dropped(self, score: float | None) -> str:
        return f"it was among the oldest, and only {self.max_tokens:,} tokens fit"

    def rank(self, request: Request) -> Ranking:
        return Ranking(
            newest_first(request.history),
            max_tokens=self.max_tokens,
            keep_protected=self.keep_protected,
            contiguous=True,
        )
