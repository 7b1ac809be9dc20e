"""A time such as "last week", as a date. A capable model works this out from the date of the message."""

import re
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from prunebench.history import times

_ASKS_WHEN = re.compile(r"^(?:\(.*?\) )?when\b|\b(?:what|which) (?:year|month|date|day|week)\b", re.I)
_DAYS_AWAY = {"yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "this morning": 0, "tomorrow": 1}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
_NAMED_DAY = re.compile(rf"\b(?:{'|'.join(_DAYS_AWAY)})\b")
_LAST_OR_NEXT = re.compile(r"\b(last|this past|next|this) (week|weekend|month|year|\w+day|mon|tues|wed|thurs|fri)\b")
_AGO = re.compile(rf"\b(\d{{1,3}}|{'|'.join(_COUNTS)}) (day|week|month|year)s? ago\b")
_VAGUE = re.compile(r"\b(?:recently|lately|just|now|the other day|a few days ago)\b")


def dated(answer: str, question: str, said_on: str | None) -> str:
    """The answer as it stands, unless the question asks when and the answer counts from the day it was said."""
    seconds = times.seconds(re.sub(r"\(\w+\)", "", said_on or ""))
    if seconds is None or not _ASKS_WHEN.search(question):
        return answer
    day, text = datetime.fromtimestamp(seconds, UTC), answer.lower()
    if found := _NAMED_DAY.search(text):
        return _spelled(day + timedelta(days=_DAYS_AWAY[found[0]]), "day")
    if found := _AGO.search(text):
        return _moved(day, -(_COUNTS.get(found[1]) or int(found[1])), found[2])
    if found := _LAST_OR_NEXT.search(text):
        steps = {"next": 1, "this": 0}.get(found[1], -1)
        if found[2] in ("month", "year"):
            return _moved(day, steps, found[2])
        relation = {-1: "before", 0: "of", 1: "after"}[steps]
        return f"the {found[2]} {relation} {_spelled(day, 'day')}"
    return f"shortly before {_spelled(day, 'day')}" if _VAGUE.search(text) else answer


def _moved(day: datetime, count: int, unit: str) -> str:
    if unit == "week":
        return f"{-count} weeks before {_spelled(day, 'day')}"
    step = {"day": relativedelta(days=1), "month": relativedelta(months=1), "year": relativedelta(years=1)}[unit]
    return _spelled(day + step * count, unit)


def _spelled(day: datetime, unit: str) -> str:
    return {"day": times.spelled(day.timestamp()), "month": f"{day:%B %Y}", "year": f"{day:%Y}"}[unit]
