"""The decision in plain words, the same in the terminal, on the page and in recommendation.json."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prunebench.billing import audit, money
from prunebench.billing.money import Money, dollars
from prunebench.deciding import choice, statistics
from prunebench.deciding.comparison import against_full
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import FULL
from prunebench.store import Json
from reports import wording

if TYPE_CHECKING:
    from reports.summary import Summary

RUNNERS_UP = 4


class Saving(NamedTuple):
    dollars: float
    low: float
    high: float
    period: str  # "a month" or "for 1,000 conversations"
    basis: str


class Advice:
    def __init__(self, summary: "Summary") -> None:
        self._summary, self._scores, self._goal = summary, summary.scores, summary.goal
        self.recommendation = summary.recommendation
        self.row = summary.cells.index(cell) if (cell := self.recommendation.cell) else None

    @cached_property
    def money(self) -> Money | None:
        """None for a run that was stored without it. The parts follow the prices of this report."""
        totals = audit.total(each for conversation in self._scores.conversations for each in conversation["audits"])
        if not totals["modelled"] or not self._scores.prices:
            return None
        repriced = np.nansum(self._scores.paired("cost", FULL)[0]) / totals["modelled"]
        for name in [name for name in totals if name.startswith(("$", "modelled", "floor"))]:
            totals[name] *= repriced
        return Money(totals, self._scores.prices.are_listed)

    @cached_property
    def saving(self) -> Saving | None:
        scores = self._scores
        if self.row is None or "cost" not in scores.metrics:
            return None
        times = (
            [] if scores.manifest["data"].get("synthetic") else [t for c in scores.conversations for t in c["times"]]
        )
        pace = money.pace(self._goal.conversations_per_month, len(scores.conversations), times)
        own, full, conversations = scores.paired("cost", self.row)
        saved = statistics.estimate((full - own) * (pace.conversations if pace else 1000), conversations)
        period, basis = (
            ("a month", pace.basis)
            if pace
            else ("for 1,000 conversations", "conversations_per_month= gives it by the month")
        )
        return None if math.isnan(saved.mean) else Saving(saved.mean, *saved.interval, period, basis)

    @property
    def headline(self) -> str:
        mismatch = self.money.mismatch if self.money else None
        return f"{self.recommendation.sentence} {mismatch}" if mismatch else self.recommendation.sentence

    @cached_property
    def facts(self) -> dict[str, str]:
        summary, found = self._summary, {}
        if (row := self.row) is not None:
            if saving := self.saving:
                spread = "" if math.isnan(saving.low) else f" ({dollars(saving.low)} to {dollars(saving.high)})"
                share = 1 - summary.mean("cost_ratio", row)
                found["Saves"] = (
                    f"{dollars(saving.dollars)} {saving.period}{spread}, or {share:.0%} of the bill; {saving.basis}"
                )
            rereads = summary.mean("cost_ratio_with_rereads", row)
            if rereads >= summary.mean("cost_ratio", row) + 0.005:
                effect = f"saves {1 - rereads:.0%}" if rereads <= 1 else f"costs {rereads - 1:.0%} more"
                found["With re-reads"] = f"it {effect}, if each step that lost something asks for it again"
            losses = sorted(
                (f for f in summary.outcomes[row].findings if not math.isnan(f.loss)), key=lambda f: -f.loss
            )
            moved = [f for f in losses if f.drift.mean or f.drift.error]
            changes = [f"{summary.labels[f.metric].lower()} {wording.drift(f.drift)}" for f in moved]
            if same := [summary.labels[f.metric].lower() for f in losses if f not in moved]:
                changes.append(f"no change seen in {', '.join(same)}")
            found["Quality"] = "; ".join(changes)
        limit = (
            f"prompts of at most {self._goal.context_limit:,} tokens"
            if self._goal.context_limit
            else "no context limit"
        )
        tolerances = {self._goal.allows(name) for name in self._scores.quality} or {self._goal.allows("default")}
        allowed = " or ".join(f"{tolerance * 100:g}%" for tolerance in sorted(tolerances))
        found["Terms"] = f"a loss of at most {allowed}, {limit}; brackets are 95% intervals"
        return found | ({"Bill": self.money.comparison} if self.money else {})

    @cached_property
    def runners_up(self) -> list[tuple[int, str]]:
        """The closest cheaper cells, each other strategy's best, and the first that passes, with why each lost."""
        summary = self._summary
        others = [row for row, cell in enumerate(summary.cells) if not cell.control and row != self.row]
        by_price = sorted(others, key=lambda row: np.nan_to_num(self._price(row), nan=math.inf))
        passing = [row for row in by_price if summary.verdict(row) == "PASS"][:1]
        tested = [row for row in others if row == self.recommendation.tested]
        overflowing = [row for row in by_price if 0 < self._failed_share(row) <= 0.02][:1]
        best_of_each = [row for row in by_price if row in summary.featured]
        return [
            (row, self.why_not(row) + self._tried_on(row))
            for row in list(dict.fromkeys(tested + passing + overflowing + best_of_each))[:RUNNERS_UP]
        ]

    def why_not(self, row: int) -> str:
        summary, finding = self._summary, self._summary.outcomes[row].deciding
        if row in summary.ruled_out:
            reasons = (
                f.reason for f in summary.outcomes[row].findings if f.metric in ("valid", "requests", "context_limit")
            )
            return next(reasons, "it failed on some requests") + self._nearest_that_fits(row)
        price = f"{self._price(row):.0%} of the {choice.measure(self._scores, self._goal)}"
        if self._price(row) >= 0.99 and choice.full_fits(self._scores, self._goal):
            return f"it saves nothing: {price} of no pruning"
        if finding.verdict is Verdict.FAIL:
            return f"{price}, but " + (
                finding.reason
                if math.isnan(finding.loss)
                else f"{summary.labels[finding.metric].lower()} {wording.drift(finding.drift)}"
            )
        if self.recommendation.kind == "use" and self.row is not None and self._price(row) >= self._price(self.row):
            return f"it saves less: {price}"
        if row == self.recommendation.tested:
            ids = [conversation["id"] for conversation in self._scores.conversations]
            held_out = against_full(self._scores, row, self._goal, part=~np.isin(ids, [*choice.choosing(ids)])).deciding
            return f"{price}; it was chosen, but not confirmed on {held_out.metric}: {held_out.reason}"
        if finding.verdict is Verdict.PASS:
            return f"{price}; it passes, but the best of many can pass by luck, and it was not the one put to the test"
        if (worst := summary.worst(row)) and worst.loss > 0:
            loss = f"{summary.labels[worst.metric].lower()} {wording.drift(worst.drift)}"
            return f"{price}, but not shown to be safe: {loss}"
        return f"{price}, but not shown to be safe: {finding.reason}"

    def _tried_on(self, row: int) -> str:
        """A search gives up on a cell early, and its figures are then of those few conversations."""
        tried, total = (
            np.count_nonzero(self._scores.counts["cases"][row]),
            np.count_nonzero(self._scores.counts["cases"][FULL]),
        )
        return f" (tried on {tried} of {total} conversations)" if tried < total else ""

    def _price(self, row: int) -> float:
        return choice.price(self._scores, row, self._goal)

    def _failed_share(self, row: int) -> float:
        counts = self._scores.counts
        return float(counts["errors"][row].sum() / max(1, counts["requests"][row].sum(), counts["cases"][row].sum()))

    def _nearest_that_fits(self, row: int) -> str:
        cells, cell = self._summary.cells, self._summary.cells[row]
        if not (budget := cell.params.get("max_tokens")):
            return ""
        usable = (
            other
            for at, other in enumerate(cells)
            if at not in self._summary.ruled_out and other.strategy == cell.strategy
        )
        nearest = min(
            usable, key=lambda other: abs((other.params.get("max_tokens") or math.inf) - budget), default=None
        )
        if nearest:
            return f". The nearest setting that fits is {nearest.label}"
        needed = self._scores.counts["required"][row].max(initial=0)
        return f". It would fit from max_tokens={needed:.0f}" if needed else ""

    @property
    def record(self) -> Json:
        """What recommendation.json holds. A cell that is only in the lead stands under `lead`."""
        advice, summary = self.recommendation, self._summary
        outcome = {"use": "recommend", "do not prune": "do_not_prune"}.get(advice.kind, "cannot_tell")
        found: Json = {"format_version": 1, "outcome": outcome, "sentence": self.headline}
        if self.row is not None and advice.cell:
            saving, findings = self.saving, summary.outcomes[self.row].findings
            cell = {
                **{"strategy": advice.cell.strategy, "params": advice.cell.params},
                **{name: summary.mean(name, self.row) for name in ("cost_ratio", "cost_ratio_with_rereads")},
                "saving": saving._asdict() if saving else None,
                "drift": {
                    f.metric: dict(zip(("mean", "low", "high"), (f.drift.mean, *f.drift.interval), strict=True))
                    for f in findings
                    if not math.isnan(f.loss)
                },
                **{"python": advice.python, "overrides": advice.overrides},
            }
            found |= cell if outcome == "recommend" else {"lead": cell}
        found["runners_up"] = [
            {
                "strategy": summary.cells[row].strategy,
                "params": summary.cells[row].params,
                "cost_ratio": summary.mean("cost_ratio", row),
                "why_not": why,
            }
            for row, why in self.runners_up
        ]
        bill = (
            {"recorded_cost": self.money.recorded, "modelled_cost": self.money.audit["modelled"]} if self.money else {}
        )
        return dict(
            wording.without_nan(found | bill | {"terms": self._goal.model_dump(), "prices": summary.setup["Prices"]})
        )
