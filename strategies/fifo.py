"""Drop the oldest units until the rest fits."""

from pydantic import Field

from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, newest_first


class Fifo(Strategy):
    name = "fifo"
    does = "drops the oldest messages until the rest fits"

    max_tokens: int = Field(4000, ge=1)
    keep_protected: bool = False

    def rank(self, request: Request) -> Ranking:
        return Ranking(
            newest_first(request.history),
            max_tokens=self.max_tokens,
            keep_protected=self.keep_protected,
            contiguous=True,
        )
