"""Hold a cell against the full history or a baseline: its quality, and the guards on cost, protection and faults."""

import math
from collections.abc import Iterator

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.baseline import Baseline
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import ROUNDING, Finding, Outcome, Rule, Verdict, decide
from prunebench.deciding.scores import Paired, Scores
from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Metric

NO_QUALITY = Finding(
    "quality", Verdict.INCONCLUSIVE, "no quality metric was scored; use data with probes, or an answerer"
)
ALL_CHANGED = Finding(
    "quality",
    Verdict.INCONCLUSIVE,
    "every quality score of the baseline is now measured otherwise; write it again with update_baseline=true",
)
NOTHING_PRUNED = Finding("quality", Verdict.PASS, "it pruned nothing, so it lost nothing")
NO_PROBE_PRUNED = Finding(
    "quality",
    Verdict.INCONCLUSIVE,
    "no quality metric covers the requests that it prunes; add questions to those chats",
)


def against_full(
    scores: Scores, row: int, goal: Goal, rule: Rule = "interval", part: np.ndarray | None = None
) -> Outcome:
    """`part` is a mask of conversations."""
    part = scores.everything if part is None else part
    findings = _quality(scores, row, goal, rule, part)
    findings += _faults(scores, row, goal, part)
    findings += _protection(scores, row, goal, part)
    findings += _current_request(scores, row, part)
    # Where the full history does not fit, or tokens are the aim, a team may well pay more.
    if goal.objective == "cost" and goal.fits(scores):
        findings += _cost(cost_drift(scores, row, scores.bill, part), goal, rule)
    return Outcome(findings)


def _quality(scores: Scores, row: int, goal: Goal, rule: Rule, part: np.ndarray) -> list[Finding]:
    """Each metric on the cases that the cell prunes."""
    if not any(scores.about[name].shows_history_kept for name in scores.quality):
        missing = NO_QUALITY
    elif scores.counts.cases[row, part].any() and not scores.prunes(row, part):
        return [NOTHING_PRUNED]
    else:
        missing = NO_PROBE_PRUNED
    pairs, informing = {}, []
    for name in scores.quality:
        pair = scores.paired(name, row, part, scores.at_stake(name, row))
        was_tried = len(scores.paired(name, row, part).candidate)
        if len(pair.candidate) or not was_tried:
            pairs[scores.about[name]] = pair
        elif len((pruned := scores.paired(name, row, part, scores.pruned[row])).candidate):
            informing.append(_informing(name, pruned))
    findings = decide(pairs, goal.allows, rule) + informing
    return findings if any(metric.shows_history_kept for metric in pairs) else [*findings, missing]


def _informing(name: str, pair: Paired) -> Finding:
    means = (float(np.nanmean(values)) for values in (pair.candidate, pair.reference))
    reason = "for information only, since the model's own answers decide"
    return Finding(name, Verdict.PASS, reason, next(means), next(means), statistics.drift(*pair))


def against_baseline(scores: Scores, row: int, goal: Goal, rule: Rule, baseline: Baseline) -> Outcome:
    everything = scores.everything
    findings = _quality_against(baseline, scores, row, goal, rule)
    findings += _faults(scores, row, goal, everything)
    if baseline.protected_kept is not None:
        findings += _protection(scores, row, goal, everything, baseline.protected_kept, baseline.unprotected)
    if baseline.cut_requests is not None:
        findings += _current_request(scores, row, everything, baseline.cut_requests)
    if goal.objective == "cost":
        findings += _cost_against(baseline, scores, row, goal)
    return Outcome(findings)


def _quality_against(baseline: Baseline, scores: Scores, row: int, goal: Goal, rule: Rule) -> list[Finding]:
    """Each metric on the cases that either side prunes."""
    held = [name for name in baseline.scores if name not in baseline.changed_metrics(scores, row)]
    if not any(scores.about.get(name, Metric).shows_history_kept for name in held):
        missing = ALL_CHANGED if len(held) < len(baseline.scores) else NO_QUALITY
    elif not baseline.pruned_by_either(scores, row).any() and not scores.prunes(row):
        return [NOTHING_PRUNED]
    else:
        missing = NO_PROBE_PRUNED
    pairs = baseline.paired_with(scores, row, held)
    repeats = all(np.array_equal(pair.candidate, pair.reference) for pair in pairs.values())
    findings = decide(pairs, goal.allows, rule, repeats)
    return findings if any(metric.shows_history_kept for metric in pairs) else [*findings, missing]


