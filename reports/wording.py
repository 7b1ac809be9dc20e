"""Numbers and reasons as people read them. What was not measured is a dash, never a 0."""

import math
import re
from typing import Any

from prunebench.deciding.rule import Finding
from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Metric, bundled

MISSING = "–"
PROBE_KINDS = {
    "early_fact": "a fact from the start",
    "corrected": "a fact that was later changed",
    "distractor": "a fact with a look-alike",
    "old_topic": "a return to an old subject",
    "two_facts": "it needs two facts that lie far apart",
    "tool_value": "a value that only a tool gave",
    "follow_up": "it leans on the last few messages",
    "instruction": "a standing instruction that the answer must obey",
    "unanswerable": "the history has no answer",
    "tool_step": "a tool call that the log records",
    "reply_step": "a reply that the log records",
    "single_hop": "one message has the answer",
    "multi_hop": "it needs several messages",
    "temporal": "it asks when",
    "open_domain": "it also needs general knowledge",
    "adversarial": "it asks about something that was never said",
}


def number(value: float, metric: str = "") -> str:
    return MISSING if math.isnan(value) else bundled().get(metric, Metric).pattern.format(value)


def percent(value: float, digits: int = 1) -> str:
    return MISSING if math.isnan(value) else f"{value:+z.{digits}%}"


def drift(estimate: Estimate, digits: int = 1) -> str:
    low, high = estimate.interval
    interval = "" if math.isnan(low) else f" ({percent(max(low, -1), digits)} to {percent(high, digits)})"
    return percent(estimate.mean, digits) + interval


def score(metric: Metric, finding: Finding) -> str:
    """As in "keeps 98.5% of the values that the next step uses (97.0% to 99.9%)"."""
    if not metric.kept:
        change = drift(finding.drift)
        return f"{metric.label.lower()} is {finding.mean:.2f}, against {finding.reference:.2f} unpruned: {change}"
    if not finding.drift.mean and not finding.drift.error:
        return f"keeps all of {metric.kept}"
    low, high = (min(1, max(0, 1 + bound)) for bound in finding.drift.interval)
    interval = "" if math.isnan(finding.drift.error) else f" ({low:.1%} to {high:.1%})"
    return f"keeps {1 + finding.drift.mean:.1%} of {metric.kept}{interval}"


def kind_explained(kind: str) -> str:
    return PROBE_KINDS.get(kind.replace("-", "_").replace(" ", "_"), "")


def without_revisions(identity: str) -> str:
    return re.sub(r"@[0-9a-f]{40}", "", identity)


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
