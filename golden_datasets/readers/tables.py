"""Tables with one message a row, as spreadsheets and databases export them."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from prunebench.errors import InputError
from prunebench.formats import MAX_MESSAGE_CHARACTERS
from prunebench.formats.base import ROLES, FieldError
from prunebench.history import times

Row = dict[str, Any]

# For each field, the column names that mean it, the plainest first.
COLUMNS = {
    "role": ("role", "speaker", "sender", "from", "author"),
    "content": ("content", "message", "text", "utterance", "body", "value"),
    "conversation": (
        *("conversation_id", "conv_id", "thread_id", "chat_id", "dialogue_id", "session_id"),
        *("conversation", "thread", "chat", "dialogue", "session"),
    ),
    "order": ("message_index", "position", "seq", "sequence", "order", "turn_index", "turn"),
    "timestamp": ("timestamp", "created_at", "sent_at", "datetime", "date", "time"),
}
EXPECTED = "role and content (or speaker and message, or user and assistant)"
TITLE_ROWS = 30


def column_name(name: object) -> str:
    """`Conversation ID` and `conversationId` both give `conversation_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_").lower()


def find(row: Row | Sequence[str], field: str) -> str | None:
    return next((name for name in COLUMNS[field] if name in row), None)


def is_message_header(names: Sequence[str]) -> bool:
    return bool(find(names, "role") and find(names, "content")) or {"user", "assistant"} <= set(names)


def read_csv(
    file: IO[str], path: Path, is_header: Callable[[Sequence[str]], bool], expected: str
) -> Iterator[tuple[int, Row, str | None]]:
    """Each row's line, its cells by column, and what is wrong with it. The header shows which separator is used."""
    csv.field_size_limit(MAX_MESSAGE_CHARACTERS)
    for skipped, text in enumerate(islice(file, TITLE_ROWS), 1):  # noqa: B007
        headers = {sep: [column_name(c) for c in next(csv.reader([text], delimiter=sep), [])] for sep in ",;\t|"}
        if separator := next((sep for sep, names in headers.items() if is_header(names)), None):
            break
    else:
        raise InputError(f"{path}: no header in the first {TITLE_ROWS} lines has the columns {expected}")
    names = headers[separator]
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise InputError(f"{path}, line {skipped}: two columns are called {min(repeated)}; rename one")
    reader = csv.reader(file, delimiter=separator, strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and [column_name(cell[:40]) for cell in cells] != names:
                problem = None
                if any(cell.strip() for cell in cells[len(names) :]):
                    problem = f"has {len(cells)} cells for {len(names)} columns; quote text that holds {separator!r}"
                cells += [""] * (len(names) - len(cells))
                yield line, {name: cell for name, cell in zip(names, cells, strict=False) if name}, problem
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: broken CSV ({error}); check the quotes in this row") from None


def conversation_of(row: Row) -> str | None:
    named = {column_name(key): value for key, value in row.items()}
    key = find(named, "conversation")
    return None if key is None else "" if named[key] is None else str(named[key]).strip()


def has_roles(rows: Sequence[Row]) -> bool:
    """False where the speakers are people with names."""
    return any("role" in row or str(row.get(find(row, "role") or "")).strip().lower() in ROLES for row in rows)


def as_message(row: Row, roles: bool) -> Row:
    """Columns that prunebench does not know stay on the message."""
    entry = {key: value for key, value in row.items() if value is not None and value != ""}
    speaker, content = find(row, "role"), find(row, "content")
    if not speaker or not content:
        return {"user": "", "assistant": None, **entry}
    who, text = str(entry.pop(speaker, "")).strip(), entry.pop(content, "")
    if isinstance(calls := entry.get("tool_calls"), str):
        try:
            entry["tool_calls"] = json.loads(calls)
        except ValueError:
            raise FieldError("tool_calls", "is not JSON") from None
    if "is_protected" in entry or "protected" in entry:
        entry["protected"] = _flag(entry.pop("is_protected", entry.get("protected")))
    return {"role": who.lower(), "content": text, **entry} if roles else {"speaker": who, "message": text, **entry}


def _flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "y", "x", "1", "1.0", "false", "no", "n", "0", "0.0", ""):
        raise FieldError("protected", f"is {value!r}; write true or false")
    return word in ("true", "yes", "y", "x", "1", "1.0")


def time_of(row: Row) -> Any:
    if isinstance(row.get("date"), str) and isinstance(row.get("time"), str):
        return f"{row['date']} {row['time']}".strip()
    return row.get(find(row, "timestamp") or "")


def set_time(row: Row, day_first: bool) -> None:
    if (value := time_of(row)) is not None and str(value).strip():
        if (seconds := times.seconds(value, day_first)) is None:
            advice = "write it as 2026-03-14 09:30, or format the spreadsheet's column as dates"
            raise FieldError(find(row, "timestamp") or "", f"is {value!r}, which is no time; {advice}")
        row["timestamp"] = times.iso(seconds)


def order_of(rows: Sequence[Row]) -> list[int]:
    """By the order column, else by time, else as the rows stand."""
    try:
        keys = [float(row[find(row, "order") or ""]) for row in rows]
    except (KeyError, TypeError, ValueError):
        keys = [times.seconds(row.get("timestamp")) or 0.0 for row in rows]
        if not all(keys):
            return list(range(len(rows)))
    newest_first = keys[0] > keys[-1] and keys == sorted(keys, reverse=True)
    return sorted(range(len(rows))[:: -1 if newest_first else 1], key=keys.__getitem__)
