"""The cells that anchor the scale."""

import zlib

import numpy as np
from pydantic import Field, PrivateAttr

from prunebench.history.pruned import Pruned, whole
from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, newest_first
from strategies.parts.traffic import Axes, Traffic


class Full(Strategy):
    name = "full"
    does = "keeps everything"
    control = True

    repeat: int = Field(0, ge=0)  # above 0, the answer is asked for afresh, to measure noise

    def rank(self, request: Request) -> Ranking:
        return Ranking(np.arange(len(request.history)))

    def prune(self, request: Request) -> Pruned:
        return whole(request.history)


class Empty(Strategy):
    name = "empty"
    does = "keeps only the question"
    control = True

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{}]

    def why_dropped(self, score: float | None) -> str:
        return "this control keeps only the question"

    def rank(self, request: Request) -> Ranking:
        return Ranking(keep_protected=False)


class Random(Strategy):
    name = "random"
    does = "keeps messages drawn at random"
    control = True

    max_tokens: int = Field(1000, ge=1)
    seed: int = Field(0, ge=0)

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"max_tokens": traffic.budgets(0.25)[:1]}]

    def why_dropped(self, score: float | None) -> str:
        return "it was not drawn"

    def rank(self, request: Request) -> Ranking:
        history = request.history
        generator = np.random.default_rng([self.seed, len(history), zlib.crc32(request.query.encode(errors="replace"))])
        return Ranking(generator.permutation(newest_first(history)), max_tokens=self.max_tokens)


class Oracle(Strategy):
    """The only pruner that is told the evidence."""

    name = "oracle"
    does = "keeps just what each probe needs, which no real pruner can know"
    control = True

    _evidence: list[int] = PrivateAttr(default_factory=list)

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{}]

    def knowing(self, evidence: list[int]) -> "Oracle":
        told = self.model_copy()
        told._evidence = evidence
        return told

    def rank(self, request: Request) -> Ranking:
        return Ranking(always=np.isin(np.arange(len(request.history)), self._evidence))

    def prune_knowing(self, request: Request, evidence: list[int]) -> Pruned:
        return self.knowing(evidence).prune(request)
