"""Which setting to ship. The best of many flatters itself, so it is chosen on one half and tested on the other."""

import math
import shlex
import zlib
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from prunebench.deciding.rule import DEFAULT_TOLERANCE, MIN_CONVERSATIONS, Outcome, Verdict, tolerance_of
from prunebench.deciding.scores import FULL, Scores
from prunebench.errors import unknown
from prunebench.scoring.metrics import QUALITY
from prunebench.settings import Settings
from prunebench.store import Cell, override


class Goal(Settings):
    tolerance: float | dict[str, float] = DEFAULT_TOLERANCE
    objective: Literal["cost", "tokens"] = "cost"
    context_limit: int | None = Field(default=None, ge=1)

    @field_validator("tolerance")
    @classmethod
    def _is_share(cls, tolerance: float | dict[str, float]) -> float | dict[str, float]:
        for metric, share in (tolerance if isinstance(tolerance, dict) else {"default": tolerance}).items():
            if metric not in (*QUALITY, "default"):
                raise unknown("metric", metric, (*QUALITY, "default"))
            if not 0 <= share < 1:
                raise ValueError("give a share from 0 up to 1, such as 0.05 for 5%")
        return tolerance


@dataclass(frozen=True)
class Recommendation:
    kind: Literal["use", "do not prune", "cannot tell", "nothing fits"]
    sentence: str
    cell: Cell | None = None  # for "cannot tell", the cell in the lead if it looks safe

    @property
    def python(self) -> str | None:
        if not self.cell:
            return None
        arguments = "".join(f", {name}={value!r}" for name, value in self.cell.params.items())
        return f'messages = prune(messages, "{self.cell.strategy}"{arguments})'

    @property
    def overrides(self) -> str | None:
        if not self.cell:
            return None
        settings = [f"strategy.{name}={override(value)}" for name, value in self.cell.params.items()]
        return shlex.join([f"strategy={self.cell.strategy}", *settings])


def recommend(scores: Scores, goal: Goal) -> Recommendation:
    count = len(scores.conversations)
    if not scores.finished or not count:
        return Recommendation("cannot tell", "This run is not finished, so it cannot tell. The same command goes on.")
    if all(cell.control for cell in scores.cells):
        return Recommendation("cannot tell", "This run has only controls, so there is no setting to choose.")
    fits = scores.counts["largest"].max(axis=1) <= (goal.context_limit or math.inf)
    sound = scores.sound
    measure = "cost" if goal.objective == "cost" and scores.mean("cost", FULL) > 0 else "tokens"
    price = np.array([scores.mean(measure, row) for row in range(len(scores.cells))])
    saves = price < price[FULL] * 0.99 if fits[FULL] else np.isfinite(price)
    rows = [
        r
        for r in np.argsort(price, kind="stable").tolist()
        if fits[r] and sound[r] and saves[r] and not scores.cells[r].control
    ]
    overall = {row: scores.against_full(row, goal.tolerance) for row in rows}
    open_rows = [row for row in rows if overall[row].verdict is not Verdict.FAIL]
    if not open_rows:
        return _none_will_do(scores, overall, bool(fits[FULL]), measure, goal)

    first = np.zeros(count, dtype=bool)
    first[
        np.argsort([zlib.crc32(c["id"].encode(errors="replace")) for c in scores.conversations], kind="stable")[
            : count // 2
        ]
    ] = True
    chosen = _choose({row: scores.against_full(row, goal.tolerance, part=first) for row in rows}, goal)
    confirmed = scores.against_full(chosen, goal.tolerance, part=~first)
    if confirmed.verdict is Verdict.PASS and chosen in open_rows:
        cell = scores.cells[chosen]
        change = f"{price[chosen] / price[FULL]:.0%} of the {measure} of no pruning"
        caveat = (
            " It drops protected messages, such as the system prompt."
            if scores.mean("protected_kept", chosen) < 1
            else ""
        )
        proof = f"chosen on {first.sum()} conversations and confirmed on the other {(~first).sum()}"
        return Recommendation(
            "use", f"Use {cell.label}: it takes {change}, within the tolerance ({proof}).{caveat}", cell
        )

    leader = _choose({row: overall[row] for row in open_rows}, goal)
    outcome, cell = overall[leader], scores.cells[leader]
    looks_safe = not any(finding.leans_to_fail for finding in outcome.findings)
    lead = "In the lead is" if looks_safe else "So far no setting that saves looks safe. The closest is"
    lead += f" {cell.label}, at {price[leader] / price[FULL]:.0%} of the {measure} of no pruning"
    worst = min(outcome.findings, key=lambda finding: np.nan_to_num(finding.drift.mean))
    lead += f", with {worst.metric} {-worst.drift.mean:.0%} lower." if worst.drift.mean <= -0.005 else "."
    if outcome.verdict is Verdict.INCONCLUSIVE and outcome.more_conversations is None:
        return Recommendation("cannot tell", f"This data cannot tell: {outcome.deciding.reason}.")
    # Only half of the conversations confirm, so it takes twice what would settle the gate.
    more = max(2 * (count + (outcome.more_conversations or 0)), 2 * MIN_CONVERSATIONS) - count
    return Recommendation(
        "cannot tell",
        f"This data cannot tell; about {more} more conversations would. {lead}",
        cell if looks_safe else None,
    )


def _choose(outcomes: dict[int, Outcome], goal: Goal) -> int:
    """Of cells by price: the first that passes, else the first that looks safe, else the one that loses least."""

    def excess(row: int) -> float:
        findings = outcomes[row].findings
        return max(-np.nan_to_num(f.drift.mean) - tolerance_of(goal.tolerance, f.metric) / 2 for f in findings)

    return min(
        outcomes,
        key=lambda row: (
            outcomes[row].verdict is not Verdict.PASS,
            max(0.0, excess(row)) * (outcomes[row].verdict is not Verdict.PASS),
        ),
    )


def _none_will_do(
    scores: Scores, failed: dict[int, Outcome], full_fits: bool, measure: str, goal: Goal
) -> Recommendation:
    if full_fits:
        saving = "money" if measure == "cost" else "tokens"
        if failed:
            return Recommendation(
                "do not prune", f"Do not prune: every setting here that saves {saving} loses more than the tolerance."
            )
        sentence = f"no setting here both saves {saving} and gives every request a valid history within its budget"
        return Recommendation("do not prune", f"Do not prune: {sentence}.")
    limit = f"context_limit={goal.context_limit}"
    if not failed:
        return Recommendation(
            "nothing fits", f"No setting here always gives a valid history within {limit}. Try smaller budgets."
        )
    row = max(failed, key=lambda row: np.nan_to_num(failed[row].deciding.drift.mean, nan=-1))
    cell, worst = scores.cells[row], failed[row].deciding
    sentence = f"The full history overflows {limit}, and every setting that fits loses more than the tolerance."
    return Recommendation(
        "nothing fits", f"{sentence} {cell.label} loses least: {worst.drift.mean:+.0%} on {worst.metric}.", cell
    )
