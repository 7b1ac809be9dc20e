"""The one rule for every metric: a loss is shown to be under the tolerance, shown to be over it, or neither."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.scores import Paired
from prunebench.deciding.statistics import Estimate
from prunebench.phrases import counted
from prunebench.scoring.metrics import Metric

Rule = Literal["interval", "point"]
DEFAULT_TOLERANCE = 0.05
MIN_CONVERSATIONS = 5
ROUNDING = 1e-9
WITHIN_REACH = 10  # times the data; to ask for more than that is no advice
ERRORS_FOR_POWER = 2.5  # a gap of this many standard errors is found four times in five


class Verdict(IntEnum):
    """The numbers are the gate's exit codes."""

    PASS = 0
    FAIL = 3
    INCONCLUSIVE = 4


@dataclass(frozen=True)
class Finding:
    metric: str
    verdict: Verdict
    reason: str
    mean: float = math.nan
    reference: float = math.nan
    drift: Estimate = statistics.NOTHING
    more_conversations: int | None = None
    loss: float = math.nan  # of a quality metric, as a share of the reference; below 0 is a gain
    slack: Estimate = statistics.NOTHING  # see `_slack`
    room: Estimate = statistics.NOTHING  # see `_room`
    cases: Paired | None = field(default=None, compare=False, repr=False)  # with the unscored at their worst

    @property
    def is_of_quality(self) -> bool:
        """Otherwise it is a guard's, or no case was scored."""
        return not math.isnan(self.loss)

    @property
    def showable(self) -> float | None:
        """The least tolerance, in whole percents, at which these cases would pass."""
        cases, tolerances = self.cases, [percent / 100 for percent in range(1, 90)]
        if cases is None or not self.reference:
            return None
        first = bisect_left(tolerances, True, key=lambda tolerance: _passes(_room(cases, tolerance), "interval"))
        return tolerances[first] if first < len(tolerances) else None

    @property
    def leans_to_fail(self) -> bool:
        return self.room.mean < 0

    def assurance(self, scale: float) -> float:
        """By how many standard errors it would pass on `scale` times as many new conversations.

        The error of the slack that was measured and that of the new conversations both count.
        """
        shrink = 1 / math.sqrt(scale)
        spread, error = np.nan_to_num([self.slack.error, self.room.error])
        needed = Estimate(0, error * shrink, max(2, round(self.room.conversations * scale))).margin(0.95)
        return float((self.room.mean - needed + ROUNDING) / (max(spread, error) * math.hypot(1, shrink) + ROUNDING))


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]

    @property
    def deciding(self) -> Finding:
        severity = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
        return min(self.findings, key=lambda f: (severity[f.verdict], -f.loss if f.is_of_quality else math.inf))

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict

    @property
    def quality(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_of_quality]

    @property
    def worst(self) -> Finding | None:
        """The quality metric that loses most."""
        return max(self.quality, key=lambda finding: finding.loss, default=None)

    @property
    def keeps_guards(self) -> bool:
        return all(finding.verdict is not Verdict.FAIL or finding.is_of_quality for finding in self.findings)

    @property
    def more_conversations(self) -> int | None:
        """How many more would settle it, or None where more data is not what it lacks.

        One metric that fails settles it. A pass takes them all.
        """
        unsettled = [finding for finding in self.findings if finding.verdict is Verdict.INCONCLUSIVE]
        countable = [finding for finding in unsettled if finding.more_conversations]
        if failing := [finding for finding in countable if finding.leans_to_fail]:
            return min(map(_more_for, failing))
        if len(countable) < len(unsettled):
            return None
        return max(map(_more_for, countable), default=None)


def _more_for(finding: Finding) -> int:
    return finding.more_conversations or 0


def decide(
    pairs: Mapping[Metric, Paired], allows: Callable[[str], float], rule: Rule = "interval", repeats: bool = False
) -> list[Finding]:
    """`repeats` says that the two sides are one setting with the very same scores, so no loss can be hiding."""
    return [_weigh(metric, pair, allows(metric.name), rule, len(pairs), repeats) for metric, pair in pairs.items()]


