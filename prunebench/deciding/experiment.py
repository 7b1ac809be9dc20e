"""Did a setting really save, and did the agent still succeed? The verdict on two sides of a rollout."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from prunebench.deciding.rule import MIN_CONVERSATIONS, Finding, Test, Verdict, weigh
from prunebench.deciding.scores import Paired
from prunebench.deciding.sides import MEASURES, Change, Side, paired_change, unpaired_change
from prunebench.deciding.standings import SAVES_BELOW
from prunebench.deciding.statistics import Estimate
from prunebench.scoring.metrics import Described

PAIRED_FROM = 0.8  # the share of the smaller side whose tasks the other has
ADJUSTED = ("cost", "steps")
ADJUSTED_FROM = 20  # conversations a side; with fewer, a covariate adds more error than it takes out
ERRORS_FOR_A_SAVING = 2.8  # by these a two-sided 95% interval leaves out 1, four times in five
ERRORS_FOR_POWER = 2.5  # and by these a one-sided bound leaves out the tolerance
ENDS_EARLY = 0.1  # of the steps
SMALLEST_SAVING = 0.05  # for saying how many conversations it would take


class Experiment:
    def __init__(self, control: Side, treated: Side, tolerance: float) -> None:
        self.tolerance = tolerance
        shared = control.by_task.keys() & treated.by_task.keys()
        sizes = len(control.totals), len(treated.totals)
        self.paired = bool(shared) and len(shared) >= PAIRED_FROM * min(sizes)
        self.unmatched = sum(sizes) - 2 * len(shared) if self.paired else 0
        self.control, self.treated = (_only(side, shared) if self.paired else side for side in (control, treated))

    @property
    def count(self) -> int:
        """On the smaller side."""
        return min(len(self.control.totals), len(self.treated.totals))

    def plain_change(self, name: str) -> Change | None:
        change = paired_change if self.paired else unpaired_change
        return change(self.control.values(name), self.treated.values(name))

    @cached_property
    def covariates(self) -> dict[str, np.ndarray]:
        """What explains a conversation's cost, whichever side it is on.

        A pruner may make users ask again. Where the treated side shows more turns, they are part of its effect.
        """
        turns = self.plain_change("user_turns")
        asks_more = turns and turns.log_ratio.mean > turns.log_ratio.margin(0.95)
        found = {}
        for name in ("first_tokens",) if asks_more else ("user_turns", "first_tokens"):
            values = np.log1p(np.concatenate([self.control.values(name), self.treated.values(name)]))
            if not self.paired and self.count >= ADJUSTED_FROM and values.std() > 1e-6:
                found[name] = values
        return found

    @cached_property
    def changes(self) -> dict[str, Change]:
        found = {name: self.plain_change(name) for name in MEASURES}
        if covariates := list(self.covariates.values()):
            for name in ADJUSTED:
                found[name] = unpaired_change(self.control.values(name), self.treated.values(name), covariates)
        return {name: change for name, change in found.items() if change}

    @cached_property
    def findings(self) -> list[Finding]:
        return [*self._success(), self._saving()]

    def _saving(self) -> Finding:
        cost = self.changes.get("cost")
        if not cost or self.count < MIN_CONVERSATIONS or math.isnan(cost.log_ratio.error):
            more = max(1, MIN_CONVERSATIONS - self.count)
            return Finding("cost", Verdict.INCONCLUSIVE, "there are too few to tell", more_conversations=more)
        low, high = cost.interval
        if high < 1 and cost.ratio < SAVES_BELOW:
            doubt = self._other_cause_of_the_saving()
            return Finding("cost", Verdict.INCONCLUSIVE if doubt else Verdict.PASS, doubt or "the saving is shown")
        if low >= SAVES_BELOW:
            return Finding("cost", Verdict.FAIL, "it costs more" if low > 1 else "it saves nothing")
        gap = max(abs(cost.log_ratio.mean), SMALLEST_SAVING)
        more = self._more(ERRORS_FOR_A_SAVING * cost.log_ratio.error / gap)
        return Finding("cost", Verdict.INCONCLUSIVE, "no saving is shown", more_conversations=more)

    def _other_cause_of_the_saving(self) -> str | None:
        """A conversation that breaks down is cheap. Only a measure of success can tell it from one that is done."""
        if "success" in self.changes:
            return None
        way_on = "give each one's success to tell that from a saving"
        steps = self.plain_change("steps")
        if steps and steps.interval[1] < 1 and steps.ratio < 1 - ENDS_EARLY:
            return f"the treated conversations end early, after {1 - steps.ratio:.0%} fewer steps; {way_on}"
        control, treated = (np.isnan(side.values("cost")).mean() for side in (self.control, self.treated))
        if treated > control + self.tolerance:
            return f"{treated:.0%} of the treated side has no cost, as when a run fails; {way_on}"
        return None

    def _success(self) -> list[Finding]:
        if "success" not in self.changes:
            return []
        control, treated = self.control.values("success"), self.treated.values("success")
        if self.paired:
            pair = Paired(treated, control, np.arange(len(control)))
            finding = weigh(Described(name="success"), pair, Test(self.tolerance))
        else:
            finding = self._unpaired_success(control[~np.isnan(control)], treated[~np.isnan(treated)])
        limit = f"{self.tolerance * 100:g}%"
        reasons = {
            Verdict.PASS: f"success is shown to fall by less than {limit}",
            Verdict.FAIL: f"success falls by more than {limit}",
            Verdict.INCONCLUSIVE: f"a loss of success over {limit} is not ruled out",
        }
        change = self.changes["success"]
        if change.interval[0] > 1:
            reasons[Verdict.PASS] = f"success rose from {change.control:.1%} to {change.treated:.1%}"
        return [replace(finding, reason=reasons[finding.verdict])]

    def _unpaired_success(self, control: np.ndarray, treated: np.ndarray) -> Finding:
        """With a success and a failure added to each side (Agresti and Caffo), so that a clean sheet has an error."""
        kept = 1 - self.tolerance
        error = math.sqrt(_variance(treated) + kept**2 * _variance(control))
        slack = Estimate(treated.mean() - kept * control.mean(), error, min(len(control), len(treated)))
        if slack.mean + slack.margin(0.95) < 0:
            return Finding("success", Verdict.FAIL, "")
        if control.any() and slack.conversations >= MIN_CONVERSATIONS and slack.mean >= slack.margin(0.95):
            return Finding("success", Verdict.PASS, "")
        more = self._more(ERRORS_FOR_POWER * error / max(abs(slack.mean), 0.005))
        return Finding("success", Verdict.INCONCLUSIVE, "", more_conversations=more)

    def _more(self, error_too_large_by: float) -> int:
        """On the smaller side, with the other growing in step."""
        return max(math.ceil(self.count * (error_too_large_by**2 - 1)), math.ceil(self.count / 2))


def _variance(successes: np.ndarray) -> float:
    share = (successes.sum() + 1) / (len(successes) + 2)
    return float(share * (1 - share) / (len(successes) + 2))


def _only(side: Side, tasks: set[str]) -> Side:
    by_task = side.by_task
    return replace(side, totals=[by_task[task] for task in sorted(tasks)])
