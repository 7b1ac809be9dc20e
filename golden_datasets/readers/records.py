"""The records of a file, a folder or a `datasets` set, each with the place it came from."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

from golden_datasets.readers import columns, files, tables
from golden_datasets.readers.files import File
from golden_datasets.readers.json_text import JsonText, TooLarge
from golden_datasets.readers.tables import IsHeader
from prunebench.errors import InputError, PrunebenchError, require
from prunebench.formats import MAX_NESTING

MAX_RECORD_CHARACTERS = 256_000_000
SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".traj")
_TOO_LARGE = f"the record is over the limit of {MAX_RECORD_CHARACTERS:,} characters; split it"
_TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"


class Record(NamedTuple):
    value: Any
    where: str  # the file and the line
    problem: str | None = None  # why it cannot be read
    group: int = 0  # rows of one top-level JSON array share a number
    tabular: bool = False
    half_written: bool = False  # the file ends inside it, as when its writer is still at work


def files_in(folder: Path) -> list[Path]:
    """All that are not hidden."""
    if not folder.is_dir():
        raise InputError(f"{folder} is a pipe or a device, and the data is read more than once; save it to a file")
    found = sorted(path for path in folder.rglob("*") if not is_hidden(path.relative_to(folder)) and path.is_file())
    if not any(may_be_a_log(path) or is_zip(path) for path in found):
        raise InputError(f"{folder} holds no file that ends in {', '.join(SUFFIXES)}, .zip")
    return found


def is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not _is_a_saved_result(path)


def may_be_a_log(path: Path) -> bool:
    return files.unpacked(path).suffix.lower() in SUFFIXES and not _is_a_saved_result(path)


def _is_a_saved_result(path: Path) -> bool:
    """Claude Code saves large tool results beside its transcripts, and those may hold anything."""
    return path.parent.name == "tool-results"


def read_file(source: Path | File, header: Mapping[str, Any] | IsHeader, has_lines: bool = False) -> Iterator[Record]:
    """`header` tells a table's header: the user's own names for a log's columns, or a test."""
    file = files.on_disk(source) if isinstance(source, Path) else source
    match files.unpacked(file.path).suffix.lower():
        case ".csv" | ".tsv":
            is_header = header if callable(header) else partial(columns.is_header, given=header)
            yield from read_table(file, is_header, columns.EXPECTED)
        case ".parquet":
            yield from _parquet(file)
        case ".xlsx" | ".xls" | ".ods":
            raise InputError(f"{file.path} is a workbook; save it as CSV, or give an .xlsx of questions as questions=")
        case ".zip" | ".tar" | ".tgz" | ".7z":
            raise InputError(f"{file.path} is an archive that is not read here; unpack it, and give the folder")
        case suffix:
            yield from _json(file, has_lines or suffix in (".jsonl", ".ndjson"))


def read_table(file: File, is_header: IsHeader, expected: str) -> Iterator[Record]:
    path = file.path
    with files.reading(file), _as_text(file, newline="") as text:
        for line, row, problem in tables.read_csv(_bounded_lines(text, path), path, is_header, expected):
            yield Record(row, f"{path}, line {line}", problem, tabular=True)


@contextmanager
def _as_text(file: File, newline: str | None = None) -> Iterator[IO[str]]:
    with files.opened(file) as stream:
        yield io.TextIOWrapper(stream, encoding="utf-8-sig", newline=newline)


def _bounded_lines(file: IO[str], path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_CHARACTERS), ""), 1):
        if len(line) == MAX_RECORD_CHARACTERS:
            raise InputError(f"{path}, line {number}: {_TOO_LARGE}")
        yield line


def _json(file: File, has_lines: bool) -> Iterator[Record]:
    """An indented file is one document, whatever its name says."""
    with files.reading(file):
        with _as_text(file) as text:
            is_indented = text.readline(32).strip() in ("[", "{")
        with _as_text(file) as text:
            yield from _lines(text, file.path) if has_lines and not is_indented else _document(text, file.path)


