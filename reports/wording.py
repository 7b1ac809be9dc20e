"""Numbers and reasons as people read them. What was not measured is a dash, never a 0."""

import math
import re

from prunebench.deciding.statistics import Estimate

MISSING = "–"
_FORMATS = {
    "tokens": "{:,.0f}",
    "pruner_tokens": "{:,.0f}",
    "cost": "${:,.3f}",
    "cost_ratio": "{:.2f}×",
    "prune_ms": "{:,.1f}",
    "tokens_kept": "{:.0%}",
    "fallback_rate": "{:.0%}",
    "abstention_rate": "{:.0%}",
    "valid": "{:.3f}",
}


def number(value: float, metric: str = "") -> str:
    return MISSING if math.isnan(value) else _FORMATS.get(metric, "{:.2f}").format(value)


def percent(value: float, digits: int = 1) -> str:
    return MISSING if math.isnan(value) else f"{value:+z.{digits}%}"


def drift(estimate: Estimate, digits: int = 1) -> str:
    low, high = estimate.interval
    interval = "" if math.isnan(low) else f" ({percent(max(low, -1), digits)} to {percent(high, digits)})"
    return percent(estimate.mean, digits) + interval


def without_revisions(identity: str) -> str:
    return re.sub(r"@[0-9a-f]{40}", "", identity)


def without_text(reason: str) -> str:
    """What follows a colon may quote the conversation."""
    return reason.partition(": ")[0]
