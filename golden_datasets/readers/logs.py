"""From a file's records to its conversations, told by their structure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from golden_datasets.readers import golden, locomo, longmemeval, sgd, tables
from golden_datasets.readers.records import Record
from golden_datasets.readers.steps import recorded_steps
from prunebench.errors import InputError
from prunebench.formats import FORMATS, EntryError, is_message, read_history
from prunebench.formats.base import TIME_KEYS
from prunebench.history import times
from prunebench.history.conversations import Conversation

LOADERS = {"locomo": locomo, "longmemeval": longmemeval, "sgd": sgd}
FORMAT_NAMES = sorted({*FORMATS, *LOADERS, "golden"})
ID_KEYS = ("conversation_id", "sample_id", "dialogue_id", "question_id", "session_id", "thread_id", "id", "task_id")
Reader = Callable[[], Conversation]  # raises InputError for this conversation alone


class Reading(NamedTuple):
    format: str | None = None
    messages_key: str | None = None
    day_first: bool | None = None


def readers(records: Iterator[Record], name: str, reading: Reading) -> Iterator[Reader]:
    for first in records:
        if first.problem and not first.tabular:
            yield partial(_log, first, name, reading)
        elif golden.is_header(first.value):
            yield from _golden(chain([first], records))
        elif reading.format == "golden" or (
            isinstance(first.value, dict)
            and isinstance(first.value.get("message"), dict)
            and "id" in first.value
            and len(first.value) <= 3
        ):
            raise InputError(f'{first.where}: a golden set starts with {{"{golden.MARK}": 1, "conversation": ID}}')
        elif _is_row(first) and not reading.messages_key:
            yield from _rows([first, *records], name, reading)
        else:
            logs = (log for record in chain([first], records) for log in _unwrapped(record, reading))
            yield from (partial(_log, log, f"{name}-{number}", reading) for number, log in enumerate(logs, 1))


def _is_row(record: Record) -> bool:
    value = record.value
    if not isinstance(value, dict) or any(map(_holds_messages, value.values())):
        return False
    return is_message(value) or (record.tabular and tables.is_message_header([*map(tables.column_name, value)]))


def _holds_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value[:3]))


def _unwrapped(record: Record, reading: Reading) -> Iterable[Record]:
    """An export may wrap its conversations, as in `{"data": [{"messages": …}, …]}`."""
    value = record.value
    if reading.messages_key or _loader(value, reading):
        return [record]
    lists = [v for v in (value.values() if isinstance(value, dict) else [value]) if isinstance(v, list) and v]
    if any(map(_holds_messages, lists)):
        return [record]
    wrapped = [v for v in lists if any(map(_holds_messages, v[0].values() if isinstance(v[0], dict) else v[:1]))]
    if len(wrapped) != 1:
        return [record]
    return [replace(record, value=log, where=f"{record.where}, record {n}") for n, log in enumerate(wrapped[0], 1)]


def _loader(value: Any, reading: Reading) -> Any:
    if not isinstance(value, dict):
        return None
    if reading.format:
        return LOADERS.get(reading.format)
    return next((loader for loader in LOADERS.values() if loader.matches(value)), None)


def _log(record: Record, id: str, reading: Reading) -> Conversation:
    value = _without_padding(record.value) if record.tabular else record.value
    if isinstance(value, dict):
        id = next((str(value[key]) for key in ID_KEYS if isinstance(value.get(key), str | int)), id)
    try:
        if record.problem:
            raise InputError(record.problem)
        if loader := _loader(value, reading):
            try:
                return loader.read(value, id)
            except KeyError as error:
                raise InputError(f"field {error} is missing") from None
            except (TypeError, AttributeError, ValueError) as error:
                raise InputError(f"is not a {loader.__name__.rpartition('.')[2]} record: {error}") from None
        return _unlabelled(value, id, reading)
    except InputError as error:
        raise InputError(f"{record.where}: {error}") from None


def _without_padding(row: Any) -> Any:
    """Arrow gives each message every field that any message has, as null."""
    if not isinstance(row, dict):
        return row
    return {
        name: [{k: v for k, v in entry.items() if v is not None or k in ("content", "assistant")} for entry in value]
        if _holds_messages(value) and all(isinstance(entry, dict) for entry in value)
        else value
        for name, value in row.items()
    }


def _unlabelled(log: Any, id: str, reading: Reading) -> Conversation:
    history = read_history(log, reading.format if reading.format in FORMATS else None, reading.messages_key)
    stamps = [next((m.raw[key] for key in TIME_KEYS if key in m.raw), None) for m in history.messages]
    if times.is_day_first(stamps, reading.day_first):
        for message, stamp in zip(history.messages, stamps, strict=True):
            message.time = times.seconds(stamp, day_first=True)
    return Conversation(id, history, recorded_steps(history))


def _golden(records: Iterable[Record]) -> Iterator[Reader]:
    lines: list[Record] = []
    for record in records:
        if golden.is_header(record.value) and lines:
            yield partial(golden.read, lines)
            lines = []
        lines.append(record)
    yield partial(golden.read, lines)


def _rows(records: Sequence[Record], name: str, reading: Reading) -> Iterator[Reader]:
    """One message a record. Conversations may interleave, so these files are read whole."""
    groups: dict[tuple[int, str | None], list[Record]] = {}
    # In a JSON list, an id on only some messages is a field like any other.
    owners = [tables.conversation_of(r.value) if isinstance(r.value, dict) else "" for r in records]
    by_owner = records[0].tabular or None not in owners
    owner = None
    for record, named in zip(records, owners, strict=True):
        owner = named or owner if by_owner else None  # a spreadsheet may name a conversation on its first row alone
        if record.tabular:
            record = replace(record, value={tables.column_name(key): cell for key, cell in record.value.items()})
        groups.setdefault((record.group, owner), []).append(record)
    if records[0].tabular:
        stamps = [(tables.time_of(row.value), row) for rows in groups.values() for row in rows]
        try:
            reading = reading._replace(day_first=times.is_day_first((s for s, _ in stamps), reading.day_first))
        except InputError as error:
            where = next(row.where for stamp, row in stamps if times.NUMERIC_DATE.match(str(stamp)))
            raise InputError(f"{where}: {error}") from None
    for number, ((_, id), rows) in enumerate(groups.items(), 1):
        yield partial(_from_rows, rows, id or (name if len(groups) == 1 else f"{name}-{number}"), reading)


def _from_rows(rows: list[Record], id: str, reading: Reading) -> Conversation:
    entries, tabular = [], rows[0].tabular
    roles = tabular and tables.has_roles([row.value for row in rows])
    for row in rows:
        try:
            if row.problem:
                raise InputError(row.problem)
            if tabular:
                tables.set_time(row.value, bool(reading.day_first))
            entries.append(tables.as_message(row.value, roles) if tabular else row.value)
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
    order = tables.order_of(entries) if tabular else list(range(len(rows)))
    try:
        return _unlabelled([entries[index] for index in order], id, reading)
    except EntryError as error:
        raise InputError(f"{rows[order[error.index]].where}: {error.problem}") from None
    except InputError as error:
        raise InputError(f"{rows[0].where}: {error}") from None
