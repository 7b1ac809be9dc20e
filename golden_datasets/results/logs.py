"""One side of a comparison, from the usage that its logs record."""

from collections import Counter, defaultdict
from operator import attrgetter

from golden_datasets.source import Source
from golden_datasets.survey import Survey
from prunebench.billing.price_list import PriceList
from prunebench.billing.recorded import RecordedBill
from prunebench.deciding.sides import Side, Totals
from prunebench.errors import InputError
from prunebench.history.activity import activity
from prunebench.history.conversations import Conversation, Step


def read_side(source: Source, prices: PriceList) -> Side:
    side, survey = Side(source.name, []), Survey()
    sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
    first_request: dict[str, tuple[float, float]] = {}  # its time and its tokens
    for stretch in source.read(survey):
        if step := next(filter(attrgetter("billed"), stretch.steps), None):
            sums[stretch.unit].update(_sums(stretch, prices, step.position))
            first = _time_and_tokens(step)
            first_request[stretch.unit] = min(first, first_request.get(stretch.unit, first))
    for id, own in sums.items():
        if own["with_usage"]:
            figures = {name: own[name] for name in ("cost", "steps", "rereads", "failed_calls", "user_turns")}
            side.totals.append(Totals(id, first_tokens=first_request[id][1], **figures))
    if not side.totals:
        raise InputError(
            f"{source.name} records no usage, and compare takes nothing from a model; "
            "give logs that have it, or a table with the columns id and cost"
        )
    side.times = [time for time, _ in first_request.values() if time]
    side.models = set(filter(None, survey.models))
    side.notes = _notes(survey, sum(sums.values(), Counter()))
    return side


def _time_and_tokens(step: Step) -> tuple[float, float]:
    return step.time or 0, step.usage.prompt if step.usage else 0


def _notes(survey: Survey, total: Counter[str]) -> list[str]:
    notes = survey.notes + [f"skipped {record}" for record in survey.skipped[:3]]
    if unpaid := total["steps"] - total["with_usage"]:
        notes.append(f"{unpaid:,} requests record no usage, so their cost is left out")
    return notes


def _sums(stretch: Conversation, prices: PriceList, first_reply: int) -> dict[str, float]:
    """What comes before its first reply was counted with the stretch that it branched from, but for the request."""
    paid, history = RecordedBill(stretch.steps, prices).paid, stretch.history
    return {
        "cost": paid.dollars,
        "with_usage": paid.requests,
        "steps": sum(step.billed for step in stretch.steps),
        "user_turns": int(history.has("asks")[max(0, first_reply - 1) :].sum()),
        **activity(history, first_reply)._asdict(),
    }
