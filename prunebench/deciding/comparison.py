"""Hold a cell's quality against another row: the full history, today's setting or a baseline."""

import numpy as np

from prunebench.deciding import statistics
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import ERROR_RATE, Finding, Rule, Test, Verdict, weigh
from prunebench.deciding.scores import FULL, Scores

NOTHING_PRUNED = Finding("quality", Verdict.PASS, "it pruned nothing, so it lost nothing")
NOT_COVERED = Finding("quality", Verdict.INCONCLUSIVE, "no score covers what it prunes; add questions to those chats")
NOTHING_TO_LOSE = "it has no answer that pruning could lose; answerer=endpoint shows whether a model invents one"
CHANGED_BY = 1e-5


def quality(
    scores: Scores, row: int, against: int, goal: Goal, rule: Rule = "interval", error_rate: float = ERROR_RATE
) -> list[Finding]:
    """A finding for each metric that has something at stake."""
    if not scores.prunes(row) and not scores.prunes(against):
        return [NOTHING_PRUNED]
    pairs = {name: scores.paired(name, row, against, at_stake(scores, name, row, against)) for name in scores.quality}
    pairs = {name: pair for name, pair in pairs.items() if len(pair.candidate)}
    by_conversation = bool(scores.counts.summarised[row].any())
    findings = [
        weigh(scores.about[name], pair, Test(goal.allows(name), rule, error_rate, len(pairs), by_conversation))
        for name, pair in pairs.items()
    ]
    return findings if any(scores.about[name].shows_history_kept for name in pairs) else [*findings, NOT_COVERED]


def at_stake(scores: Scores, name: str, row: int, against: int = FULL) -> np.ndarray:
    """The probes on which the metric is held to the tolerance. One that is never pruned proves nothing."""
    stake = np.asarray(scores.cases["pruned"][row] | scores.cases["pruned"][against])
    if scores.about[name].needs != "history":
        return stake
    acted = scores.scored_by([each for each in scores.quality if scores.about[each].needs == "endpoint"], row)
    both_judged = judged(scores, row) & judged(scores, against)
    if scores.about[name].yields_to_answers:
        stake &= ~both_judged
    return stake & ~(scores.cases["needs_a_model"][row] & (both_judged | acted))


def judged(scores: Scores, row: int) -> np.ndarray:
    """The probes on which a judge has scored a real model. The recorded replies that it read stand for them all."""
    is_judged = scores.manifest.models.judges_a_real_model
    names = [name for name in scores.quality if is_judged and scores.about[name].needs == "answer"]
    found = scores.scored_by(names, row)
    if "nothing_forgotten" in names and scores.scored_by(["nothing_forgotten"], row).any():
        found |= [not probe.is_a_question and probe.kind != "tool_step" for probe in scores.probes]
    return found


def changes(scores: Scores, row: int, against: int) -> np.ndarray:
    """For each probe, how much it gains over the metrics at stake. A loss on any of them hides what the others gain."""
    lost, gained = np.zeros(len(scores.probes)), np.zeros(len(scores.probes))
    for name in scores.quality:
        values, columns, _, _ = scores.metrics[name]
        change = np.nan_to_num(scores.about[name].direction * (values[row] - values[against]))
        change[(abs(change) < CHANGED_BY) | ~at_stake(scores, name, row, against)[columns]] = 0
        lost[columns] += np.minimum(change, 0)
        gained[columns] += np.maximum(change, 0)
    return np.where(lost < 0, lost, gained)


def not_scored(scores: Scores, row: int) -> dict[int, str]:
    """The probes that the cell prunes and that lack a score which counts, each with the reason."""
    lacking = np.zeros(len(scores.probes), dtype=bool)
    for name in scores.quality:
        values, columns, _, ran = scores.metrics[name]
        lacking[columns] |= ran[row] & np.isnan(values[row] + values[FULL]) & at_stake(scores, name, row)[columns]
    is_a_question = np.array([probe.is_a_question for probe in scores.probes], dtype=bool)
    lacking |= is_a_question & scores.cases["pruned"][row] & ~scores.scored_by(scores.quality, row)
    reasons = scores.unscored
    return {
        probe: reasons.get((row, probe)) or reasons.get((FULL, probe)) or NOTHING_TO_LOSE
        for probe in np.flatnonzero(lacking).tolist()
    }


def drift(scores: Scores, name: str, row: int, against: int = FULL) -> statistics.Estimate:
    """Over all the traffic that both ran on."""
    return statistics.drift(*scores.paired(name, row, against))
