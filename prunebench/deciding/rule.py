"""The one rule for every metric: a loss is shown to be under the tolerance, shown to be over it, or neither."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtri

from prunebench.deciding import statistics
from prunebench.deciding.scores import Paired
from prunebench.deciding.statistics import Estimate
from prunebench.phrases import counted
from prunebench.scoring.metrics import Metric

Rule = Literal["interval", "point"]
DEFAULT_TOLERANCE = 0.05
ERROR_RATE = 0.05  # of passing a loss that is at the tolerance
MIN_CONVERSATIONS = 5
ROUNDING = 1e-9
POWER = 0.8  # with which the conversations that a verdict asks for would settle it


class Verdict(IntEnum):
    """The numbers are the gate's exit codes."""

    PASS = 0
    FAIL = 3
    INCONCLUSIVE = 4


@dataclass(frozen=True)
class Test:
    tolerance: float = DEFAULT_TOLERANCE
    rule: Rule = "interval"
    error_rate: float = ERROR_RATE
    metrics: int = 1  # that are tested together
    by_conversation: bool = False  # one summary serves all of a conversation's probes, so it may lose them all


@dataclass(frozen=True)
class Finding:
    metric: str
    verdict: Verdict
    reason: str
    mean: float = math.nan
    reference: float = math.nan
    drift: Estimate = statistics.NOTHING
    loss: float = math.nan  # of a quality metric, as a share of the reference; below 0 is a gain
    more_conversations: int | None = None
    test: Test = Test()
    cases: Paired | None = field(default=None, compare=False, repr=False)  # with the unscored at their worst

    @property
    def is_beyond_the_tolerance(self) -> bool:
        return self.loss > self.test.tolerance + ROUNDING

    @cached_property
    def at_most(self) -> float:
        """The least tolerance that these cases would pass. Where nothing was lost, it is the loss that could hide."""
        cases, tolerances = self.cases, np.arange(1001) / 1000
        if cases is None:
            return math.nan
        first = bisect_left(tolerances, True, key=lambda each: _passes(cases, replace(self.test, tolerance=each)))
        return float(tolerances[first]) if first < len(tolerances) else math.nan

    @property
    def at_least(self) -> float:
        return self.loss - self.drift.margin(0.975)


def deciding(findings: Iterable[Finding]) -> Finding:
    """The one with the worst verdict, and of those the one that loses most."""
    severity = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
    return min(findings, key=lambda each: (severity[each.verdict], np.nan_to_num(-each.loss, nan=math.inf)))


def more_conversations(findings: Iterable[Finding]) -> int | None:
    """How many would settle it, or None where more data is not what it lacks."""
    unsettled = [finding for finding in findings if finding.verdict is Verdict.INCONCLUSIVE]
    counts = [finding.more_conversations or 0 for finding in unsettled]
    failing = [count for count, each in zip(counts, unsettled, strict=True) if count and each.is_beyond_the_tolerance]
    if failing:  # one metric that fails settles it, and a pass takes them all
        return min(failing)
    return max(counts) if counts and all(counts) else None


def weigh(metric: Metric, pair: Paired, test: Test) -> Finding:
    scored = ~np.isnan(pair.candidate) & ~np.isnan(pair.reference)
    if not scored.any():
        return Finding(metric.name, Verdict.INCONCLUSIVE, f"nothing that it prunes was scored on {metric.name}")
    drift, (worst, best) = statistics.drift(*pair), _extremes(metric, pair)
    limit, room = f"{test.tolerance * 100:g}%", _room(worst, test)
    measured = Finding(
        metric.name,
        Verdict.INCONCLUSIVE,
        reason="",
        mean=float(pair.candidate[scored].mean()),
        reference=float(pair.reference[scored].mean()),
        drift=drift,
        loss=-metric.direction * drift.mean,
        test=test,
        cases=worst,
    )
    if _fails(best, test):
        return replace(measured, verdict=Verdict.FAIL, reason=f"the loss is over {limit}")
    if measured.reference == 0 and metric.higher_is_better:
        return replace(measured, reason=f"the reference scores 0 on {metric.name}, so no loss could show")
    if _passes(worst, test):
        return replace(measured, verdict=Verdict.PASS, reason=f"the loss is within {limit}")
    if test.rule == "point" or (room.mean < 0 <= _slack(best, test.tolerance).mean):
        return replace(measured, reason=f"{np.count_nonzero(~scored):,} unscored could hide a loss over {limit}")
    reason = f"it is pruned in {counted(room.conversations, 'scored conversation')}, which is too few to be sure"
    return replace(measured, reason=reason, more_conversations=_more_for(room, test))


