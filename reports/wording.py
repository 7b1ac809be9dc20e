"""Numbers and reasons as people read them. What was not measured is a dash, never a 0."""

import math
import re
from typing import Any

from prunebench.deciding.rule import Finding, Verdict
from prunebench.deciding.scores import Scores
from prunebench.deciding.standings import Record
from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Metric, bundled
from prunebench.store import Json

MISSING = "–"
ABOUT_THE_SAME = 0.05
NO_LOSS = 0.005  # it would be printed as 0%
AGENTS_STEPS = 0.5  # the share of the probes that are tool calls, from which a conversation is called a run


def number(value: float, metric: str = "") -> str:
    return MISSING if math.isnan(value) else bundled().get(metric, Metric).pattern.format(value)


def share(value: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if math.isnan(value):
        return MISSING
    return f"{value:.1%}" if 0 < value < NO_LOSS or 1 - NO_LOSS <= value < 1 else f"{value:.0%}"


def percent(value: float, digits: int = 1) -> str:
    return MISSING if math.isnan(value) else f"{value:+z.{digits}%}"


def tolerance(value: float) -> str:
    return f"{value * 100:g}%"


def between(low: float, high: float, unit: str) -> str:
    low_text, high_text = f"{low * 100:.0f}", f"{high * 100:.0f}"
    if low_text == high_text:
        return f"about {low_text}{unit}"
    return f"between {low_text}{unit if unit == '%' else ''} and {high_text}{unit}"


def drift(estimate: Estimate) -> str:
    """An interval of no width is no interval."""
    low, high = estimate.interval
    return percent(estimate.mean) + (f" ({percent(max(low, -1))} to {percent(high)})" if low < high else "")


def share_of(metric: Metric, value: float) -> str:
    """As in "20% of the right answers"."""
    return f"{value:.0%} of {metric.kept}" if metric.kept else f"{value:.0%} on {metric.label}"


def at_most(record: Record) -> str:
    return _rounded_up(record.loss_at_most)


def _rounded_up(bound: float) -> str:
    return f"{math.ceil(bound * 100 - 1e-6)}%"


def loss(scores: Scores, record: Record) -> str:
    """What follows "it", as in "loses at most 3%"."""
    if math.isnan(record.loss) or not record.worst:
        return "has no score" if math.isnan(record.loss) else "loses nothing"
    if all(finding.verdict is Verdict.PASS for finding in record.measured):
        return f"loses at most {at_most(record)}"
    finding = telling(record)
    return loss_on(scores.about[finding.metric], finding, record.loss_at_most)


def telling(record: Record) -> Finding:
    """The right answers, where their loss tells the same story as the worst. Otherwise the metric that loses most."""
    worst = record.worst
    assert worst
    right = next((each for each in record.measured if each.metric == "correctness"), worst)
    is_alike = (right.verdict, right.is_beyond_the_tolerance) == (worst.verdict, worst.is_beyond_the_tolerance)
    return right if is_alike else worst


def loss_on(metric: Metric, finding: Finding, bound: float | None = None) -> str:
    is_exact = finding.test.rule == "point"
    bound = finding.at_most if bound is None else bound
    lost = f"loses {share_of(metric, finding.loss)}" if finding.loss >= NO_LOSS else "shows no loss"
    if is_exact:
        return lost
    if finding.verdict is Verdict.FAIL:
        return f"{lost} (at least {finding.at_least:.0%})" if finding.at_least < finding.loss - NO_LOSS else lost
    if finding.verdict is Verdict.PASS:
        return f"loses at most {_rounded_up(bound)}"
    if math.isnan(bound):
        return f"{lost}, though so little data could hide any loss"
    return f"{lost}, but could lose up to {_rounded_up(bound)}"


def cost_change(change: float) -> str:
    if math.isnan(change):
        return ""
    if abs(change) < ABOUT_THE_SAME:
        return "the cost is about the same"
    return f"the cost {'rises' if change > 0 else 'falls'} by {abs(change):.0%}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def unit(scores: Scores) -> str:
    """What a conversation is called."""
    steps = sum(probe.kind == "tool_step" for probe in scores.probes)
    return "run" if steps > AGENTS_STEPS * len(scores.probes) else "chat"


def extent(scores: Scores, row: int) -> Json:
    """How much of the traffic the cell prunes."""
    return {
        "requests": round(scores.counts.pruned_requests[row].sum()),
        "of_requests": round(scores.counts.requests[row].sum()),
        "conversations": scores.pruned_conversations(row),
        "of_conversations": len(scores.conversations),
        "probes": int(scores.cases["pruned"][row].sum()),
        "of_probes": int(scores.cases["ran"][row].sum()),
    }


def case_line(case: Json) -> str:
    lost = ", ".join(f"{metric} {old:.2f} → {now:.2f}" for metric, (old, now) in case["lost"].items())
    quoted = [f'{name}: "{case[name][:120]}"' for name in ("question", "answer") if case.get(name)]
    gone = [f'lost message {each["message"]}: "{each["text"]}"' for each in case["lost_messages"]]
    return one_line("; ".join([case["case"], lost, *quoted, *gone]))


def one_line(text: str) -> str:
    """Control characters would steer a terminal, and XML cannot hold them."""
    return "".join(character if character.isprintable() else " " for character in text)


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
