"""Logs with one message a row, in a table or in JSON Lines. Conversations may interleave, so they are read whole."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from golden_datasets.readers import columns
from golden_datasets.readers.columns import Columns
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.records import Record
from golden_datasets.readers.tables import Row, column_name
from prunebench.errors import InputError
from prunebench.formats import MAX_NESTING, is_message
from prunebench.formats.base import FieldError
from prunebench.history import times

_CLOCK = re.compile(r"\s*\d{1,2}:\d\d(?::[\d.]+)?\s*(?:[ap]\.?m\.?)?\s*", re.I)
DAY = 86_400


class Rows(NamedTuple):
    """The rows of one conversation."""

    id: str | None
    records: list[Record]
    named: list[Row]  # with the columns' names in one spelling
    columns: Columns
    day_first: bool
    order_is_given: bool  # by the user, and so not in doubt


def group(records: Sequence[Record], given: Mapping[str, Any], day_first: bool | None) -> Iterator[Rows]:
    named = [{column_name(k): v for k, v in r.value.items()} if isinstance(r.value, dict) else {} for r in records]
    used = columns.choose(named, given, records[0].where)
    stamps = [_stamp(row, used) for row in named]
    try:
        day_first = times.is_day_first(stamps, day_first)
    except InputError as error:
        where = next(r.where for stamp, r in zip(stamps, records, strict=True) if times.NUMERIC_DATE.match(str(stamp)))
        raise InputError(f"{where}: {error}") from None
    groups: dict[tuple[int, str | None], Rows] = {}
    for record, row, owner in zip(records, named, _owners(records, named, used.get("conversation")), strict=True):
        rows = groups.setdefault((record.group, owner), Rows(owner, [], [], used, day_first, "order" in given))
        rows.records.append(record)
        rows.named.append(row)
    return iter(groups.values())


def _owners(records: Sequence[Record], named: list[Row], column: str | None) -> Iterator[str | None]:
    """A spreadsheet may name a conversation on its first row alone. Any other gap could belong to either side."""
    ids = [_id_in(row, column) for row in named]
    counts = Counter(filter(None, ids))
    fills_down = records[0].tabular and ids[0] and max(counts.values()) == 1
    gaps_are_in_doubt = len(counts) > 1 and not fills_down
    owner = next(iter(counts), None)
    for record, id in zip(records, ids, strict=True):
        if id:
            owner = id
        elif gaps_are_in_doubt and not record.problem:
            raise InputError(
                f"{record.where}: field '{column}' is missing, so its conversation is not known; fill it in"
            )
        yield owner


def _id_in(row: Row, column: str | None) -> str:
    id = row.get(column or "")
    return "" if id is None else str(id).strip()


def entries(rows: Rows, notes: Notes) -> list[tuple[Any, Record]]:
    """Its messages in order, each with the record that it came from."""
    found, seconds = _messages_and_times(rows)
    if all(_CLOCK.fullmatch(str(_stamp(row, rows.columns))) for row in rows.named):
        seconds = _across_midnight(seconds)
    for entry, record, time in zip(found, rows.records, seconds, strict=True):
        if entry is not record.value and time is not None:
            entry["timestamp"] = times.iso(time)
    order = range(len(found)) if _is_a_request(rows) else _order(rows, seconds, notes)
    return [(found[index], rows.records[index]) for index in order]


def _is_a_request(rows: Rows) -> bool:
    """A plain list of messages was sent in the order in which it stands."""
    first = rows.records[0]
    return bool(first.group) and not first.tabular and rows.columns.keys().isdisjoint(("conversation", "order"))


def _messages_and_times(rows: Rows) -> tuple[list[Any], list[float | None]]:
    has_roles = columns.holds_roles(rows.named, rows.columns.get("role", ""))
    found, seconds = [], []
    for record, row in zip(rows.records, rows.named, strict=True):
        try:
            if record.problem:
                raise InputError(record.problem)
            as_written = not record.tabular and (not isinstance(record.value, dict) or is_message(record.value))
            seconds.append(_seconds(row, rows, strict=not as_written))
            found.append(record.value if as_written else _message(row, rows.columns, has_roles))
        except InputError as error:
            raise InputError(f"{record.where}: {error}") from None
    return found, seconds


def _message(row: Row, used: Columns, has_roles: bool) -> Row:
    """Columns that prunebench does not know stay on the message."""
    entry = {key: value for key, value in row.items() if value is not None and value != ""}
    if not {"role", "content"} <= used.keys():
        return {"user": "", "assistant": None, **entry}
    who, text = str(entry.pop(used["role"], "")).strip(), entry.pop(used["content"], "")
    entry.pop("role", None)
    if isinstance(entry.get("tool_calls"), str):
        entry["tool_calls"] = _calls(entry["tool_calls"])
    if "is_protected" in entry or "protected" in entry:
        entry["protected"] = _flag(entry.pop("is_protected", entry.get("protected")))
    if has_roles or used["role"] == "role":
        said = {"role": who.lower(), "content": text}
    else:
        said = {"speaker": who, "message": text}
    return said | entry | said  # the speaker and the text stand first, and no other column replaces them


def _calls(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        raise FieldError("tool_calls", "is not JSON") from None
    except RecursionError:
        raise FieldError("tool_calls", f"is nested deeper than the limit of {MAX_NESTING} levels") from None


def _flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "y", "x", "1", "1.0", "false", "no", "n", "0", "0.0", ""):
        raise FieldError("protected", f"is {value!r}; write true or false")
    return word in ("true", "yes", "y", "x", "1", "1.0")


def _stamp(row: Row, used: Columns) -> Any:
    if used.get("timestamp") == "date" and isinstance(row.get("date"), str) and isinstance(row.get("time"), str):
        return f"{row['date']} {row['time']}".strip()
    return row.get(used.get("timestamp", ""))


def _seconds(row: Row, rows: Rows, strict: bool) -> float | None:
    stamp = _stamp(row, rows.columns)
    seconds = times.seconds(stamp, rows.day_first)
    if seconds is None and strict and stamp is not None and str(stamp).strip():
        advice = "write it as 2026-03-14 09:30, with any zone as +01:00, or format the spreadsheet's column as dates"
        raise FieldError(rows.columns["timestamp"], f"is {stamp!r}, which is no time; {advice}")
    return seconds


def _across_midnight(seconds: list[Any]) -> list[Any]:
    """With no dates, each time is taken on the day that puts it closest to the one before."""
    moved = seconds[:1]
    for time in seconds[1:]:
        moved.append(time + DAY * round((moved[-1] - time) / DAY))
    return moved


def _order(rows: Rows, seconds: list[Any], notes: Notes) -> list[int]:
    """By the order column, else by time, else as the rows stand. Between the first two, the rows cast the vote."""
    as_they_stand = list(range(len(seconds)))
    numbers = _order_numbers(rows)
    if None in seconds:
        return _sorted_by(numbers) if numbers else as_they_stand
    if not numbers:
        return _sorted_by(seconds)
    by_number, by_time = _sorted_by(list(zip(numbers, seconds, strict=True))), _sorted_by(seconds)
    if rows.order_is_given or all(seconds[a] <= seconds[b] for a, b in pairwise(by_number)):
        return by_number
    order, time = rows.columns["order"], rows.columns["timestamp"]
    disagree = f"the columns '{order}' and '{time}' put the messages in different orders"
    if by_time in (as_they_stand, as_they_stand[::-1]):
        notes.add(f"{disagree}; '{time}' was used, and columns.order={order} takes the other", rows.records[0].where)
        return by_time
    notes.add(f"{disagree}; '{order}' was used, and columns.order=null takes the other", rows.records[0].where)
    return by_number


def _order_numbers(rows: Rows) -> list[float]:
    """Empty unless the column counts messages or turns. One named "order" may as well be a shop's."""
    name = rows.columns.get("order", "")
    try:
        numbers = [float(row[name]) for row in rows.named]
    except (KeyError, TypeError, ValueError):
        return []
    are_close, are_distinct = max(numbers) - min(numbers) < len(numbers), len(set(numbers)) == len(numbers)
    if name == "order" and not are_close and not are_distinct:
        return []
    _require_one_conversation(rows, name, numbers)
    return numbers


def _sorted_by(keys: list[Any]) -> list[int]:
    """Ties stay as the rows stand or, in a table with the newest first, the other way round."""
    newest_first = keys[0] > keys[-1] and all(a >= b for a, b in pairwise(keys))
    places = range(len(keys))
    return sorted(reversed(places) if newest_first else places, key=keys.__getitem__)


def _require_one_conversation(rows: Rows, name: str, numbers: list[float]) -> None:
    """A number that comes back after another shows that the count began again."""
    passed: set[float] = set()
    speakers: set[tuple[float, str]] = set()
    for record, row, number, before in zip(rows.records, rows.named, numbers, [None, *numbers], strict=False):
        speaker = number, str(row.get(rows.columns.get("role", "")))
        if number != before and number in passed and speaker in speakers:
            raise InputError(
                f"{record.where}: '{name}' is {number:g} again, so these rows hold several conversations; "
                "name their column with columns.conversation=NAME"
            )
        passed.add(number)
        speakers.add(speaker)