def read_hub(name: str) -> Iterator[Record]:
    """`NAME`, `NAME:SPLIT` or `NAME:CONFIG:SPLIT`."""
    repository, *rest = name.split(":")
    library = require("datasets", "bench")
    try:
        loaded = library.load_dataset(repository, *rest[:-1], split=rest[-1] if rest else None, streaming=True)
        if not rest:
            if len(loaded) > 1:
                raise InputError(f"hf:{name} has the splits {', '.join(loaded)}; choose one, as hf:{name}:SPLIT")
            loaded = next(iter(loaded.values()))
        for number, row in enumerate(loaded, 1):
            yield Record(row, f"hf:{name}, row {number}", tabular=True)
    except PrunebenchError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"cannot load hf:{name} ({type(error).__name__}: {cause}); check its name") from None


def _parquet(file: File) -> Iterator[Record]:
    parquet, arrow = require("pyarrow.parquet", "logs"), require("pyarrow", "logs")
    with files.reading(file), _seekable(file) as stream:
        try:
            rows = (row for batch in parquet.ParquetFile(stream).iter_batches(256) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield Record(row, f"{file.path}, row {number}", tabular=True)
        except arrow.ArrowException as error:
            raise InputError(f"{file.path} cannot be read as Parquet: {error}") from None


@contextmanager
def _seekable(file: File) -> Iterator[IO[bytes]]:
    """Parquet is read from its end, so a packed file is unpacked first."""
    with files.opened(file) as stream:
        if isinstance(stream, io.BufferedReader):
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy)
            yield copy


def _lines(file: IO[str], path: Path) -> Iterator[Record]:
    number, name = 0, str(path)
    try:
        for number, line in enumerate(_bounded_lines(file, path), 1):
            if not line.isspace():
                yield _line(line, f"{name}, line {number}")
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            raise
        yield Record(None, f"{path}, line {number + 1}", "the file ends inside a character", half_written=True)


def _line(line: str, where: str) -> Record:
    try:
        return Record(json.loads(line), where)
    except ValueError as error:
        return Record(None, where, _broken(error), half_written=line[0] in "{[" and not line.endswith("\n"))
    except RecursionError:
        return Record(None, where, _TOO_DEEP)


def _broken(error: ValueError) -> str:
    return f"broken JSON ({getattr(error, 'msg', error)}); mend it"


def _document(file: IO[str], path: Path) -> Iterator[Record]:
    """One JSON value or several. The elements of an array at the top are records too."""
    text, values = JsonText(file, MAX_RECORD_CHARACTERS), 0
    try:
        while text.peek():
            values += 1
            if text.take("["):
                yield from _elements(text, path, group=values)
            else:
                where = f"{path}, line {text.line}"
                yield Record(text.value(), where)
    except UnicodeDecodeError:
        raise
    except ValueError as error:
        raise InputError(f"{path}, line {text.line}: {_broken(error)}") from None
    except RecursionError:
        raise InputError(f"{path}, line {text.line}: {_TOO_DEEP}") from None
    except TooLarge:
        raise InputError(f"{path}, line {text.line}: {_TOO_LARGE}") from None


def _elements(text: JsonText, path: Path, group: int) -> Iterator[Record]:
    for number in count(1):
        if text.take("]"):
            return
        if number > 1 and not text.take(","):
            raise ValueError("Expecting ',' or ']'")
        yield Record(text.value(), f"{path}, record {number}", group=group)


def in_memory(data: Any) -> Iterator[Record]:
    """A list of conversations or of messages, a DataFrame or a `datasets.Dataset`."""
    if is_frame := hasattr(data, "to_json") and hasattr(data, "columns"):
        data = json.loads(data.to_json(orient="records", date_format="iso"))
    tabular = is_frame or hasattr(data, "column_names")
    for number, value in enumerate([data] if isinstance(data, dict) else data, 1):
        yield Record(value, f"data, record {number}", group=1, tabular=tabular)