def _weigh(metric: Metric, pair: Paired, tolerance: float, rule: Rule, metrics: int, repeats: bool) -> Finding:
    scored = ~np.isnan(pair.candidate) & ~np.isnan(pair.reference)
    if not scored.any():
        return Finding(metric.name, Verdict.INCONCLUSIVE, f"no case was scored on {metric.name}")
    drift = statistics.drift(*pair)
    worst, best = _extremes(metric, pair)
    room = _slack(worst, tolerance) if repeats else _room(worst, tolerance)
    limit = f"{tolerance * 100:g}%"
    measured = Finding(
        metric.name,
        Verdict.INCONCLUSIVE,
        reason="",
        mean=float(pair.candidate[scored].mean()),
        reference=float(pair.reference[scored].mean()),
        drift=drift,
        loss=-metric.direction * drift.mean,
        slack=_slack(worst, tolerance),
        room=room,
        cases=worst,
    )
    if _fails(best, tolerance, rule, metrics):
        return replace(measured, verdict=Verdict.FAIL, reason=f"the loss is over {limit}")
    if measured.reference == 0 and metric.higher_is_better:
        return replace(measured, reason="the reference scores 0, so no loss could show")
    if _passes(room, rule):
        how_far = "within" if rule == "point" else "under"
        return replace(measured, verdict=Verdict.PASS, reason=f"the loss is {how_far} {limit}")
    if rule == "point" or (room.mean < 0 <= _room(best, tolerance).mean):
        return replace(measured, reason=f"{np.count_nonzero(~scored)} unscored cases could hide a loss over {limit}")
    more = _more_conversations(room)
    return replace(measured, reason=_too_few(measured, len(scored), more), more_conversations=more)


def _more_conversations(room: Estimate) -> int:
    count = room.conversations
    needed = math.ceil((ERRORS_FOR_POWER * np.nan_to_num(room.error) / max(abs(room.mean), 0.005)) ** 2 * count)
    return max(needed - count, MIN_CONVERSATIONS - count, math.ceil(count / 2))


def _too_few(finding: Finding, cases: int, more: int) -> str:
    """With both ways on: more data, where that is within reach, and the tolerance that these cases could show."""
    count, wider = finding.room.conversations, finding.showable
    reason = f"too few pruned cases to tell ({cases:,} in {counted(count, 'conversation')})"
    example = f"a wider tolerance for {finding.metric}"
    if wider:
        example = f"a wider tolerance, such as tolerance={{{finding.metric}:{wider:g}}}"
    if is_out_of_reach(more, count):
        shown = f"they show only that the loss is under {wider:.0%}" if wider else "the loss is close to the tolerance"
        return f"{reason}; {shown}, so use {example}"
    reason += f"; about {more} more conversations would"
    return reason if count < MIN_CONVERSATIONS else f"{reason}, or {example}"


def is_out_of_reach(more: int, conversations: int) -> bool:
    return more > WITHIN_REACH * max(conversations, MIN_CONVERSATIONS)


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


def _room(pair: Paired, tolerance: float) -> Estimate:
    """The slack, with the error that it would have if the true loss were at the tolerance, as in a score test.

    Losses come in lumps, and a sample that happens to hold few shows little spread. At the tolerance, n probes would
    hold further losses of n * slack in all. As independent lumps of size L (a compound Poisson sum), their variance
    is that total times E[L²] / E[L], so the mean's variance grows by slack * lump / n. The lump is that ratio over
    the conversations that lost something, and at least one whole probe.
    """
    slack = _slack(pair, tolerance)
    losses = np.maximum(np.bincount(pair.conversations, pair.reference - pair.candidate), 0)
    lump = max((sizes**2).sum() / max(sizes.sum(), ROUNDING) for sizes in (abs(pair.reference), losses))
    unseen = max(slack.mean, 0) * lump / len(pair.candidate)
    return slack._replace(error=math.sqrt(slack.error**2 + unseen))


def _passes(room: Estimate, rule: Rule) -> bool:
    if rule == "point":
        return room.mean >= -ROUNDING
    return room.conversations >= MIN_CONVERSATIONS and room.mean - room.margin(0.95) >= -ROUNDING


def _fails(best: Paired, tolerance: float, rule: Rule, metrics: int) -> bool:
    slack = _slack(best, tolerance)
    if rule == "point":
        return slack.mean < -ROUNDING
    # Each metric is one more chance of a false alarm, so together they must also show some loss at the 1% level.
    change = _slack(best, 0)
    return slack.mean + slack.margin(0.95) < -ROUNDING and change.mean + change.margin(1 - 0.01 / metrics) < 0