def _more_for(room: Estimate, test: Test) -> int:
    count, errors = room.conversations, ndtri(1 - test.error_rate) + ndtri(POWER)
    needed = math.ceil((errors * np.nan_to_num(room.error) / max(abs(room.mean), 0.005)) ** 2 * count)
    return max(needed - count, MIN_CONVERSATIONS - count, math.ceil(count / 2))


def _extremes(metric: Metric, pair: Paired) -> tuple[Paired, Paired]:
    """The scores turned so that higher is better, with the unscored at their worst and at their best."""
    seen = metric.direction * np.concatenate([pair.candidate, pair.reference, [0, 1]])
    low, high = np.nanmin(seen), np.nanmax(seen)

    def filled(candidate: float, reference: float) -> Paired:
        return pair._replace(
            candidate=np.nan_to_num(metric.direction * pair.candidate, nan=candidate),
            reference=np.nan_to_num(metric.direction * pair.reference, nan=reference),
        )

    return filled(low, high), filled(high, low)


def _slack(pair: Paired, tolerance: float) -> Estimate:
    """The mean of candidate - reference + tolerance * |reference|: above 0, the loss is under the tolerance."""
    return statistics.estimate(pair.candidate - pair.reference + tolerance * abs(pair.reference), pair.conversations)


def _room(pair: Paired, test: Test) -> Estimate:
    """The slack, with the error that it would have if the true loss were at the tolerance, as in a score test.

    Losses come in lumps, and a sample that happens to hold few shows little spread. At the tolerance, n probes would
    hold further losses of n * slack in all. As independent lumps of size L (a compound Poisson sum), their variance
    is that total times E[L²] / E[L], so the mean's variance grows by slack * lump / n. The lump is that ratio over
    the conversations that lost something, and at least one whole probe, or one whole conversation under a summary.
    """
    slack = _slack(pair, test.tolerance)
    losses = np.maximum(np.bincount(pair.conversations, pair.reference - pair.candidate), 0)
    least = np.bincount(pair.conversations, abs(pair.reference)) if test.by_conversation else abs(pair.reference)
    lump = max((sizes**2).sum() / max(sizes.sum(), ROUNDING) for sizes in (least, losses))
    unseen = max(slack.mean, 0) * lump / len(pair.candidate)
    return slack._replace(error=math.sqrt(slack.error**2 + unseen))


def _passes(worst: Paired, test: Test) -> bool:
    room = _room(worst, test)
    if test.rule == "point":
        return room.mean >= -ROUNDING
    return room.conversations >= MIN_CONVERSATIONS and room.mean - room.margin(1 - test.error_rate) >= -ROUNDING


def _fails(best: Paired, test: Test) -> bool:
    slack = _slack(best, test.tolerance)
    if test.rule == "point":
        return slack.mean < -ROUNDING
    # Each metric is one more chance of a false alarm, so together they must also show some loss at the 1% level.
    change = _slack(best, 0)
    return slack.mean + slack.margin(0.95) < -ROUNDING and change.mean + change.margin(1 - 0.01 / test.metrics) < 0


def shows_a_gain(finding: Finding) -> bool:
    if finding.cases is None:
        return False
    gain = _slack(finding.cases, 0)
    error_rate = finding.test.error_rate / finding.test.metrics
    return gain.conversations >= MIN_CONVERSATIONS and gain.mean - gain.margin(1 - error_rate) > ROUNDING
