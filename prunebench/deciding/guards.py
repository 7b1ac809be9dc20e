"""What rules a setting out, whatever it scores. Each guard gives a finding only when it fails."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import ROUNDING, Finding, Verdict
from prunebench.deciding.scores import FULL, Scores
from prunebench.phrases import counted


class Allowance(NamedTuple):
    """The requests in which a baseline already lost something that must stay."""

    unprotected: float = 0
    cut_requests: float = 0


NONE_ALLOWED = Allowance()


def broken(scores: Scores, row: int, goal: Goal) -> list[Finding]:
    return [*faults(scores, row, goal), *lost_essentials(scores, row, goal)]


def faults(scores: Scores, row: int, goal: Goal) -> Iterator[Finding]:
    """With any of these, some request cannot be sent."""
    counts = scores.counts
    if invalid := int(counts.invalid[row].sum()):
        yield Finding("valid", Verdict.FAIL, f"the provider would reject {invalid:,} of its histories")
    if errors := int(counts.errors[row].sum()):
        why = next(problem.reason for problem in scores.problems if problem.row == row and problem.kind == "failed")
        if required := counts.required[row].max():
            why += f"; it would fit from max_tokens={required:.0f}"
        yield Finding("requests", Verdict.FAIL, f"it gave no history for {counted(errors, 'request')}: {why}")
    if not goal.fits(scores, row):
        largest = f"{counts.largest[row].max():,.0f} tokens"
        reason = f"its largest prompt has {largest}, over context_limit={goal.context_limit}"
        yield Finding("context_limit", Verdict.FAIL, reason)


def lost_essentials(
    scores: Scores, row: int, goal: Goal, against: int = FULL, allowed: Allowance = NONE_ALLOWED
) -> Iterator[Finding]:
    tolerance, unprotected = goal.allows("protected_kept"), int(scores.counts.unprotected[row].sum())
    now, before, _ = scores.paired("protected_kept", row, against)
    keeps_less = np.nansum(now - before * (1 - tolerance)) < -ROUNDING * len(now)
    if keeps_less or (not tolerance and unprotected > allowed.unprotected):
        reason = f"it loses a protected message, such as the system prompt, in {counted(unprotected, 'request')}"
        yield Finding("protected_kept", Verdict.FAIL, reason)
    if (cut := int(scores.counts.cut_requests[row].sum())) > allowed.cut_requests:
        reason = f"it loses words of the user's current request in {counted(cut, 'request')}"
        yield Finding("current_request", Verdict.FAIL, reason)
