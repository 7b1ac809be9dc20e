"""Times as logs spell them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from prunebench.errors import InputError

NUMERIC_DATE = re.compile(r"^\s*(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b")
# Hours from UTC.
_AMERICAN = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_PACIFIC = {"AKST": -9, "AKDT": -8, "HST": -10, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_EUROPEAN = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES = _AMERICAN | _PACIFIC | _EUROPEAN


def seconds(value: Any, day_first: bool = False) -> float | None:
    """Seconds since 1970, or None where the value is no time. A time with no zone is taken as UTC."""
    if isinstance(value, str) and value[10:11] == "T" and value[-1] == "Z":  # by far the most common
        with suppress(ValueError):
            return datetime.fromisoformat(value).timestamp()
    if isinstance(value, str):
        value = _parse(value.strip(), day_first)
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    return _from_a_number(value)


def _from_a_number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e20:
        return None
    while value > 1e11:  # milliseconds, microseconds or nanoseconds
        value /= 1000
    return float(value)


def _parse(text: str, day_first: bool) -> datetime | float | None:
    if re.fullmatch(r"\d{9,}(\.\d+)?", text):
        return float(text)
    if re.fullmatch(r"[\d.,]{1,7}(\.\d+)?", text):  # a bare number, which dateutil would take for a day or a year
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    try:
        day_first = day_first and bool(NUMERIC_DATE.match(text))
        return parser.parse(text, dayfirst=day_first, default=datetime(2000, 1, 1), tzinfos=_offset)
    except (ValueError, OverflowError):
        return None


def _offset(zone: str | None, offset: int | None) -> int | None:
    """A zone that is not known, or that names several as IST does, makes the text no time."""
    if offset is None and zone and zone not in _ZONES:
        raise ValueError(zone)
    return offset if offset is not None or not zone else _ZONES[zone] * 3600


def spelled(time: float) -> str:
    moment = datetime.fromtimestamp(time, UTC)
    return f"{moment.day} {moment:%B %Y}"


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def is_day_first(values: Iterable[Any], setting: bool | None) -> bool:
    """How a log writes dates such as 01/02/2026. Its other dates tell, or else the user must."""
    if setting is not None:
        return setting
    dates = filter(None, (NUMERIC_DATE.match(value) for value in values if isinstance(value, str)))
    unclear, month_is_first = [], False
    for date in dates:
        first, second = int(date[1]), int(date[2])
        if first > 12 or "." in date[0]:
            return True
        month_is_first |= second > 12
        if first != second:
            unclear.append(date[0].strip())
    if unclear and not month_is_first:
        raise InputError(f"the date {unclear[0]} can be read two ways; set day_first=true or day_first=false")
    return False
