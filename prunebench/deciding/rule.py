"""Whether a loss is shown to be under the tolerance, shown to be over it, or neither."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtr

from prunebench.deciding import statistics
from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Metric

Rule = Literal["interval", "point"]
DEFAULT_TOLERANCE = 0.05
MIN_CONVERSATIONS = 5
ROUNDING = 1e-9
ERRORS_FOR_POWER = 2.5  # a gap of this many standard errors is found four times in five


class Verdict(IntEnum):
    """The numbers are the gate's exit codes."""

    PASS = 0
    FAIL = 3
    INCONCLUSIVE = 4


class Paired(NamedTuple):
    """One metric on the same probes, twice. NaN is unscored."""

    candidate: np.ndarray
    reference: np.ndarray
    conversations: np.ndarray
    changed: float = 1.0  # the share of probes whose history differs between the two


@dataclass(frozen=True)
class Finding:
    metric: str
    verdict: Verdict
    reason: str
    mean: float = math.nan
    reference: float = math.nan
    drift: Estimate = statistics.NOTHING
    more_conversations: int | None = None
    leans_to_fail: bool = False
    loss: float = math.nan  # of a quality metric, as a share of the reference; below 0 is a gain
    slack: Estimate = statistics.NOTHING  # see `_slack`
    room: Estimate = statistics.NOTHING  # see `_room`
    must_pass: bool = True

    def chance(self, conversations: int) -> float:
        """That it passes on this many new conversations, where the slack's own error and theirs both count."""
        if not self.room.conversations:
            return float(self.verdict is Verdict.PASS)
        if not self.must_pass:  # it would seldom fail, so this is the chance that it is truly within the tolerance
            return float(ndtr(self.room.mean / (np.nan_to_num(self.room.error) + ROUNDING)))
        shrink = math.sqrt(self.room.conversations / conversations)
        spread, error = np.nan_to_num([self.slack.error, self.room.error])
        needed = Estimate(0, error * shrink, max(2, conversations)).margin(0.95)
        return float(ndtr((self.room.mean - needed + ROUNDING) / (spread * math.hypot(1, shrink) + ROUNDING / 10)))


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]

    @property
    def deciding(self) -> Finding:
        severity = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
        return min(self.findings, key=lambda f: (severity[f.verdict], -np.nan_to_num(f.loss, nan=-math.inf)))

    @property
    def worst(self) -> Finding | None:
        """The quality metric that loses most."""
        return max((f for f in self.findings if not math.isnan(f.loss)), key=lambda f: f.loss, default=None)

    @property
    def keeps_guards(self) -> bool:
        return all(f.verdict is not Verdict.FAIL or not math.isnan(f.loss) for f in self.findings)

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict

    @property
    def more_conversations(self) -> int | None:
        """How many more would settle it, or None where more data is not what it lacks.

        One metric that fails settles it. A pass takes them all.
        """
        unsettled = [finding for finding in self.findings if finding.verdict is Verdict.INCONCLUSIVE]
        if failing := [f.more_conversations for f in unsettled if f.leans_to_fail and f.more_conversations]:
            return min(failing)
        counts = [finding.more_conversations for finding in unsettled]
        return max(count or 0 for count in counts) if counts and None not in counts else None


def decide(pairs: Mapping[Metric, Paired], allows: Callable[[str], float], rule: Rule = "interval") -> list[Finding]:
    nothing = "no quality metric was scored; use data with probes, or an answerer"
    findings = [_weigh(metric, pair, allows(metric.name), rule, len(pairs)) for metric, pair in pairs.items()]
    proves = any(metric.must_pass for metric in pairs)
    return findings + ([] if proves else [Finding("quality", Verdict.INCONCLUSIVE, nothing)])


