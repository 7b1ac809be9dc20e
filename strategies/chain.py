"""Strategies one after another, each on the output of the last."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from prunebench.history.pruned import Pruned, Reason
from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Request, Strategy, as_step, create


class Chain(Strategy):
    name = "chain"
    does = "runs several pruners, one after another"

    steps: tuple[dict[str, Any], ...] = Field(min_length=1)  # each has a strategy's name, and its parameters

    @field_validator("steps", mode="before")
    @classmethod
    def _named(cls, steps: Any) -> Any:
        return [as_step(step) for step in steps] if isinstance(steps, list | tuple) else steps

    def model_post_init(self, context: Any) -> None:
        if any(step.name == "oracle" for step in self.parts):
            raise ValueError("oracle needs a probe's evidence, so it cannot be a step")

    @cached_property
    def parts(self) -> list[Strategy]:
        return [create(step["name"], **{k: v for k, v in step.items() if k != "name"}) for step in self.steps]

    def uses(self, models: Models) -> list[Model]:
        return [model for step in self.parts for model in step.uses(models)]

    def prune(self, request: Request) -> Pruned:
        pruned = self.parts[0].prune(request)
        for step in self.parts[1:]:
            if len(pruned.order):
                pruned = compose(pruned, step.prune(replace(request, history=pruned.output)))
        return pruned


def compose(first: Pruned, second: Pruned) -> Pruned:
    """`second`, which pruned the output of `first`, as decisions on the input of `first`."""
    history, count = first.history, len(first.history)
    added = first.added + second.added
    order = np.append(first.order, count + np.arange(len(first.added), len(added)))[second.order]
    new = order >= count
    still_added = [added[index - count] for index in order[new].tolist()]
    order[new] = count + np.arange(len(still_added))
    origins = np.append(first.sources, -1)[second.sources[new]]

    # The second step has the last word, unless it merely kept what the first had rewritten.
    decided = (first.sources >= 0) & ((first.order < count) | ~second.kept)
    reasons, scores = first.reasons.copy(), first.scores
    reasons[first.sources[decided]] = second.reasons[decided]
    if not np.any(origins < 0):
        reasons[reasons == Reason.SUMMARISED] = Reason.NO_ROOM  # the summary itself was dropped
    if second.scores is not None:
        scores = np.full(count, np.nan)
        scores[first.sources[decided]] = second.scores[decided]
    fallback, audit = first.fallback or second.fallback, first.audit or second.audit
    return Pruned(history, order, reasons, scores, still_added, fallback, audit, origins, stable=_stable(first, second))


def _stable(first: Pruned, second: Pruned) -> int | None:
    return first.stable if second.unchanged else second.stable
