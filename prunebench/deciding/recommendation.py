"""Which setting to ship, or why there is none."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from prunebench.deciding import choice
from prunebench.deciding.comparison import against_full
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import MIN_CONVERSATIONS, Outcome, Verdict, is_out_of_reach
from prunebench.deciding.scores import Scores
from prunebench.phrases import counted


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
    choosing = scores.mask_of(scores.manifest.choosing)
    tested = _confirm(scores, goal, choosing) if open_rows else {}
    for row in reversed(tested):  # the cheapest first
        passes_both = tested[row].verdict is Verdict.PASS and row in open_rows and overall[row].verdict is Verdict.PASS
        if passes_both and choice.shows_a_saving(scores, row, goal):
            return Recommendation("use", _advice_to_use(scores, row, goal, choosing), row=row, tested=tested)
    if not goal.fits(scores):
        return _best_that_fits(scores, goal, overall, tested)
    if not open_rows:
        return _do_not_prune(scores, goal, overall)
    return _cannot_tell(scores, goal, overall, open_rows, tested)


def _advice_to_use(scores: Scores, row: int, goal: Goal, choosing: np.ndarray) -> str:
    pruned = scores.counts.changed[row] > 0
    chosen, confirmed = (int((pruned & part).sum()) for part in (choosing, ~choosing))
    proof = f"chosen on {counted(chosen, 'conversation')} that it prunes, and confirmed on {confirmed} others"
    return f"Use {scores.cells[row].label}: it {saving_in_words(scores, row, goal)}, within the tolerance ({proof})."


def _best_that_fits(
    scores: Scores, goal: Goal, overall: dict[int, Outcome], tested: dict[int, Outcome]
) -> Recommendation:
    """The full history is no option, so the cells are ranked against each other."""
    limit = f"context_limit={goal.context_limit}"
    on_all = [row for row in overall if scores.ran_on_all(row, scores.everything)]
    ranked = choice.least_lossy(scores, goal, on_all) or choice.least_lossy(scores, goal, overall)
    if not ranked:
        sentence = f"No setting here always gives a valid history within {limit}. Try max_tokens={goal.context_limit}."
        return Recommendation("nothing fits", sentence)
    row = ranked[0]
    loss = _worst_loss(scores, overall[row], ": it") or ", and no loss showed"
    sentence = (
        f"Use {scores.cells[row].label}. The full history overflows {limit}, and of the settings that fit this one "
        f"loses least{loss}. It {saving_in_words(scores, row, goal)}."
    )
    return Recommendation("use", sentence, row=row, tested=tested)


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


def saving_in_words(scores: Scores, row: int, goal: Goal) -> str:
    """As in "saves 18% of the cost"."""
    change, of_tokens = choice.price(scores, row, goal) - 1, goal.measure(scores) == "tokens"
    if change <= 0:
        return f"saves {-change:z.0%} of the {'tokens' if of_tokens else 'cost'}"
    return f"sends {change:.0%} more tokens" if of_tokens else f"costs {change:.0%} more"


def _cannot_tell(
    scores: Scores, goal: Goal, overall: dict[int, Outcome], open_rows: list[int], tested: dict[int, Outcome]
) -> Recommendation:
    """It says what would settle it, and which cell leads."""
    row = _in_the_lead(scores, overall, open_rows)
    outcome = overall[row]
    looks_safe = _looks_safe(outcome)
    if looks_safe:
        saving = saving_in_words(scores, row, goal)
        loss = _worst_loss(scores, outcome, " and") or (" with no loss so far" if outcome.quality else "")
        lead = f"In the lead is {scores.cells[row].label}, which {saving}{loss}."
    else:
        lead = f"So far no setting that saves looks safe. The closest is {_closest(scores, overall)}."
    if outcome.verdict is Verdict.INCONCLUSIVE and outcome.more_conversations is None:
        sentence = f"This data cannot tell: {outcome.deciding.reason}. {lead}"
        return Recommendation("cannot tell", sentence, tested=tested)
    if outcome.verdict is Verdict.PASS and not choice.shows_a_saving(scores, row, goal):
        lead += " It is not shown to save anything."
    more = _more_needed(scores, row, outcome)
    shown = _what_it_can_show([outcome, tested.get(row, outcome)])
    if is_out_of_reach(more, len(scores.conversations)):
        if np.count_nonzero(scores.counts.changed[row]) < MIN_CONVERSATIONS:
            shown = f" A verdict takes at least {MIN_CONVERSATIONS} conversations that it prunes, and often dozens."
        sentence = f"This data cannot tell. {lead}{shown}"
    else:
        sentence = f"This data cannot tell; about {more} more conversations would. {lead}{shown if looks_safe else ''}"
    return Recommendation("cannot tell", sentence, lead=row if looks_safe else None, tested=tested)


def _looks_safe(outcome: Outcome) -> bool:
    return not any(finding.leans_to_fail for finding in outcome.findings)


def _in_the_lead(scores: Scores, overall: dict[int, Outcome], open_rows: list[int]) -> int:
    def promise(row: int) -> tuple[bool, int, float]:
        return _looks_safe(overall[row]), scores.tried_on(row), min(choice.assurance(overall[row], 2), choice.SURE)

    # A search leaves most cells unanswered, and what was never scored cannot lead.
    scored = [row for row in open_rows if all(scores.has(name, row) for name in scores.quality)]
    return max(scored or open_rows, key=promise)


def _closest(scores: Scores, outcomes: dict[int, Outcome]) -> str:
    row = min(outcomes, key=lambda row: _loss_of(outcomes[row]))
    return scores.cells[row].label + _worst_loss(scores, outcomes[row])


def _what_it_can_show(outcomes: list[Outcome]) -> str:
    """A recommendation must pass on all the conversations, and on the confirming ones alone."""
    unsettled = [f for outcome in outcomes for f in outcome.quality if f.verdict is Verdict.INCONCLUSIVE]
    bounds = [finding.showable for finding in unsettled]
    if not bounds or None in bounds:
        return ""
    bound = max(filter(None, bounds))
    return f" This data can show that any loss is under {bound:.0%}; if that will do, give tolerance={bound:g}."


def _more_needed(scores: Scores, row: int, outcome: Outcome) -> int:
    """Only those that it prunes count, and two thirds confirm, so it takes more than would settle the gate."""
    count, pruned = len(scores.conversations), max(1, int(np.count_nonzero(scores.counts.changed[row])))
    needed = max(pruned + (outcome.more_conversations or 0), MIN_CONVERSATIONS) * 3 / 2
    return max(round(needed * scores.tried_on(row) / pruned) - count, count // 2, 1)


def _loss_of(outcome: Outcome) -> float:
    return outcome.worst.loss if outcome.worst and outcome.keeps_guards else np.inf


def _worst_loss(scores: Scores, outcome: Outcome, link: str = ", which") -> str:
    worst = outcome.worst
    if not worst or worst.loss < 0.005:
        return ""
    return f"{link} scores {worst.loss:.0%} worse on {scores.about[worst.metric].label.lower()} where it prunes"


def _do_not_prune(scores: Scores, goal: Goal, lost: dict[int, Outcome]) -> Recommendation:
    saving = "tokens" if goal.measure(scores) == "tokens" else "money"
    if not lost:
        sentence = f"no setting here both saves {saving} and gives every request a valid history within its budget"
        return Recommendation("do not prune", f"Do not prune: {sentence}.")
    sentence = f"Do not prune: every setting here that saves {saving} loses too much."
    if any(outcome.keeps_guards for outcome in lost.values()):
        sentence += f" The closest is {_closest(scores, lost)}."
    return Recommendation("do not prune", sentence)
