"""Which column of a table means what. A name makes the guess, and the column's values check it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from golden_datasets.readers.tables import Row, column_name
from prunebench.errors import InputError, unknown
from prunebench.formats.base import ROLES

# For each field, the column names that mean it, the plainest first.
NAMES = {
    "role": ("role", "speaker", "sender", "from", "author"),
    "content": ("content", "message", "text", "utterance", "body", "value"),
    "conversation": (
        *("conversation_id", "conv_id", "thread_id", "chat_id", "dialogue_id", "session_id"),
        *("conversation", "thread", "chat", "dialogue", "session", "ticket_id", "case_id"),
    ),
    "order": ("message_index", "position", "seq", "sequence", "order", "turn_index", "turn"),
    "timestamp": ("timestamp", "created_at", "sent_at", "datetime", "date", "time"),
}
# Those of a table with a row for each exchange or call, and of DeepEval's and Ragas's sets.
_OTHER_HEADERS = (("user", "assistant"), ("request", "response"), ("scenario", "turns"), ("user_input",))
EXPECTED = "role and content (or speaker and message, or user and assistant); name others as columns.content=NAME"
Columns = dict[str, str]


def is_header(names: Sequence[str], given: Mapping[str, Any]) -> bool:
    def has(field: str) -> bool:
        return any(name in names for name in ([column_name(given[field])] if given.get(field) else NAMES[field]))

    return (has("role") and has("content")) or any(set(group) <= set(names) for group in _OTHER_HEADERS)


def choose(rows: Sequence[Row], given: Mapping[str, Any], where: str) -> Columns:
    """`given` is the user's `columns=`, in which null says that the table has no such column."""
    if strangers := given.keys() - NAMES.keys():
        raise unknown("field of columns", min(strangers), NAMES)
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    found: Columns = {}
    for field in NAMES:
        if field in given:
            candidates = _named(field, given[field], names, where)
        else:
            candidates = _guessed(field, rows, names)
            if field == "conversation" and not candidates:
                candidates = _grouping(rows, names, found.get("role"), where)
        if candidates:
            found[field] = candidates[0]
    return found


def _named(field: str, name: str | None, names: list[str], where: str) -> list[str]:
    if not name:
        return []
    if column_name(name) not in names:
        raise InputError(f"{where}: columns.{field}={name} is none of the columns {', '.join(names)}")
    return [column_name(name)]


def _guessed(field: str, rows: Sequence[Row], names: list[str]) -> list[str]:
    """The likeliest first."""
    candidates = [name for name in NAMES[field] if name in names]
    if field == "content":
        candidates.sort(key=lambda name: _holds_only_numbers(rows, name))
    elif field == "role":
        candidates.sort(key=lambda name: not holds_roles(rows, name))
    return candidates


def holds_roles(rows: Sequence[Row], name: str) -> bool:
    """Such as "user", where another column has people's names."""
    return any(str(row.get(name)).strip().lower() in ROLES for row in rows)


def _holds_only_numbers(rows: Sequence[Row], name: str) -> bool:
    return all(_is_number(row[name]) for row in rows if row.get(name))


def _is_number(value: Any) -> bool:
    return str(value).strip().replace(".", "", 1).isdecimal()


def _grouping(rows: Sequence[Row], names: list[str], role: str | None, where: str) -> list[str]:
    """An id column of another name, if it parts the rows into exchanges between two sides."""
    partings: dict[tuple[int, ...], str] = {}
    for name in names:
        looks_like_an_id = name.endswith(("_id", "_uuid", "ticket", "case")) and "call" not in name
        if looks_like_an_id and (parting := _parting(rows, name, role)):
            partings.setdefault(parting, name)
    if len(partings) > 1:
        raise InputError(
            f"{where}: the columns {' and '.join(partings.values())} could each be the conversation; "
            "choose with columns.conversation=NAME"
        )
    return list(partings.values())


def _parting(rows: Sequence[Row], name: str, role: str | None) -> tuple[int, ...]:
    """For each row, the number of its group. Empty unless every row has one, and most groups have two sides."""
    sides = defaultdict(set)
    for number, row in enumerate(rows):
        sides[str(row.get(name) or "")].add(str(row.get(role)) if role else number)
    exchanges = sum(len(found) > 1 for found in sides.values())
    if len(sides) < 2 or "" in sides or exchanges <= len(sides) / 2:
        return ()
    place = {value: number for number, value in enumerate(sides)}
    return tuple(place[str(row[name])] for row in rows)
