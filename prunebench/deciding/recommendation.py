"""Which setting to ship, or why there is none."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import MIN_CONVERSATIONS, Outcome, Verdict
from prunebench.deciding.scores import Scores


@dataclass(frozen=True)
class Recommendation:
    kind: Literal["use", "do not prune", "cannot tell", "nothing fits"]
    sentence: str
    row: int | None = None  # the cell to use
    lead: int | None = None  # where there is none, the one that looks best
    tested: dict[int, Outcome] = field(default_factory=dict)  # on the confirming conversations, in their order


def recommend(scores: Scores, goal: Goal) -> Recommendation:
    if obstacle := _why_there_is_no_choice(scores):
        return Recommendation("cannot tell", obstacle)
    overall = {row: against_full(scores, row, goal) for row in choice.contenders(scores, goal)}
    open_rows = [row for row, outcome in overall.items() if not choice.has_lost(scores, row, goal, outcome)]
    if not open_rows:
        return _none_will_do(scores, goal, overall)

    choosing = scores.mask_of(scores.manifest.choosing)
    tested = _confirm(scores, goal, choosing)
    for row in reversed(tested):  # the cheapest first
        is_confirmed = tested[row].verdict is Verdict.PASS and row in open_rows
        if not is_confirmed or not _holds_on_all(scores, goal, row, overall[row]):
            continue
        proof = f"chosen on {choosing.sum()} conversations and confirmed on the other {(~choosing).sum()}"
        sentence = (
            f"Use {scores.cells[row].label}: it takes {_share(scores, row, goal)}, within the tolerance ({proof})."
        )
        return Recommendation("use", sentence, row=row, tested=tested)
    return _cannot_tell(scores, goal, overall, open_rows, tested)


def _why_there_is_no_choice(scores: Scores) -> str | None:
    if not scores.manifest.finished or not scores.conversations:
        return "This run is not finished, so it cannot tell. The same command goes on."
    pruners = [row for row, cell in enumerate(scores.cells) if not cell.control]
    if not pruners:
        return "This run has only controls, so there is no setting to choose."
    if scores.counts.errors[pruners].any(axis=1).all():
        return "This run cannot tell: every setting failed on some of the requests."
    return None


def _confirm(scores: Scores, goal: Goal, choosing: np.ndarray) -> dict[int, Outcome]:
    """Up to and with the first cell that does not pass."""
    rows = [row for row in choice.contenders(scores, goal, choosing) if scores.ran_on_all(row, ~choosing)]
    tested = {}
    for row in choice.sequence(scores, goal, rows, choosing, int((~choosing).sum())):
        tested[row] = against_full(scores, row, goal, part=~choosing)
        if tested[row].verdict is not Verdict.PASS:
            break
    return tested


def _holds_on_all(scores: Scores, goal: Goal, row: int, outcome: Outcome) -> bool:
    """Over all the conversations, its saving is shown and no mean is beyond its tolerance."""
    return choice.shows_a_saving(scores, row, goal) and not any(f.leans_to_fail for f in outcome.quality)


def _share(scores: Scores, row: int, goal: Goal) -> str:
    what = "total tokens" if goal.measure(scores) == "tokens" else "cost"
    return f"{choice.price(scores, row, goal):.0%} of the {what} of no pruning"


def _cannot_tell(
    scores: Scores, goal: Goal, overall: dict[int, Outcome], open_rows: list[int], tested: dict[int, Outcome]
) -> Recommendation:
    """It says what would settle it, and which cell leads."""
    row = _in_the_lead(scores, overall, open_rows)
    outcome = overall[row]
    looks_safe = not any(finding.leans_to_fail for finding in outcome.findings)
    if looks_safe:
        lead = f"In the lead is {scores.cells[row].label}{_worst_loss(scores, outcome)}."
    else:
        lead = f"So far no setting that saves looks safe. The closest is {_closest(scores, overall)}."
    if outcome.verdict is Verdict.INCONCLUSIVE and outcome.more_conversations is None:
        sentence = f"This data cannot tell: {outcome.deciding.reason}. {lead}"
        return Recommendation("cannot tell", sentence, tested=tested)
    if outcome.verdict is Verdict.PASS and not choice.shows_a_saving(scores, row, goal):
        lead += " It is not shown to save anything."
    elif looks_safe:
        lead += _what_holds_it_back(outcome)
    sentence = f"This data cannot tell; about {_more_needed(scores, row, outcome)} more conversations would. {lead}"
    return Recommendation("cannot tell", sentence, lead=row if looks_safe else None, tested=tested)


def _in_the_lead(scores: Scores, overall: dict[int, Outcome], open_rows: list[int]) -> int:
    def promise(row: int) -> tuple[float, int]:
        return min(choice.assurance(overall[row], 2), choice.SURE), scores.tried_on(row)

    # A search leaves most cells unanswered, and what was never scored cannot lead.
    scored = [row for row in open_rows if all(len(scores.paired(name, row)[0]) for name in scores.quality)]
    return max(scored or open_rows, key=promise)


def _closest(scores: Scores, outcomes: dict[int, Outcome]) -> str:
    row = min(outcomes, key=lambda row: _loss_of(outcomes[row]))
    return scores.cells[row].label + _worst_loss(scores, outcomes[row])


def _what_holds_it_back(outcome: Outcome) -> str:
    if outcome.verdict is not Verdict.INCONCLUSIVE or outcome.deciding.room.conversations < MIN_CONVERSATIONS:
        return ""
    return f" What holds it back is {outcome.deciding.metric}, for which you could also widen the tolerance."


def _more_needed(scores: Scores, row: int, outcome: Outcome) -> int:
    """Two thirds of the conversations confirm, so it takes half as many again as would settle the gate."""
    count = len(scores.conversations)
    needed = max(scores.tried_on(row) + (outcome.more_conversations or 0), MIN_CONVERSATIONS) * 3 // 2
    return max(needed - count, count // 2, 1)


def _loss_of(outcome: Outcome) -> float:
    return outcome.worst.loss if outcome.worst and outcome.keeps_guards else np.inf


def _worst_loss(scores: Scores, outcome: Outcome) -> str:
    worst = outcome.worst
    if not worst or worst.loss < 0.005:
        return ""
    return f", which scores {worst.loss:.0%} worse on {scores.about[worst.metric].label.lower()}"


def _none_will_do(scores: Scores, goal: Goal, lost: dict[int, Outcome]) -> Recommendation:
    saving, limit = "tokens" if goal.measure(scores) == "tokens" else "money", f"context_limit={goal.context_limit}"
    if not lost and goal.fits(scores):
        sentence = f"no setting here both saves {saving} and gives every request a valid history within its budget"
        return Recommendation("do not prune", f"Do not prune: {sentence}.")
    if not lost:
        sentence = f"No setting here always gives a valid history within {limit}. Try smaller budgets."
        return Recommendation("nothing fits", sentence)
    row = min(lost, key=lambda row: _loss_of(lost[row]))
    closest = _closest(scores, lost)
    if goal.fits(scores):
        sentence = f"Do not prune: every setting here that saves {saving} loses too much."
        return Recommendation(
            "do not prune", f"{sentence} The closest is {closest}." if lost[row].keeps_guards else sentence
        )
    sentence = f"The full history overflows {limit}, and every setting that fits loses more than the tolerance."
    return Recommendation("nothing fits", f"{sentence} The one that loses least is {closest}.", lead=row)
