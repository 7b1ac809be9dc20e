"""The terms that a setting is held to."""

import math
from typing import Literal

from pydantic import Field, field_validator

from prunebench.deciding.rule import DEFAULT_TOLERANCE
from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import unknown
from prunebench.scoring.metrics import Metric
from prunebench.validation import Validated


class Goal(Validated):
    tolerance: float | dict[str, float] = DEFAULT_TOLERANCE
    objective: Literal["cost", "tokens"] = "cost"
    context_limit: int | None = Field(default=None, ge=1)
    conversations_per_month: float | None = Field(default=None, gt=0)

    @field_validator("tolerance")
    @classmethod
    def _is_share(cls, tolerance: float | dict[str, float]) -> float | dict[str, float]:
        shares = tolerance.values() if isinstance(tolerance, dict) else [tolerance]
        if not all(0 <= share < 1 for share in shares):
            raise ValueError("give a share from 0 up to 1, such as 0.05 for 5%")
        return tolerance

    @property
    def _tolerances(self) -> dict[str, float]:
        return self.tolerance if isinstance(self.tolerance, dict) else {"default": self.tolerance}

    def require_known(self, metrics: dict[str, Metric]) -> None:
        known = [*(name for name, metric in metrics.items() if metric.gates), "cost", "protected_kept", "default"]
        if others := self._tolerances.keys() - set(known):
            raise unknown("metric", min(others), known)

    def allows(self, metric: str) -> float:
        """The tolerance is for quality. Only one in its own name lets the bill rise more, or a protected message go."""
        own = {"protected_kept": 0, "cost": DEFAULT_TOLERANCE, **self._tolerances}
        return own.get(metric, own.get("default", DEFAULT_TOLERANCE))

    def fits(self, scores: Scores, row: int = FULL) -> bool:
        """Whether the cell's largest prompt is within the context limit."""
        return bool(scores.counts.largest[row].max(initial=0) <= (self.context_limit or math.inf))

    def measure(self, scores: Scores) -> str:
        """The metric by which one cell is cheaper than another."""
        return scores.bill if self.objective == "cost" and scores.mean("cost", FULL) > 0 else "tokens"