def _weigh(metric: Metric, pair: Paired, tolerance: float, rule: Rule, metrics: int) -> Finding:
    scored = ~np.isnan(pair.candidate) & ~np.isnan(pair.reference)
    if not len(scored) and not metric.must_pass:
        return Finding(metric.name, Verdict.PASS, "no case calls for it")
    if not scored.any():
        return Finding(metric.name, Verdict.INCONCLUSIVE, f"no case was scored on {metric.name}")
    mean, reference = float(pair.candidate[scored].mean()), float(pair.reference[scored].mean())
    drift, sign = statistics.drift(*pair[:3]), 1 if metric.higher_is_better else -1
    worst, best = _extremes(metric, pair)
    room, limit = _room(worst, tolerance), f"{tolerance * 100:g}%"

    def finding(verdict: Verdict, reason: str, more: int | None = None) -> Finding:
        found = Finding(metric.name, verdict, reason, mean, reference, drift, more, room.mean < 0, -sign * drift.mean)
        return replace(found, slack=_slack(worst, tolerance), room=room, must_pass=metric.must_pass)

    if _fails(best, tolerance, rule, metrics):
        return finding(Verdict.FAIL, f"the loss is over {limit}")
    if reference == 0 and metric.higher_is_better:
        return finding(Verdict.INCONCLUSIVE, "the reference scores 0, so no loss could show")
    if rule == "point" and room.mean >= -ROUNDING:
        return finding(Verdict.PASS, f"the loss is within {limit}")
    if rule == "interval" and room.conversations >= MIN_CONVERSATIONS and room.mean - room.margin(0.95) >= -ROUNDING:
        return finding(Verdict.PASS, f"the loss is under {limit}")
    if not metric.must_pass and scored.all():
        return finding(Verdict.PASS, f"no loss over {limit} is shown, which is all that its few cases must do")
    if rule == "point" or (room.mean < 0 <= _room(best, tolerance).mean):
        return finding(
            Verdict.INCONCLUSIVE, f"{np.count_nonzero(~scored)} unscored cases could hide a loss over {limit}"
        )
    count = room.conversations
    needed = math.ceil((ERRORS_FOR_POWER * np.nan_to_num(room.error) / max(abs(room.mean), 0.005)) ** 2 * count)
    more = max(needed - count, MIN_CONVERSATIONS - count, math.ceil(count / 2))
    return finding(Verdict.INCONCLUSIVE, f"too few conversations to tell; about {more} more would", more)


def _extremes(metric: Metric, pair: Paired) -> tuple[Paired, Paired]:
    """The scores turned so that higher is better, with the unscored at their worst and at their best."""
    seen = np.concatenate([pair.candidate, pair.reference, [0, 1]])
    sign = 1 if metric.higher_is_better else -1
    low, high = np.nanmin(sign * seen), np.nanmax(sign * seen)

    def filled(candidate: float, reference: float) -> Paired:
        return pair._replace(
            candidate=np.nan_to_num(sign * pair.candidate, nan=candidate),
            reference=np.nan_to_num(sign * pair.reference, nan=reference),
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
    the conversations that lost something, and at least one whole probe. An unchanged history can lose nothing.
    """
    slack = _slack(pair, tolerance)
    losses = np.maximum(np.bincount(pair.conversations, pair.reference - pair.candidate), 0)
    lump = max((sizes**2).sum() / max(sizes.sum(), ROUNDING) for sizes in (abs(pair.reference), losses))
    unseen = pair.changed * max(slack.mean, 0) * lump / len(pair.candidate)
    return slack._replace(error=math.sqrt(slack.error**2 + unseen))


def _fails(best: Paired, tolerance: float, rule: Rule, metrics: int) -> bool:
    slack = _slack(best, tolerance)
    if rule == "point":
        return slack.mean < -ROUNDING
    # Each metric is one more chance of a false alarm, so together they must also show some loss at the 1% level.
    change = _slack(best, 0)
    return slack.mean + slack.margin(0.95) < -ROUNDING and change.mean + change.margin(1 - 0.01 / metrics) < 0
