"""The decision in plain words, the same in the terminal, on the page and in recommendation.json."""

import math
from functools import cached_property
from typing import NamedTuple

from prunebench.billing import money
from prunebench.billing.money import Money, dollars
from prunebench.deciding import choice
from prunebench.deciding.extent import extent_of, weak_spot
from prunebench.deciding.recommendation import saving_in_words
from prunebench.deciding.rule import Finding, Verdict
from prunebench.phrases import listed
from prunebench.setting import Setting
from prunebench.store import Json
from reports import setup, wording
from reports.summary import Summary

FORMAT_VERSION = 1
RUNNERS_UP = 4
CLOSED_AGENTS = ("Claude Code", "Codex")
NEARLY_FITS = 0.02  # of the requests fail


class Saving(NamedTuple):
    dollars: float
    low: float
    high: float
    period: str  # "a month" or "for 1,000 conversations"
    basis: str


class Advice:
    def __init__(self, summary: Summary) -> None:
        self.summary, self.scores, self._goal = summary, summary.scores, summary.goal
        self.recommendation = summary.recommendation
        self.row = self.recommendation.row

    @cached_property
    def money(self) -> Money | None:
        """None for a run that was stored without it."""
        audit, prices = self.scores.audit, self.scores.prices
        return Money(audit, prices.are_listed) if audit.modelled and prices else None

    @cached_property
    def saving(self) -> Saving | None:
        scores = self.scores
        if self.row is None or scores.bill not in scores.metrics:
            return None
        times = [] if scores.manifest.data.synthetic else [t for each in scores.conversations for t in each.times]
        pace = money.pace(self._goal.conversations_per_month, len(scores.conversations), times)
        bill = self.summary.own.measured[scores.bill][self.row]
        unpruned = bill.full_mean * (pace.conversations if pace else 1000)
        saved, low, high = (-drift * unpruned for drift in (bill.drift, bill.drift_high, bill.drift_low))
        if math.isnan(saved):
            return None
        if pace:
            return Saving(saved, low, high, "a month", pace.basis)
        hint = "conversations_per_month= gives it by the month"
        return Saving(saved, low, high, "for 1,000 conversations", hint)

    def bill_ratio(self, row: int) -> float:
        """With re-reads."""
        return self.summary.own.mean(self.scores.bill.replace("cost", "cost_ratio"), row)

    @cached_property
    def setting(self) -> Setting | None:
        """What was measured. Its breakpoints are those that the bill of this report assumes."""
        if self.row is None:
            return None
        cell, manifest, prices = self.summary.cells[self.row], self.scores.manifest, self.scores.prices
        update: Json = {"strategy": cell.strategy, "params": cell.params}
        if prices:
            takes_markers = any(each.takes_markers for each in prices.used.values())
            update["breakpoints"] = takes_markers and manifest.data.takes_breakpoints
        return manifest.setting.model_copy(update=update)

    @property
    def python(self) -> str | None:
        if self.setting is None or self.row is None:
            return None
        return self.setting.python(is_function=self.summary.cells[self.row].function)

    @property
    def overrides(self) -> str | None:
        if self.setting is None or self.row is None or self.summary.cells[self.row].function:
            return None
        config = self.scores.manifest.config
        overrides = self.setting.overrides(config["prices"] if self.scores.prices else {})
        return f"{overrides} times=true" if config.get("times") else overrides

    @property
    def way_to_roll_out(self) -> str | None:
        """The line to paste is of no use to a team whose agent is someone else's program."""
        if self.row is None:
            return None
        agents = [kind for kind in self.scores.manifest.data.kinds if kind in CLOSED_AGENTS]
        if agents:
            return f"To use it with {listed(agents)}, follow the proxy recipe in prunebench's docs/rollout.md."
        return "To see what it does to the real bill, roll it out with a holdout (prunebench's docs/rollout.md)."

    @property
    def headline(self) -> str:
        mismatch = self.money.mismatch if self.money else None
        spot = None if self.subject is None else weak_spot(self.scores, self.subject, self._goal)
        return " ".join(
            filter(None, [self.recommendation.sentence, setup.where_it_suffers(self.scores, spot), mismatch])
        )

    @property
    def subject(self) -> int | None:
        """The cell that the decision speaks of: the one to use, or else the one in the lead."""
        return self.recommendation.lead if self.row is None else self.row

    @property
    def applies_to(self) -> str | None:
        return None if self.subject is None else setup.what_it_prunes(extent_of(self.scores, self.subject))

    @cached_property
    def facts(self) -> dict[str, list[str]]:
        """Under each title, its lines."""
        found: dict[str, list[str]] = {}
        if (row := self.row) is not None:
            if does := self.scores.manifest.phrases.get(self.summary.cells[row].strategy):
                found["What it does"] = [f"it {does}"]
            if self.saving:
                found["Saves" if self.saving.dollars >= 0 else "Costs"] = self._saving_in_words(self.saving, row)
            if by_loss := sorted(self.summary.own.outcomes[row].quality, key=lambda finding: -finding.loss):
                found["Quality"] = [self._in_words(finding) for finding in by_loss]
        found["Terms"] = self._terms()
        return found

    @property
    def basis(self) -> str | None:
        return None if self.row is None else setup.basis(self.scores, self.row)

    def _saving_in_words(self, saving: Saving, row: int) -> list[str]:
        ratio = self.bill_ratio(row)
        if saving.dollars < 0:
            return [f"{dollars(-saving.dollars)} more {saving.period}, or {ratio - 1:.0%} of the bill", saving.basis]
        spread = "" if math.isnan(saving.low) else f" ({dollars(saving.low)} to {dollars(saving.high)})"
        lines = [f"{dollars(saving.dollars)} {saving.period}{spread}, or {1 - ratio:.0%} of the bill", saving.basis]
        plain = self.summary.own.mean("cost_ratio", row)
        if ratio >= plain + 0.005:
            lines.append(f"that is after paying for what the agent fetches again; before it, {1 - plain:.0%}")
        return lines

    def _in_words(self, finding: Finding) -> str:
        return wording.score(self.scores.about[finding.metric], finding)

    def _terms(self) -> list[str]:
        tolerances = {self._goal.allows(name) for name in self.scores.quality} or {self._goal.allows("default")}
        lines = [f"a loss of at most {' or '.join(f'{tolerance * 100:g}%' for tolerance in sorted(tolerances))}"]
        if limit := self._goal.context_limit:
            lines.append(f"prompts of at most {limit:,} tokens")
        return [*lines, "scores are on the pruned cases, and the bill is over all", "brackets are 95% intervals"]

    @cached_property
    def runners_up(self) -> list[int]:
        """The cell that failed its test, one that nearly fits, and each other strategy's best."""
        summary = self.summary
        by_price = sorted(self._other_pruners(), key=summary.price)
        unconfirmed = [row for row, test in self.recommendation.tested.items() if test.verdict is not Verdict.PASS]
        passing = [row for row in by_price if summary.verdict(row) == "PASS"][:1]
        nearly_fitting = [row for row in by_price if 0 < self._failed_share(row) <= NEARLY_FITS][:1]
        best_of_each = [row for row in by_price if row in summary.featured]
        return list(dict.fromkeys(unconfirmed + passing + nearly_fitting + best_of_each))[:RUNNERS_UP]

    def _other_pruners(self) -> list[int]:
        return [row for row, cell in enumerate(self.summary.cells) if not cell.control and row != self.row]

    def why_not(self, row: int) -> str:
        tried, total = self.scores.tried_on(row), len(self.scores.conversations)
        extent = f" (tried on {tried} of {total} conversations)" if tried < total else ""
        return self._reason_against(row) + extent

    def _reason_against(self, row: int) -> str:
        summary, outcome = self.summary, self.summary.own.outcomes[row]
        if row in summary.ruled_out:
            reasons = (f.reason for f in outcome.findings if f.metric in ("valid", "requests", "context_limit"))
            return next(reasons, "it failed on some requests") + self._nearest_that_fits(row)
        share = choice.price(self.scores, row, self._goal)
        price = f"it {saving_in_words(self.scores, row, self._goal)}"
        if not self.scores.prunes(row):
            return "it pruned nothing"
        if outcome.verdict is Verdict.FAIL and outcome.deciding.metric != "cost":
            return f"{price}, but {self._loss(outcome.deciding)}"
        if share >= choice.SAVES_BELOW and self._goal.fits(self.scores):
            return price if share > 1.005 else "it saves nothing"
        if not self._goal.fits(self.scores) and summary.quality(row) < summary.quality(summary.lead):
            return f"{price}, but it loses more than the one to use"
        if self.row is not None and summary.price(row) >= summary.price(self.row):
            return f"{price}; on the same conversations it saves less than the one to use"
        return price + self._why_it_is_in_doubt(row)

    def _why_it_is_in_doubt(self, row: int) -> str:
        outcome, test = self.summary.own.outcomes[row], self.recommendation.tested.get(row)
        if test and test.verdict is not Verdict.PASS:
            return f"; it was chosen, but not confirmed on {test.deciding.metric}: {test.deciding.reason}"
        if outcome.verdict is not Verdict.PASS:
            doubt = outcome.worst if outcome.worst and outcome.worst.loss > 0 else outcome.deciding
            return f", but not shown to be safe: {self._loss(doubt)}"
        if not choice.shows_a_saving(self.scores, row, self._goal):
            return ", but the saving could be chance"
        return "; it passes, but the best of many can pass by luck, and it was not put to the test"

    def _loss(self, finding: Finding) -> str:
        return self._in_words(finding) if finding.loss > 0 else finding.reason

    def _failed_share(self, row: int) -> float:
        counts = self.scores.counts
        return float(counts.errors[row].sum() / max(1, counts.requests[row].sum(), counts.cases[row].sum()))

    def _nearest_that_fits(self, row: int) -> str:
        summary, cell = self.summary, self.summary.cells[row]
        if not (budget := cell.params.get("max_tokens")):
            return ""
        usable = [summary.cells[at] for at in summary.rows_by_strategy[cell.strategy] if at not in summary.ruled_out]
        if usable:
            nearest = min(usable, key=lambda other: abs((other.params.get("max_tokens") or math.inf) - budget))
            return f". The nearest setting that fits is {nearest.label}"
        needed = self.scores.counts.required[row].max(initial=0)
        return f". It would fit from max_tokens={needed:.0f}" if needed else ""

    @property
    def record(self) -> Json:
        """What recommendation.json holds. A cell that is only in the lead stands under `lead`, with no line."""
        outcome = {"use": "recommend", "do not prune": "do_not_prune"}.get(self.recommendation.kind, "cannot_tell")
        found: Json = {"format_version": FORMAT_VERSION, "outcome": outcome, "sentence": self.headline}
        if self.row is not None:
            found |= self._cell_record(self.row)
        elif self.recommendation.lead is not None:
            found["lead"] = self._cell_record(self.recommendation.lead)
        found["runners_up"] = [self._named(row) | {"why_not": self.why_not(row)} for row in self.runners_up]
        if self.money:
            found |= {"recorded_cost": self.money.recorded, "modelled_cost": self.money.audit.modelled}
        found |= {"terms": self._goal.model_dump(), "prices": setup.prices_label(self.scores)}
        return dict(wording.without_nan(found))

    def _named(self, row: int) -> Json:
        cell = self.summary.cells[row]
        return {
            "strategy": cell.strategy,
            "params": cell.params,
            "verdict": self.summary.verdict(row),
            "cost_ratio": self.summary.own.mean("cost_ratio", row),
            "cost_ratio_with_rereads": self.summary.own.mean("cost_ratio_with_rereads", row),
        }

    def _cell_record(self, row: int) -> Json:
        drifts = {finding.metric: finding.drift for finding in self.summary.own.outcomes[row].quality}
        return self._named(row) | {
            "saving": self.saving._asdict() if self.saving else None,
            "break_even_steps": money.break_even(self.bill_ratio(row)) if self.saving else None,
            "drift": {
                name: {"mean": d.mean, "low": d.interval[0], "high": d.interval[1]} for name, d in drifts.items()
            },
            "prunes": extent_of(self.scores, row)._asdict(),
            "rests_on": setup.basis(self.scores, row),
            "setting": self.setting.model_dump(mode="json") if self.setting else None,
            "python": self.python,
            "overrides": self.overrides,
        }