def cost_drift(scores: Scores, row: int, metric: str, part: np.ndarray | None = None) -> Estimate:
    if metric not in scores.metrics:
        return statistics.NOTHING
    return statistics.drift(*scores.paired(metric, row, part))


def _faults(scores: Scores, row: int, goal: Goal, part: np.ndarray) -> Iterator[Finding]:
    counts = scores.counts
    if invalid := int(counts.invalid[row, part].sum()):
        yield Finding("valid", Verdict.FAIL, f"the provider would reject {invalid} of its histories")
    if errors := int(counts.errors[row, part].sum()):
        why = next(p.reason for p in scores.problems if p.row == row and p.kind in ("no cost", "failed"))
        tried = max(int(counts.requests[row, part].sum()), int(counts.cases[row, part].sum()), errors)
        yield Finding("requests", Verdict.INCONCLUSIVE, f"it gave no history for {errors} of {tried:,} requests: {why}")
    if (largest := counts.largest[row, part].max(initial=0)) > (goal.context_limit or math.inf):
        reason = f"its largest prompt has {largest:,.0f} tokens, over context_limit={goal.context_limit}"
        yield Finding("context_limit", Verdict.FAIL, reason)


def _protection(
    scores: Scores, row: int, goal: Goal, part: np.ndarray, kept_before: float = 1, unprotected_before: int = 0
) -> Iterator[Finding]:
    kept, allowed = scores.mean("protected_kept", row, part), goal.allows("protected_kept")
    unprotected = int(scores.counts.unprotected[row, part].sum())
    if kept < kept_before * (1 - allowed) - ROUNDING or (not allowed and unprotected > unprotected_before):
        reason = f"it loses a protected message, such as the system prompt, in {unprotected} requests"
        yield Finding("protected_kept", Verdict.FAIL, reason, kept, kept_before)
    elif not math.isnan(kept):
        yield Finding("protected_kept", Verdict.PASS, "protected messages stay", kept, kept_before)


def _current_request(scores: Scores, row: int, part: np.ndarray, cut_before: int = 0) -> Iterator[Finding]:
    if (cut := int(scores.counts.cut_requests[row, part].sum())) > cut_before:
        yield Finding(
            "current_request", Verdict.FAIL, f"it loses words of the user's current request in {cut} requests"
        )


def _cost_against(baseline: Baseline, scores: Scores, row: int, goal: Goal) -> Iterator[Finding]:
    """A baseline has the total alone, so nothing pairs the conversations, and the change has no interval."""
    metric, before = scores.bill, baseline.cost_ratio_with_rereads
    if not before:  # an earlier release stored only the plain bill
        metric, before = "cost", baseline.cost_ratio
    if before:
        yield from _cost(cost_drift(scores, row, metric)._replace(error=math.nan), goal, "point", before)


def _cost(drift: Estimate, goal: Goal, rule: Rule, ratio_before: float = 1) -> Iterator[Finding]:
    """Both sides are bills over that of the full history, so a change of prices alone moves neither."""
    if math.isnan(drift.mean):
        return
    ratio, allowed = 1 + drift.mean, goal.allows("cost")
    rise = Estimate(ratio / ratio_before - 1, drift.error / ratio_before, drift.conversations)
    change = f"from {ratio_before:.2f}× to {ratio:.2f}× that of no pruning"
    if rise.mean <= allowed + ROUNDING:
        verdict, reason = Verdict.PASS, f"the bill is at most {allowed * 100:g}% higher"
    elif rule == "interval" and rise.mean - rise.margin(0.95) <= allowed:
        verdict, reason = Verdict.INCONCLUSIVE, f"the bill seems to rise {change}"
    else:
        verdict, reason = Verdict.FAIL, f"the bill rises {change}"
    yield Finding("cost", verdict, reason, ratio, ratio_before, rise)
