"""One record for each setting: what the data shows of its quality against the full history, and what it costs."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from prunebench.deciding import comparison, guards
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import ERROR_RATE, MIN_CONVERSATIONS, Finding, Verdict, deciding
from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.statistics import Estimate
from prunebench.store import Cell

SAVES_BELOW = 0.99  # of the price of no pruning
FIRST_SHARE = 0.5  # of a strategy's error rate goes to its mildest setting, and the rest is spread over all
ONLY_SCREENED = Finding("quality", Verdict.INCONCLUSIVE, "the search only screened it; search=grid runs it in full")
UNFINISHED = Finding("quality", Verdict.INCONCLUSIVE, "the run is not finished")
REWORDS = "it rewords or reorders the history, which only a model can judge"


class Standing(StrEnum):
    """From best to worst."""

    SAFE = "safe"
    LOOKS_SAFE = "looks safe"
    NEEDS_A_MODEL = "needs a model"
    LOOKS_WORSE = "looks worse"
    WORSE = "worse"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class Record:
    row: int
    cell: Cell
    standing: Standing
    reason: str
    findings: list[Finding]  # the guards that it breaks, and its quality
    price: Estimate  # the drift of its bill, or of its tokens if those are the aim
    tokens_ratio: float
    is_candidate: bool  # it could be advised, if its quality allows
    is_screened: bool  # a search ran it on a sample alone, or without the model
    passes: bool  # on the scores that it has, even if it was only screened

    @property
    def verdict(self) -> Verdict:
        return deciding(self.findings).verdict

    @property
    def measured(self) -> list[Finding]:
        return [finding for finding in self.findings if not math.isnan(finding.loss)]

    @property
    def worst(self) -> Finding | None:
        """The metric that loses most."""
        return max(self.measured, key=lambda finding: finding.loss, default=None)

    @property
    def loss(self) -> float:
        if comparison.NOTHING_PRUNED in self.findings:
            return 0.0
        return self.worst.loss if self.worst and self.standing is not Standing.NEEDS_A_MODEL else math.nan

    @property
    def loss_at_most(self) -> float:
        """On any metric. NaN where the data sets no bound."""
        return float(np.max([finding.at_most for finding in self.measured])) if self.measured else self.loss

    @property
    def price_ratio(self) -> float:
        return float(np.nan_to_num(1 + self.price.mean, nan=math.inf))


def records_of(scores: Scores, goal: Goal) -> list[Record]:
    """The best of many settings flatters itself, so the candidates share one error rate.

    Each strategy has an equal part of it. Its settings are tested from the one that removes least, each at its own
    share and at what the one before it leaves by passing. That is Wiens's fallback procedure, a fixed sequence which
    a miss does not end. It holds whichever settings a search chose to run in full.
    """
    rows = range(len(scores.cells))
    sequences: dict[str, list[int]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: -comparison.drift(scores, "tokens", row).mean):
        if _is_candidate(scores, row, goal) and scores.pruned_conversations(row) >= MIN_CONVERSATIONS:
            sequences[scores.cells[row].strategy].append(row)
    part, records = ERROR_RATE / max(1, len(sequences)), {}
    for sequence in sequences.values():
        left = part * FIRST_SHARE
        for row in sequence:
            error_rate = left + part * (1 - FIRST_SHARE) / len(sequence)
            records[row] = _record(scores, row, goal, error_rate)
            left = error_rate if records[row].passes else 0
    return [records.get(row) or _record(scores, row, goal, part) for row in rows]


def _is_candidate(scores: Scores, row: int, goal: Goal) -> bool:
    """It takes no score of quality to tell. Where the full history does not fit, a setting need not save anything."""
    saves = 1 + comparison.drift(scores, goal.measure(scores), row).mean < SAVES_BELOW
    is_worth_it = scores.prunes(row) and (saves or not goal.fits(scores))
    return is_worth_it and not scores.cells[row].control and not guards.broken(scores, row, goal)


def _record(scores: Scores, row: int, goal: Goal, error_rate: float) -> Record:
    cell, price = scores.cells[row], comparison.drift(scores, goal.measure(scores), row)
    broken = guards.broken(scores, row, goal)
    findings = [*broken, *comparison.quality(scores, row, FULL, goal, error_rate=error_rate)]
    passes, is_screened = deciding(findings).verdict is Verdict.PASS, not scores.ran_on_all(row)
    if not scores.manifest.finished:
        findings.append(UNFINISHED)
    elif is_screened:
        findings.append(ONLY_SCREENED)
    is_candidate = _is_candidate(scores, row, goal)
    tokens_ratio = 1 + comparison.drift(scores, "tokens", row).mean
    record = Record(row, cell, Standing.SAFE, "", findings, price, tokens_ratio, is_candidate, is_screened, passes)
    if broken:
        return replace(record, standing=Standing.UNUSABLE, reason=broken[0].reason)
    standing, reason = standing_of(scores, row, findings, goal)
    return replace(record, standing=standing, reason=reason)


def standing_of(scores: Scores, row: int, findings: list[Finding], goal: Goal) -> tuple[Standing, str]:
    """By its quality alone."""
    finding = deciding(findings)
    if finding.verdict is not Verdict.INCONCLUSIVE:
        return Standing.SAFE if finding.verdict is Verdict.PASS else Standing.WORSE, finding.reason
    unread = scores.cases["needs_a_model"][row, list(comparison.not_scored(scores, row))].sum()
    if unread > goal.allows("default") * scores.cases["pruned"][row].sum():
        return Standing.NEEDS_A_MODEL, REWORDS
    if any(each.is_beyond_the_tolerance for each in findings):
        return Standing.LOOKS_WORSE, finding.reason
    if comparison.NOT_COVERED in findings:
        return Standing.NEEDS_A_MODEL, comparison.NOT_COVERED.reason
    is_measured = any(not math.isnan(each.loss) for each in findings) or comparison.NOTHING_PRUNED in findings
    return Standing.LOOKS_SAFE if is_measured else Standing.NEEDS_A_MODEL, finding.reason


def by_loss(records: list[Record]) -> list[Record]:
    """From the least. Of two that lose alike, the cheaper comes first."""
    known = [record for record in records if not math.isnan(record.loss)]
    return sorted(known, key=lambda record: (round(max(record.loss, 0), 3), record.price_ratio))


def by_price(records: list[Record], *standings: Standing) -> list[Record]:
    """Those with one of these standings, from the cheapest."""
    return sorted((each for each in records if each.standing in standings), key=lambda record: record.price_ratio)
