"""Which column of a table means what. A name makes the guess, and the column's values check it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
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
EXPECTED = "role and content (or speaker and message, or user and assistant); name others as columns.content=NAME"
Columns = dict[str, str]


def is_header(names: Sequence[str], given: Mapping[str, Any]) -> bool:
    def has(field: str) -> bool:
        return any(name in names for name in ([column_name(given[field])] if given.get(field) else NAMES[field]))

    return (
        (has("role") and has("content")) or {"user", "assistant"} <= set(names) or {"request", "response"} <= set(names)
    )


def choose(rows: Sequence[Row], given: Mapping[str, Any], where: str) -> Columns:
    """`given` is the user's `columns=`, in which null says that the table has no such column."""
    names = dict.fromkeys(name for row in rows for name in row)
    found: dict[str, Any] = {}
    for field in given.keys() - NAMES.keys():
        raise unknown("field of columns", field, NAMES)
    for field, usual in NAMES.items():
        candidates = [name for name in usual if name in names]
        if field in given:
            candidates = [column_name(given[field])] if given[field] else []
            if candidates and candidates[0] not in names:
                raise InputError(f"{where}: columns.{field}={given[field]} is none of the columns {', '.join(names)}")
        elif field == "content":
            candidates.sort(key=lambda name: all(_is_number(row.get(name)) for row in rows if row.get(name)))
        elif field == "role":
            candidates.sort(key=lambda name: not any(str(row.get(name)).strip().lower() in ROLES for row in rows))
        elif field == "conversation" and not candidates:
            candidates = _grouping(rows, list(names), found.get("role"), where)
        found |= {field: candidates[0]} if candidates else {}
    return found


def _is_number(value: Any) -> bool:
    return str(value).strip().replace(".", "", 1).isdecimal()


def _grouping(rows: Sequence[Row], names: list[str], role: str | None, where: str) -> list[str]:
    """An id column of another name, if it parts the rows into exchanges between two sides."""
    partings: dict[tuple[int, ...], str] = {}
    for name in (name for name in names if name.endswith(("_id", "_uuid", "ticket", "case")) and "call" not in name):
        sides = defaultdict(set)
        for number, row in enumerate(rows):
            sides[str(row.get(name) or "")].add(str(row.get(role)) if role else number)
        if len(sides) > 1 and "" not in sides and 2 * sum(len(found) > 1 for found in sides.values()) > len(sides):
            place = {value: number for number, value in enumerate(sides)}
            partings.setdefault(tuple(place[str(row[name])] for row in rows), name)
    if len(partings) > 1:
        raise InputError(
            f"{where}: the columns {' and '.join(partings.values())} could each be the conversation; "
            "choose with columns.conversation=NAME"
        )
    return list(partings.values())
