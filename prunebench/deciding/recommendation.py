"""Which setting to ship, or why there is none."""

import shlex
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import Goal, against_full
from prunebench.deciding.rule import MIN_CONVERSATIONS, Outcome, Verdict
from prunebench.deciding.scores import Scores
from prunebench.store import Cell, override


@dataclass(frozen=True)
class Recommendation:
    kind: Literal["use", "do not prune", "cannot tell", "nothing fits"]
    sentence: str
    cell: Cell | None = None  # for "cannot tell", the cell in the lead if it looks safe
    tested: int | None = None  # the row that was put to the confirming conversations
    rules: tuple[str, ...] = ()

    @property
    def python(self) -> str | None:
        if not self.cell:
            return None
        arguments = "".join(f", {name}={value!r}" for name, value in self.cell.params.items())
        if self.cell.function:
            return f"messages = {self.cell.strategy}(messages{arguments})"
        arguments += f", rules={list(self.rules)!r}" if self.rules else ""
        return f'messages = prune(messages, "{self.cell.strategy}"{arguments})'

    @property
    def overrides(self) -> str | None:
        if not self.cell or self.cell.function:
            return None
        settings = [f"strategy.{name}={override(value)}" for name, value in self.cell.params.items()]
        settings += [f"rules={override(self.rules)}"] if self.rules else []
        return shlex.join([f"strategy={self.cell.strategy}", *settings])


def recommend(scores: Scores, goal: Goal) -> Recommendation:
    if not scores.finished or not scores.conversations:
        return Recommendation("cannot tell", "This run is not finished, so it cannot tell. The same command goes on.")
    pruners = [row for row, cell in enumerate(scores.cells) if not cell.control]
    if not pruners:
        return Recommendation("cannot tell", "This run has only controls, so there is no setting to choose.")
    if scores.counts["errors"][pruners].any(axis=1).all():
        return Recommendation("cannot tell", "This run cannot tell: every setting failed on some of the requests.")
    overall = {row: against_full(scores, row, goal) for row in choice.contenders(scores, goal)}
    open_rows = [row for row, outcome in overall.items() if outcome.verdict is not Verdict.FAIL]
    if not open_rows:
        return _none_will_do(scores, overall, choice.full_fits(scores, goal), choice.measure(scores, goal), goal)

    ids = [conversation["id"] for conversation in scores.conversations]
    first, rules = np.isin(ids, [*choice.choosing(ids)]), tuple(scores.manifest.get("config", {}).get("rules", ()))
    confirmable = [row for row in overall if scores.counts["cases"][row, ~first].any()]
    tested = choice.choose(scores, goal, confirmable, first, int((~first).sum()))
    if tested in open_rows and against_full(scores, tested, goal, part=~first).verdict is Verdict.PASS:
        cell, proof = (
            scores.cells[tested],
            f"chosen on {first.sum()} conversations and confirmed on the other {(~first).sum()}",
        )
        sentence = f"Use {cell.label}: it takes {_share(scores, tested, goal)}, within the tolerance ({proof})."
        return Recommendation("use", sentence, cell, tested, rules)
    # A search leaves most cells unanswered, and what was never scored cannot lead.
    scored = [row for row in open_rows if all(len(scores.paired(name, row)[0]) for name in scores.quality)]
    leader = choice.choose(scores, goal, scored or open_rows, scores.everything, 2 * len(ids))
    assert leader is not None
    sentence, looks_safe = _lead(scores, leader, overall[leader], goal)
    return Recommendation("cannot tell", sentence, scores.cells[leader] if looks_safe else None, tested, rules)


def _share(scores: Scores, row: int, goal: Goal) -> str:
    what = "cost" if choice.measure(scores, goal) == "cost" else "total tokens"
    return f"{choice.price(scores, row, goal):.0%} of the {what} of no pruning"


def _lead(scores: Scores, row: int, outcome: Outcome, goal: Goal) -> tuple[str, bool]:
    """What would settle it and which cell leads, and whether that cell looks safe."""
    looks_safe, worst = not any(finding.leans_to_fail for finding in outcome.findings), outcome.worst
    lead = "In the lead is" if looks_safe else "So far no setting that saves looks safe. The closest is"
    lead += f" {scores.cells[row].label}, at {_share(scores, row, goal)}"
    lead += f", with {worst.metric} {worst.loss:.0%} worse." if worst and worst.loss >= 0.005 else "."
    if outcome.verdict is Verdict.INCONCLUSIVE and outcome.more_conversations is None:
        return f"This data cannot tell: {outcome.deciding.reason}. {lead}", False
    # Two thirds of the conversations confirm, so it takes half as many again as would settle the gate.
    count, tried = len(scores.conversations), int(np.count_nonzero(scores.counts["cases"][row]))
    needed = max(tried + (outcome.more_conversations or 0), MIN_CONVERSATIONS) * 3 // 2
    more = max(needed - count, count // 2, 1)
    return f"This data cannot tell; about {more} more conversations would. {lead}", looks_safe


def _none_will_do(
    scores: Scores, failed: dict[int, Outcome], full_fits: bool, measure: str, goal: Goal
) -> Recommendation:
    if full_fits:
        saving = "money" if measure == "cost" else "tokens"
        if failed:
            return Recommendation(
                "do not prune", f"Do not prune: every setting here that saves {saving} loses too much."
            )
        sentence = f"no setting here both saves {saving} and gives every request a valid history within its budget"
        return Recommendation("do not prune", f"Do not prune: {sentence}.")
    limit = f"context_limit={goal.context_limit}"
    if not failed:
        return Recommendation(
            "nothing fits", f"No setting here always gives a valid history within {limit}. Try smaller budgets."
        )
    row = min(failed, key=lambda row: np.nan_to_num(failed[row].deciding.loss, nan=1))
    cell, worst = scores.cells[row], failed[row].deciding
    sentence = f"The full history overflows {limit}, and every setting that fits loses more than the tolerance."
    return Recommendation(
        "nothing fits", f"{sentence} {cell.label} loses least: {worst.drift.mean:+.0%} on {worst.metric}.", cell
    )
