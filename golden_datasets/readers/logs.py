"""From a file's records to its conversations, told by their structure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from golden_datasets.readers import columns, golden, locomo, longmemeval, rows, sgd, tables
from golden_datasets.readers.agents import AGENTS
from golden_datasets.readers.calls import CALL_LOGS
from golden_datasets.readers.chats import CHATS
from golden_datasets.readers.notes import NO_LOG, Notes
from golden_datasets.readers.records import Record
from golden_datasets.readers.stitching import Stitcher
from prunebench.errors import InputError
from prunebench.formats import FORMATS, EntryError, is_message, read_history
from prunebench.formats.base import TIME_KEYS, as_entry
from prunebench.history import times
from prunebench.history.conversations import Conversation

LOADERS = {"locomo": locomo, "longmemeval": longmemeval, "sgd": sgd, **CHATS}
FORMAT_NAMES = sorted({*FORMATS, *LOADERS, *AGENTS, *CALL_LOGS, "golden"})
ID_KEYS = ("conversation_id", "sample_id", "dialogue_id", "question_id", "session_id", "thread_id", "id", "task_id")
TELLING_RECORDS = 20
NO_EVENT = "lines that are half written or hold no event were skipped"
Reader = Callable[[], Conversation]  # raises InputError for this conversation alone
_MISSHAPEN = (KeyError, TypeError, AttributeError, IndexError)


@dataclass
class Reading:
    """The settings of one pass over the data, and what it carries from file to file."""

    format: str | None = None
    messages_key: str | None = None
    day_first: bool | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    columns_used: dict[str, str] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    replies_seen: dict[str, str] = field(default_factory=dict)
    stitcher: Stitcher | None = None


def readers(
    records: Iterator[Record], name: str, reading: Reading, among_others: Path | None = None
) -> Iterator[Reader]:
    """A file that lies `among_others` in a folder may be an index or metadata, and is then skipped."""
    head = _telling(records)
    records = chain(head, records)
    if not (head and golden.is_header(head[0].value)):
        records = _finished(records, reading)
    if agent := _kind(head, AGENTS, reading):
        yield from _transcripts(agent, records, name, reading)
    elif log := _kind(head, CALL_LOGS, reading):
        yield from _calls(log, records, name, reading)
    elif among_others and not any(_may_be_of_a_log(record, reading) for record in head):
        reading.notes.add(NO_LOG, among_others)
    else:
        yield from _conversations(records, name, reading)


def _telling(records: Iterator[Record]) -> list[Record]:
    """The first records, enough to tell the kind of file. One that holds a whole conversation is enough alone."""
    first = next(records, None)
    if first is None:
        return []
    if isinstance(first.value, dict) and any(map(_holds_messages, first.value.values())):
        return [first]
    return [first, *islice(records, TELLING_RECORDS)]


def _finished(records: Iterator[Record], reading: Reading) -> Iterator[Record]:
    for record in records:
        if record.half_written:
            reading.notes.add(NO_EVENT, record.where)
        else:
            yield record


def _may_be_of_a_log(record: Record, reading: Reading) -> bool:
    if record.half_written:
        return False
    if record.problem or record.tabular or golden.is_header(record.value):
        return True
    return _is_row(record, reading) or bool(_loader(record.value, reading)) or _has_a_message(record.value)


def _has_a_message(node: Any, depth: int = 5) -> bool:
    if is_message(node):
        return True
    children = node.values() if isinstance(node, dict) else node[:3] if isinstance(node, list) else ()
    return depth > 0 and any(_has_a_message(child, depth - 1) for child in children)


def stitched(name: str, reading: Reading) -> Iterator[Reader]:
    """The conversations of all per-call logs, which may run on from one file to the next."""
    return reading.stitcher.conversations(name) if reading.stitcher else iter(())


def _kind(head: Sequence[Record], kinds: dict[str, Any], reading: Reading) -> Any:
    if reading.format:
        return kinds.get(reading.format)
    values = [record.value for record in head if isinstance(record.value, dict)]
    return next((kind for value in values for kind in kinds.values() if kind.matches(value)), None)


def _refuse(problem: str) -> Conversation:
    raise InputError(problem)


def _transcripts(agent: Any, records: Iterator[Record], name: str, reading: Reading) -> Iterator[Reader]:
    where = name

    def events() -> Iterator[Record]:
        """An agent that is killed leaves half a line, and that is no reason to refuse its run."""
        nonlocal where
        for record in records:
            where = record.where
            if isinstance(record.value, dict):
                yield record
            else:
                reading.notes.add(NO_EVENT, where)

    try:
        for transcript in agent.read(events(), name, reading.replies_seen):
            stretches = list(transcript.stretches())
            reading.notes.unknown.update(transcript.unknown)
            if not stretches:
                reading.notes.add("a transcript with no reply of its own was left out")
            yield from (lambda stretch=stretch: stretch for stretch in stretches)
    except _MISSHAPEN as error:
        kind = agent.__name__.rpartition(".")[2]
        raise InputError(f"{where}: is not an event as {kind} writes them ({error!r})") from None


def _calls(log: Any, records: Iterator[Record], name: str, reading: Reading) -> Iterator[Reader]:
    stitcher, found = reading.stitcher or Stitcher(reading.notes), False
    reading.stitcher = stitcher
    for record in records:
        try:
            if record.problem:
                raise InputError(record.problem)
            for call in log.calls(record.value):
                stitcher.add(call)
                found = True
        except InputError as error:
            yield partial(_refuse, f"{record.where}: {error}")
        except _MISSHAPEN as error:
            yield partial(_refuse, f"{record.where}: is not the record of a call ({error!r})")
    if not found:
        reading.notes.add("a log has no model call with its messages; trace those calls, with their content", name)


def _conversations(records: Iterator[Record], name: str, reading: Reading) -> Iterator[Reader]:
    for first in records:
        if first.problem and not first.tabular:
            yield partial(_log, first, name, reading)
        elif golden.is_header(first.value):
            yield from _golden(chain([first], records))
        elif reading.format == "golden" or _is_golden_line(first.value):
            raise InputError(f'{first.where}: a golden set starts with {{"{golden.MARK}": 1, "conversation": ID}}')
        elif _is_row(first, reading) and not reading.messages_key:
            yield from _grouped([first, *records], name, reading)
        else:
            yield from _one_a_record(chain([first], records), name, reading)


def _grouped(records: list[Record], name: str, reading: Reading) -> Iterator[Reader]:
    """From rows, of which each is a message."""
    groups = list(rows.group(records, reading.columns, reading.day_first))
    reading.columns_used |= groups[0].columns
    for number, found in enumerate(groups, 1):
        made_up_id = name if len(groups) == 1 else f"{name}-{number}"
        yield partial(_from_rows, found, found.id or made_up_id, reading)


def _one_a_record(records: Iterable[Record], name: str, reading: Reading) -> Iterator[Reader]:
    logs = (log for record in records for log in _unwrapped(record, reading))
    for number, log in enumerate(logs, 1):
        yield partial(_log, log, f"{name}-{number}", reading)


def _is_golden_line(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("message"), dict) and "id" in value and len(value) <= 3


def _is_row(record: Record, reading: Reading) -> bool:
    value = record.value
    if not isinstance(value, dict) or any(map(_holds_messages, value.values())) or _loader(value, reading):
        return False
    return is_message(value) or columns.is_header([*map(tables.column_name, value)], reading.columns)


def _holds_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value[:3]))


def _unwrapped(record: Record, reading: Reading) -> Iterable[Record]:
    """An export may wrap its conversations, as in `{"data": [{"messages": …}, …]}`."""
    if reading.messages_key or _loader(record.value, reading):
        return [record]
    fields = list(record.value.values()) if isinstance(record.value, dict) else [record.value]
    wrapped = list(filter(_holds_conversations, fields))
    if any(map(_holds_messages, fields)) or len(wrapped) != 1:
        return [record]
    return [record._replace(value=log, where=f"{record.where}, record {n}") for n, log in enumerate(wrapped[0], 1)]


def _holds_conversations(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    if isinstance(value[0], dict):
        return any(map(_holds_messages, value[0].values()))
    return _holds_messages(value[0])


def _loader(value: Any, reading: Reading) -> Any:
    if not isinstance(value, dict):
        return None
    if reading.format:
        return LOADERS.get(reading.format)
    return next((loader for loader in LOADERS.values() if loader.matches(value)), None)


def _log(record: Record, id: str, reading: Reading) -> Conversation:
    value = _without_padding(record.value) if record.tabular else record.value
    own_ids = [str(value[key]) for key in ID_KEYS if isinstance(value, dict) and isinstance(value.get(key), str | int)]
    id = own_ids[0] if own_ids else id
    try:
        if record.problem:
            raise InputError(record.problem)
        if loader := _loader(value, reading):
            try:
                return loader.read(value, id)
            except KeyError as error:
                raise InputError(f"field {error} is missing") from None
            except InputError:
                raise
            except (TypeError, AttributeError, ValueError) as error:
                raise InputError(f"is not a {loader.__name__.rpartition('.')[2]} record: {error}") from None
        return replace(_unlabelled(value, id, reading), is_named=bool(own_ids))
    except InputError as error:
        raise InputError(f"{record.where}: {error}") from None


def _without_padding(row: Any) -> Any:
    """Arrow gives each message every field that any message has, as null."""
    if not isinstance(row, dict):
        return row
    unpadded = dict(row)
    for name, value in row.items():
        if _holds_messages(value) and all(isinstance(entry, dict) for entry in value):
            unpadded[name] = list(map(_without_nulls, value))
    return unpadded


def _without_nulls(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value is not None or key in ("content", "assistant")}


def _unlabelled(log: Any, id: str, reading: Reading, day_first: bool | None = None) -> Conversation:
    history = read_history(log, reading.format if reading.format in FORMATS else None, reading.messages_key)
    stamps = [
        next((as_entry(m.raw)[key] for key in TIME_KEYS if key in as_entry(m.raw)), None) for m in history.messages
    ]
    if times.is_day_first(stamps, reading.day_first if day_first is None else day_first):
        for message, stamp in zip(history.messages, stamps, strict=True):
            message.time = times.seconds(stamp, day_first=True)
    return Conversation(id, history, kind=f"{history.format.name} messages")


def _golden(records: Iterable[Record]) -> Iterator[Reader]:
    lines: list[Record] = []
    for record in records:
        if golden.is_header(record.value) and lines:
            yield partial(golden.read, lines)
            lines = []
        lines.append(record)
    yield partial(golden.read, lines)


def _from_rows(found: rows.Rows, id: str, reading: Reading) -> Conversation:
    entries = rows.entries(found, reading.notes)
    try:
        conversation = _unlabelled([entry for entry, _ in entries], id, reading, found.day_first)
        return replace(conversation, is_named=bool(found.id))
    except EntryError as error:
        raise InputError(f"{entries[error.index][1].where}: {error.problem}") from None
    except InputError as error:
        raise InputError(f"{entries[0][1].where}: {error}") from None
