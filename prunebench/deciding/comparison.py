"""Hold a cell against the full history or a baseline: its quality, and the guards on cost, protection and faults."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from prunebench.deciding import statistics
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.rule import DEFAULT_TOLERANCE, ROUNDING, Finding, Outcome, Paired, Rule, Verdict, decide
from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.statistics import Estimate
from prunebench.errors import unknown
from prunebench.scoring.metrics import Metric
from prunebench.settings import Settings


class Goal(Settings):
    tolerance: float | dict[str, float] = DEFAULT_TOLERANCE
    objective: Literal["cost", "tokens"] = "cost"
    context_limit: int | None = Field(default=None, ge=1)
    conversations_per_month: float | None = Field(default=None, gt=0)

    @field_validator("tolerance")
    @classmethod
    def _is_share(cls, tolerance: float | dict[str, float]) -> float | dict[str, float]:
        if not all(0 <= share < 1 for share in (tolerance.values() if isinstance(tolerance, dict) else [tolerance])):
            raise ValueError("give a share from 0 up to 1, such as 0.05 for 5%")
        return tolerance

    def require_known(self, metrics: dict[str, Metric]) -> None:
        known = [*(name for name, metric in metrics.items() if metric.gates), "cost", "protected_kept", "default"]
        for name in (self.tolerance.keys() if isinstance(self.tolerance, dict) else set()) - set(known):
            raise unknown("metric", name, known)

    def allows(self, metric: str) -> float:
        """A protected message must stay, so only a tolerance in its own name lets one go."""
        by_name = self.tolerance if isinstance(self.tolerance, dict) else {"default": self.tolerance}
        return by_name.get(metric, 0 if metric == "protected_kept" else by_name.get("default", DEFAULT_TOLERANCE))


def against_full(
    scores: Scores, row: int, goal: Goal, rule: Rule = "interval", part: np.ndarray | None = None
) -> Outcome:
    """`part` is a mask of conversations."""
    part = scores.everything if part is None else part
    changed = scores.counts["changed"][row, part].sum() / max(1, scores.counts["cases"][row, part].sum())
    pairs = {scores.about[name]: Paired(*scores.paired(name, row, part), changed) for name in scores.quality}
    guards = [*_faults(scores, row, goal, part), *_protection(scores, row, goal, part, 1, 0)]
    # Where the full history does not fit, or tokens are the aim, a team may well pay more.
    full_fits = scores.counts["largest"][FULL].max(initial=0) <= (goal.context_limit or math.inf)
    if goal.objective == "cost" and full_fits:
        guards += _cost(cost_drift(scores, row, part), 1, goal, rule)
    return Outcome(decide(pairs, goal.allows, rule) + guards)


def against_baseline(scores: Scores, row: int, goal: Goal, rule: Rule, baseline: Baseline) -> Outcome:
    everything = scores.everything
    guards = list(_faults(scores, row, goal, everything))
    if baseline.protected_kept is not None:
        guards += _protection(scores, row, goal, everything, baseline.protected_kept, baseline.unprotected)
    if baseline.cost_ratio and goal.objective == "cost":
        guards += _cost(cost_drift(scores, row, everything), baseline.cost_ratio, goal, rule)
    return Outcome(decide(baseline.paired_with(scores, row), goal.allows, rule) + guards)


def cost_drift(scores: Scores, row: int, part: np.ndarray | None = None) -> Estimate:
    if "cost" not in scores.metrics:
        return statistics.NOTHING
    return statistics.drift(*scores.paired("cost", row, part))


def _faults(scores: Scores, row: int, goal: Goal, part: np.ndarray) -> Iterator[Finding]:
    invalid, errors = (int(scores.counts[name][row, part].sum()) for name in ("invalid", "errors"))
    if invalid:
        yield Finding("valid", Verdict.FAIL, f"the provider would reject {invalid} of its histories")
    if errors:
        why = next(reason for kind, at, reason in scores.problems if at == row and kind in ("no cost", "failed"))
        tried = max(int(scores.counts[name][row, part].sum()) for name in ("requests", "cases", "errors"))
        yield Finding("requests", Verdict.INCONCLUSIVE, f"it gave no history for {errors} of {tried:,} requests: {why}")
    if (largest := scores.counts["largest"][row, part].max(initial=0)) > (goal.context_limit or math.inf):
        reason = f"its largest prompt has {largest:,.0f} tokens, over context_limit={goal.context_limit}"
        yield Finding("context_limit", Verdict.FAIL, reason)


def _protection(
    scores: Scores, row: int, goal: Goal, part: np.ndarray, kept_before: float, unprotected_before: int
) -> Iterator[Finding]:
    kept, allowed = scores.mean("protected_kept", row, part), goal.allows("protected_kept")
    unprotected = int(scores.counts["unprotected"][row, part].sum())
    if kept < kept_before * (1 - allowed) - ROUNDING or (not allowed and unprotected > unprotected_before):
        reason = f"it loses a protected message, such as the system prompt, in {unprotected} requests"
        yield Finding("protected_kept", Verdict.FAIL, reason, kept, kept_before)
    elif not math.isnan(kept):
        yield Finding("protected_kept", Verdict.PASS, "protected messages stay", kept, kept_before)


def _cost(drift: Estimate, ratio_before: float, goal: Goal, rule: Rule) -> Iterator[Finding]:
    """Both sides are bills over that of the full history, so a change of prices alone moves neither."""
    if math.isnan(drift.mean):
        return
    ratio, allowed = 1 + drift.mean, goal.allows("cost")
    rise = Estimate(ratio / ratio_before - 1, drift.error / ratio_before, drift.conversations)
    verdict, reason = Verdict.PASS, f"the bill is at most {allowed * 100:g}% higher"
    if rise.mean > allowed + ROUNDING:
        certain = rule == "point" or ratio_before != 1 or not rise.mean - rise.margin(0.95) <= allowed
        verdict = Verdict.FAIL if certain else Verdict.INCONCLUSIVE
        rises = "rises" if certain else "seems to rise"
        reason = f"the bill {rises} from {ratio_before:.2f}× to {ratio:.2f}× that of no pruning"
    yield Finding("cost", verdict, reason, ratio, ratio_before, rise)
