"""Whether a loss is shown to be under the tolerance, shown to be over it, or neither."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.statistics import Estimate

Rule = Literal["interval", "point"]
Tolerance = float | Mapping[str, float]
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
    drift: Estimate = Estimate(math.nan, math.nan, 0)  # noqa: RUF009
    more_conversations: int | None = None
    leans_to_fail: bool = False


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]

    @property
    def deciding(self) -> Finding:
        severity = {Verdict.FAIL: 0, Verdict.INCONCLUSIVE: 1, Verdict.PASS: 2}
        return min(self.findings, key=lambda f: (severity[f.verdict], np.nan_to_num(f.drift.mean)))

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


def tolerance_of(tolerance: Tolerance, metric: str) -> float:
    if isinstance(tolerance, Mapping):
        return tolerance.get(metric, tolerance.get("default", DEFAULT_TOLERANCE))
    return tolerance


def decide(
    metrics: Mapping[str, Paired], tolerance: Tolerance = DEFAULT_TOLERANCE, rule: Rule = "interval", invalid: int = 0
) -> Outcome:
    findings = [_weigh(name, pair, tolerance_of(tolerance, name), rule, len(metrics)) for name, pair in metrics.items()]
    if invalid:
        findings.append(Finding("valid", Verdict.FAIL, f"the provider would reject {invalid} of its histories"))
    nothing = Finding(
        "quality", Verdict.INCONCLUSIVE, "no quality metric was scored; use data with probes, or an answerer"
    )
    return Outcome(findings or [nothing])


def _weigh(metric: str, pair: Paired, tolerance: float, rule: Rule, metrics: int) -> Finding:
    candidate, reference, conversations, _ = pair
    scored = ~np.isnan(candidate) & ~np.isnan(reference)
    mean, reference_mean = (float(v[scored].mean()) if scored.any() else math.nan for v in (candidate, reference))

    def finding(verdict: Verdict, reason: str, more: int | None = None) -> Finding:
        return Finding(
            metric,
            verdict,
            reason,
            mean,
            reference_mean,
            statistics.drift(candidate, reference, conversations),
            more,
            room.mean < 0,
        )

    worst = Paired(np.nan_to_num(candidate, nan=0), np.nan_to_num(reference, nan=1), conversations, pair.changed)
    best = Paired(np.nan_to_num(candidate, nan=1), np.nan_to_num(reference, nan=0), conversations)
    room, limit = _room(worst, tolerance), f"{tolerance * 100:g}%"
    if _fails(best, tolerance, rule, metrics):
        return finding(Verdict.FAIL, f"the loss is over {limit}")
    if not scored.any():
        return finding(Verdict.INCONCLUSIVE, "no case was scored")
    if reference_mean == 0:
        return finding(Verdict.INCONCLUSIVE, "the reference scores 0, so no loss could show")
    if rule == "point" and room.mean >= -ROUNDING:
        return finding(Verdict.PASS, f"the loss is within {limit}")
    if rule == "interval" and room.conversations >= MIN_CONVERSATIONS and room.mean - room.margin(0.95) >= -ROUNDING:
        return finding(Verdict.PASS, f"the loss is under {limit}")
    if rule == "point" or (room.mean < 0 <= _room(best, tolerance).mean):
        return finding(
            Verdict.INCONCLUSIVE, f"{np.count_nonzero(~scored)} unscored cases could hide a loss over {limit}"
        )
    needed = (ERRORS_FOR_POWER * np.nan_to_num(room.error) / max(abs(room.mean), 0.005)) ** 2 * room.conversations
    more = max(
        math.ceil(needed) - room.conversations,
        MIN_CONVERSATIONS - room.conversations,
        math.ceil(room.conversations / 2),
    )
    return finding(Verdict.INCONCLUSIVE, f"too few conversations to tell; about {more} more would", more)


def _room(pair: Paired, tolerance: float) -> Estimate:
    """The mean of candidate - (1 - tolerance) * reference, which is above 0 when the loss is under the tolerance.

    Losses come in lumps, and a sample that happens to hold few of them shows little spread. So the error also
    counts the lumps that would have to be missing, if the true loss were at the tolerance.
    """
    room = statistics.estimate(pair.candidate - (1 - tolerance) * pair.reference, pair.conversations)
    losses = np.maximum(np.bincount(pair.conversations, pair.reference - pair.candidate), 0)
    one_probe = (pair.reference**2).sum() / max(pair.reference.sum(), ROUNDING)
    lump = max(one_probe, (losses**2).sum() / max(losses.sum(), ROUNDING))
    unseen = pair.changed * max(room.mean, 0) * lump / len(pair.candidate)
    return room._replace(error=math.sqrt(room.error**2 + unseen))


def _fails(best: Paired, tolerance: float, rule: Rule, metrics: int) -> bool:
    room = statistics.estimate(best.candidate - (1 - tolerance) * best.reference, best.conversations)
    if rule == "point":
        return room.mean < -ROUNDING
    # Each metric is one more chance of a false alarm, so together they must also show some loss at the 1% level.
    change = statistics.estimate(best.candidate - best.reference, best.conversations)
    return room.mean + room.margin(0.95) < -ROUNDING and change.mean + change.margin(1 - 0.01 / metrics) < 0
