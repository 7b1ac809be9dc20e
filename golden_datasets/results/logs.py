"""One side of a comparison, from the usage that its logs record."""

import hashlib
import math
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
    tasks: dict[str, str] = {}
    for stretch in source.read(survey):
        tasks.setdefault(stretch.unit, _task_of(stretch))
        if step := next(filter(attrgetter("billed"), stretch.steps), None):
            sums[stretch.unit].update(_sums(stretch, prices, step.position))
            first = _time_and_tokens(step)
            first_request[stretch.unit] = min(first, first_request.get(stretch.unit, first))
    for id, own in sums.items():
        side.totals.append(totals_of(id, own)._replace(first_tokens=first_request[id][1], task=tasks[id]))
    if not any(own["with_usage"] for own in sums.values()):
        raise InputError(
            f"{source.name} records no usage, and compare takes nothing from a model; "
            "give logs that have it, or a table with the columns id and cost"
        )
    side.times = [time for time, _ in first_request.values() if time]
    side.models = set(filter(None, survey.models))
    side.notes = _notes(survey, sum(sums.values(), Counter()))
    return side


def totals_of(id: str, sums: Counter[str]) -> Totals:
    """A request with no usage is taken to cost what the others did, and is never free."""
    cost = sums["cost"] * sums["steps"] / sums["with_usage"] if sums["with_usage"] else math.nan
    return Totals(id, cost, sums["steps"], sums["rereads"], sums["failed_calls"], user_turns=sums["user_turns"])


def _task_of(conversation: Conversation) -> str:
    """Its own id or else its opening request. A name that was made from a file's says nothing of the task."""
    if conversation.is_named:
        return conversation.id
    opening = next((message.text for message in conversation.history.messages if message.role == "user"), "")
    return hashlib.sha256(opening.encode(errors="replace")).hexdigest()


def _time_and_tokens(step: Step) -> tuple[float, float]:
    return step.time or 0, step.usage.prompt if step.usage else 0


def _notes(survey: Survey, total: Counter[str]) -> list[str]:
    notes = survey.notes + [f"skipped {record}" for record in survey.skipped[:3]]
    if unpaid := total["steps"] - total["with_usage"]:
        notes.append(
            f"{unpaid:,} requests record no usage, so each counts as the mean of the others in its conversation"
        )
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
