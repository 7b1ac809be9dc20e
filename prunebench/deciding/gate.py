"""The gate's verdict on one cell: against the full history, or against a baseline."""

import math
from dataclasses import dataclass, field

import numpy as np

from prunebench.deciding import comparison, guards
from prunebench.deciding.baseline import BESIDE_QUALITY, Baseline
from prunebench.deciding.goal import Goal
from prunebench.deciding.matching import Match, match, with_a_row_for
from prunebench.deciding.rule import ROUNDING, Finding, Rule, Verdict, deciding
from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.standings import Record

FEWEST_MATCHED = 0.5  # of the baseline's probes
UNCHANGED = Finding("quality", Verdict.PASS, "it is the baseline's setting, and no score has changed")
NONE_HELD = Finding(
    "quality", Verdict.INCONCLUSIVE, "the baseline has no score that is still measured so; write it again"
)


@dataclass(frozen=True)
class Ruling:
    scores: Scores  # with the baseline as its last row, if there is one
    against: int
    rule: Rule
    findings: list[Finding]
    baseline: Baseline | None = None
    match: Match | None = None
    changed_metrics: list[str] = field(default_factory=list)  # the baseline has an earlier version of these
    lacking_metrics: list[str] = field(default_factory=list)  # and does not have these

    @property
    def verdict(self) -> Verdict:
        return deciding(self.findings).verdict


def rulings(
    scores: Scores, record: Record, goal: Goal, baseline: Baseline | None, against: str, rule: str
) -> tuple[list[Ruling], list[Ruling]]:
    """Those that decide, and those that only inform. `against` and `rule` are the gate's settings."""
    with_full = _against_full(scores, record, goal, "point" if rule == "point" else "interval")
    if not baseline:
        return [with_full], []
    baseline.require_like(scores.manifest)
    is_exact = rule == "auto" and baseline.deterministic and scores.manifest.deterministic
    with_baseline = _against_baseline(scores, record.row, goal, "point" if is_exact else with_full.rule, baseline)
    if against == "both":
        return [with_full, with_baseline], []
    return ([with_full], [with_baseline]) if against == "full" else ([with_baseline], [with_full])


def _against_full(scores: Scores, record: Record, goal: Goal, rule: Rule) -> Ruling:
    """By the interval rule it is the setting's standing, and then the guard on cost."""
    row, findings = record.row, list(record.findings)
    if rule == "point":
        findings = [*guards.broken(scores, row, goal), *comparison.quality(scores, row, FULL, goal, rule)]
    if goal.fits(scores):  # where the full history does not fit, a team may well pay more
        findings += _cost(scores, row, FULL, goal, rule)
    return Ruling(scores, FULL, rule, findings)


def _against_baseline(run: Scores, row: int, goal: Goal, rule: Rule, baseline: Baseline) -> Ruling:
    scores, matched = with_a_row_for(baseline, run, "baseline", row), match(baseline, run)
    against, rewrites = len(run.cells), bool(run.counts.rewritten[row].any())
    stored = [name for name in baseline.scores if name not in BESIDE_QUALITY]
    known = (run.about[name] for name in stored if name in run.about)
    changed = [metric.name for metric in known if baseline.measures_otherwise(metric, run.manifest, rewrites)]
    # A baseline that pruned nothing scores as the full history does, on any metric.
    lacking = [] if baseline.pruned == [] else [name for name in run.quality if name not in stored]
    findings = _quality_against(baseline, matched, scores, row, goal, rule)
    if changed and comparison.NOT_COVERED in comparison.quality(scores, row, against, goal, rule):
        findings = [NONE_HELD]
    for name in sorted(set(stored) - {*changed, *run.metrics}):
        if _is_missed(name, baseline, run, row, matched):
            findings.append(Finding(name, Verdict.INCONCLUSIVE, f"the baseline holds {name}, and this run lacks it"))
    findings += guards.faults(scores, row, goal)
    findings += guards.lost_essentials(scores, row, goal, against, _allowance(baseline, run))
    findings += _cost(scores, row, against, goal, "point", baseline)
    return Ruling(scores, against, rule, findings, baseline, matched, changed, lacking)


def _quality_against(
    baseline: Baseline, matched: Match, scores: Scores, row: int, goal: Goal, rule: Rule
) -> list[Finding]:
    against, found = len(scores.cells) - 1, int(matched.found.sum())
    if found < FEWEST_MATCHED * len(baseline.keys):
        reason = f"only {found:,} of the baseline's {len(baseline.keys):,} questions and steps are still in the data"
        return [Finding("quality", Verdict.INCONCLUSIVE, reason)]
    findings = comparison.quality(scores, row, against, goal, rule)
    is_unchanged = baseline.cell == scores.cells[row].label and _scores_alike(scores, row, against)
    return [UNCHANGED] if is_unchanged and deciding(findings).verdict is not Verdict.PASS else findings


def _scores_alike(scores: Scores, row: int, against: int) -> bool:
    """An unscored case is like no other. Those with the baseline's very prompt are already set aside."""
    pairs = (
        scores.paired(name, row, against, comparison.at_stake(scores, name, row, against)) for name in scores.quality
    )
    return all(np.array_equal(pair.candidate, pair.reference) for pair in pairs)


def _is_missed(metric: str, baseline: Baseline, run: Scores, row: int, matched: Match) -> bool:
    """Whether the baseline has the metric on a probe that the cell prunes."""
    return any(matched.names[probe] in baseline.scores[metric] for probe in np.flatnonzero(run.cases["pruned"][row]))


def _allowance(baseline: Baseline, run: Scores) -> guards.Allowance:
    """On other data the counts cannot be compared, so a guard that the baseline broke is held by its scores alone."""

    def allowed(count: int | None) -> float:
        return math.inf if count is None or (count and not baseline.has_the_data_of(run.manifest)) else count

    unprotected = baseline.unprotected if baseline.prunebench_baseline > 1 else None
    return guards.Allowance(allowed(unprotected), allowed(baseline.cut_requests))


def _cost(
    scores: Scores, row: int, against: int, goal: Goal, rule: Rule, baseline: Baseline | None = None
) -> list[Finding]:
    has_only_the_plain_bill = baseline and baseline.cost_ratio and not baseline.cost_ratio_with_rereads
    bill = "cost" if has_only_the_plain_bill else scores.bill
    rise, allowed = comparison.drift(scores, bill, row, against), goal.allows("cost")
    if goal.objective != "cost" or math.isnan(rise.mean):
        return []
    if rise.mean <= allowed + ROUNDING:
        verdict, reason = Verdict.PASS, f"the bill is at most {allowed * 100:g}% higher"
    elif rule == "interval" and rise.mean - rise.margin(0.95) <= allowed:
        verdict, reason = Verdict.INCONCLUSIVE, f"the bill seems to rise by {rise.mean:.0%}"
    else:
        verdict, reason = Verdict.FAIL, f"the bill rises by {rise.mean:.0%}"
    before = 1 + comparison.drift(scores, bill, against).mean
    return [Finding("cost", verdict, reason, before * (1 + rise.mean), before, rise)]
