"""What a team should do, from the records of a run's settings."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from prunebench.deciding import comparison, guards
from prunebench.deciding.goal import Goal
from prunebench.deciding.rule import ERROR_RATE, Finding, Verdict, deciding, more_conversations, shows_a_gain
from prunebench.deciding.scores import FULL, Scores
from prunebench.deciding.standings import SAVES_BELOW, Record, Standing, by_loss, by_price, records_of
from prunebench.deciding.statistics import Estimate

CLEARLY_CHEAPER = 0.85


class Action(Enum):
    USE = auto()  # with today's setting given, that is to switch
    KEEP = auto()
    DO_NOT_PRUNE = auto()
    WAIT = auto()  # for more data
    ASK_A_MODEL = auto()
    TRY_OTHERS = auto()  # no setting here could be used, and sending everything is no answer
    FINISH = auto()


@dataclass(frozen=True)
class Advice:
    records: list[Record]
    today: Record | None
    action: Action = Action.FINISH
    subject: Record | None = None  # the setting to use, or else the one that came closest
    is_better: bool = False  # than today's setting
    obstacle: Finding | None = None  # the score on which the subject loses too much against today's

    @property
    def chosen(self) -> Record | None:
        return self.subject if self.action is Action.USE else None

    @property
    def reference(self) -> Record:
        """What savings and cases are set against."""
        return self.today or self.records[FULL]

    @property
    def alternative(self) -> Record | None:
        """Of the settings that are clearly cheaper than the subject, the one that loses least."""
        price = self.subject.price_ratio * CLEARLY_CHEAPER if self.subject else 0
        cheaper = [each for each in _candidates(self.records) if each.price_ratio < price and each is not self.today]
        return next(iter(by_loss(cheaper)), None)

    @property
    def ranked(self) -> list[Record]:
        """All settings, by standing and then by loss, with the controls last."""
        place = {record.row: number for number, record in enumerate(by_loss(self.records))}

        def rank(record: Record) -> tuple[bool, int, int]:
            return record.cell.control, list(Standing).index(record.standing), place.get(record.row, 0)

        return sorted(self.records, key=rank)

    def best_of(self, rows: list[int]) -> Record | None:
        """The value to use on one axis: the chosen one, or else the cheapest that is safe or looks it."""
        if self.chosen and self.chosen.row in rows:
            return self.chosen
        own = _candidates([self.records[row] for row in rows])
        return next(iter(by_price(own, Standing.SAFE) + by_price(own, Standing.LOOKS_SAFE)), None)

    def closest_of(self, rows: list[int]) -> Record | None:
        """Where no value can be used: the one that loses least, and a usable one if there is any."""
        ranked = by_loss([self.records[row] for row in rows])
        return min(ranked, key=lambda record: record.standing is Standing.UNUSABLE, default=None)


def advise(scores: Scores, goal: Goal) -> Advice:
    records = records_of(scores, goal)
    today = next((record for record in records if record.cell.label == scores.manifest.current), None)
    advice = Advice(records, today)
    if not scores.manifest.finished:
        return advice
    if today and today.standing is Standing.NEEDS_A_MODEL:
        return replace(advice, action=Action.ASK_A_MODEL, subject=today)
    pruners = [record for record in records if not record.cell.control]
    if pruners and all(scores.counts.errors[record.row].any() for record in pruners):
        return replace(advice, action=Action.TRY_OTHERS)
    choice = _choice(records)
    if today and choice:
        return _against_today(advice, choice, scores, goal)
    if choice and choice.row != FULL:
        return replace(advice, action=Action.USE, subject=choice)
    return _without_a_pruner(advice, fits=bool(choice))


def _candidates(records: list[Record]) -> list[Record]:
    """All of them ran on the same conversations."""
    return [record for record in records if record.is_candidate and not record.is_screened]


def _choice(records: list[Record]) -> Record | None:
    """The cheapest safe setting that fits. If none is safe, it is the one that loses least."""
    safe = by_price(_candidates(records), Standing.SAFE)
    if records[FULL].standing is Standing.SAFE:
        return next((record for record in safe if _is_shown_to_fall(record.price)), records[FULL])
    return next(iter(safe or by_loss(_candidates(records))), None)


def _is_shown_to_fall(price: Estimate) -> bool:
    return price.interval[1] < 0 and 1 + price.mean < SAVES_BELOW


def _without_a_pruner(advice: Advice, fits: bool) -> Advice:
    candidates = _candidates(advice.records)
    if hopeful := by_price(candidates, Standing.SAFE, Standing.LOOKS_SAFE):
        return replace(advice, action=Action.WAIT, subject=hopeful[0])
    if unread := by_price(candidates, Standing.NEEDS_A_MODEL):
        return replace(advice, action=Action.ASK_A_MODEL, subject=unread[0])
    closest = advice.closest_of([each.row for each in candidates]) or _most_telling(advice)
    return replace(advice, action=Action.DO_NOT_PRUNE if fits else Action.TRY_OTHERS, subject=closest)


def _most_telling(advice: Advice) -> Record | None:
    """Where nothing saves: the harmless setting that sends least, since it shows what the prompt cache costs."""
    pruners = [each for each in advice.records if each.worst and not each.cell.control and not each.is_screened]
    if harmless := by_price(pruners, Standing.SAFE, Standing.LOOKS_SAFE):
        return min(harmless, key=lambda record: record.tokens_ratio)
    return advice.closest_of([each.row for each in pruners])


def _against_today(advice: Advice, choice: Record, scores: Scores, goal: Goal) -> Advice:
    """A switch must be shown to be better, or to be no worse and cheaper."""
    today = advice.reference
    if choice is today:
        rivals = [each.row for each in _candidates(advice.records) if each is not today]
        return replace(advice, action=Action.KEEP, subject=advice.closest_of(rivals))
    # One that was picked for its scores, and not by its own test, must allow for all that it was picked from.
    picked_from = 1 if choice.standing is Standing.SAFE else len(_candidates(advice.records))
    findings = comparison.quality(scores, choice.row, today.row, goal, error_rate=ERROR_RATE / picked_from)
    obstacle = next((finding for finding in findings if finding.is_beyond_the_tolerance), None)
    loses = obstacle is not None
    is_better = not loses and any(map(shows_a_gain, findings))
    if (
        is_better
        or _must_go(today, scores, goal, loses)
        or _is_as_good_and_cheaper(choice, today, findings, scores, goal)
    ):
        action = Action.DO_NOT_PRUNE if choice.row == FULL else Action.USE
        return replace(advice, action=action, subject=choice, is_better=is_better)
    return replace(advice, action=Action.KEEP, subject=choice, obstacle=obstacle)


def _must_go(today: Record, scores: Scores, goal: Goal, choice_loses: bool) -> bool:
    """One that fails on some requests goes in any case. One that drops what must stay goes for any that is no worse."""
    if any(guards.faults(scores, today.row, goal)):
        return True
    return today.standing is Standing.UNUSABLE and not choice_loses


def _is_as_good_and_cheaper(choice: Record, today: Record, findings: list[Finding], scores: Scores, goal: Goal) -> bool:
    is_as_good = choice.row == FULL or deciding(findings).verdict is Verdict.PASS
    return is_as_good and _is_shown_to_fall(comparison.drift(scores, goal.measure(scores), choice.row, today.row))


def more_needed(scores: Scores, record: Record) -> int | None:
    """Conversations like the run's, of which it prunes only some."""
    more = more_conversations(record.findings)
    return more and round(more * len(scores.conversations) / max(1, scores.pruned_conversations(record.row)))
