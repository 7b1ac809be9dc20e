"""Numbers and reasons as people read them. What was not measured is a dash, never a 0."""

import math
import re
from typing import Any

from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Metric, bundled

MISSING = "–"


def number(value: float, metric: str = "") -> str:
    return MISSING if math.isnan(value) else bundled().get(metric, Metric).pattern.format(value)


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


def without_nan(node: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(node, dict):
        return {key: without_nan(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [without_nan(item) for item in node]
    return None if isinstance(node, float) and not math.isfinite(node) else node


def without_paths(text: str) -> str:
    """A page is sent to other people, so a model or a file is named without its folder."""
    return re.sub(r"(?<![\w:/.])(?:[A-Za-z]:|~)?(?:[\\/][^\s\\/\"'<>]+)+[\\/](?=[^\s\\/])", "", text)


def without_quotes(sentence: str) -> str:
    """An exception's own words may quote the conversation."""
    return re.sub(r"( raised \w+| list of messages| rejected the request): .*", r"\1", sentence, flags=re.S)
