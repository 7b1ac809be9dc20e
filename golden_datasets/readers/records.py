"""The records of a file, a folder or a `datasets` set, each with the place it came from."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from golden_datasets.readers import columns, tables
from prunebench.errors import InputError, PrunebenchError, require
from prunebench.formats import MAX_NESTING

MAX_FILE_BYTES = 20_000_000_000
MAX_PACKING_RATIO = 2000  # a log with a record a call repeats itself, and may pack to a few hundredths
MAX_RECORD_CHARACTERS = 256_000_000
SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".traj")
PACKINGS = (".zst", ".gz")
STREAMED_BYTES = 30_000_000
_SPACE = re.compile(r"\s*")
_TOO_LARGE = f"the record is over the limit of {MAX_RECORD_CHARACTERS:,} characters; split it"
_TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"
IsHeader = Callable[[Sequence[str]], bool]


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
    visible = (p for p in folder.rglob("*") if not any(part.startswith(".") for part in p.relative_to(folder).parts))
    found = sorted(path for path in visible if path.is_file())
    if not any(map(may_be_a_log, found)):
        raise InputError(f"{folder} holds no file that ends in {', '.join(SUFFIXES)}")
    return found


def unpacked(path: Path) -> Path:
    """Its name without .zst or .gz."""
    return path.with_suffix("") if path.suffix.lower() in PACKINGS else path


def may_be_a_log(path: Path) -> bool:
    """Claude Code saves large tool results beside its transcripts, and those may hold anything."""
    return unpacked(path).suffix.lower() in SUFFIXES and path.parent.name != "tool-results"


def read_file(path: Path, header: Mapping[str, Any] | IsHeader, has_lines: bool = False) -> Iterator[Record]:
    """`header` tells a table's header: the user's own names for a log's columns, or a test."""
    suffix = unpacked(path).suffix.lower()
    if suffix in (".csv", ".tsv"):
        is_header = header if callable(header) else partial(columns.is_header, given=header)
        yield from read_table(path, is_header, columns.EXPECTED)
        return
    with _reading(path):
        yield from _parquet(path) if suffix == ".parquet" else _json(path, has_lines or suffix in (".jsonl", ".ndjson"))


def read_table(path: Path, is_header: IsHeader, expected: str) -> Iterator[Record]:
    with _reading(path), _opened(path, newline="") as file:
        for line, row, problem in tables.read_csv(_bounded_lines(file, path), path, is_header, expected):
            yield Record(row, f"{path}, line {line}", problem, tabular=True)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**9} GB a file; split it into a folder")
    broken_packing = (gzip.BadGzipFile, zlib.error, EOFError, require("zstandard", "logs").ZstdError)
    try:
        if path != unpacked(path):
            _check_unpacked_size(path)
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    except broken_packing as error:
        raise InputError(f"{path} cannot be unpacked ({error}); copy it again, or move it away") from None


def _opener(path: Path) -> Any:
    if path.suffix.lower() not in PACKINGS:
        return open
    return gzip.open if path.suffix.lower() == ".gz" else require("zstandard", "logs").open


def _check_unpacked_size(path: Path) -> None:
    """Unpacking is a hundred times as quick as reading, so a file that is too large is refused before that."""
    most = min(MAX_FILE_BYTES, max(MAX_PACKING_RATIO * path.stat().st_size, MAX_RECORD_CHARACTERS))
    size = 0
    with _opener(path)(path, "rb") as file:
        while block := file.read(1 << 24):
            size += len(block)
            if size > most:
                limits = f"{MAX_FILE_BYTES // 10**9} GB, or {MAX_PACKING_RATIO:,} times its packed size"
                raise InputError(f"{path} unpacks to over the limit of {limits}; check it, or split it into a folder")


def _opened(path: Path, newline: str | None = None) -> IO[str]:
    return _opener(path)(path, "rt", encoding="utf-8-sig", newline=newline)


def _bounded_lines(file: IO[str], path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_RECORD_CHARACTERS), ""), 1):
        if len(line) == MAX_RECORD_CHARACTERS:
            raise InputError(f"{path}, line {number}: {_TOO_LARGE}")
        yield line


def _json(path: Path, has_lines: bool) -> Iterator[Record]:
    """An indented file is one document, whatever its name says."""
    with _opened(path) as file:
        start = file.read(32)
    is_indented = start.partition("\n")[0].strip() in ("[", "{")
    is_a_large_array = path.stat().st_size > STREAMED_BYTES and path == unpacked(path) and start.lstrip()[:1] == "["
    with _opened(path) as file:
        if has_lines and not is_indented:
            yield from _lines(file, path)
        elif is_a_large_array:
            yield from _streamed(path)
        else:
            yield from _document(file, path)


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


def _parquet(path: Path) -> Iterator[Record]:
    parquet, arrow = require("pyarrow.parquet", "logs"), require("pyarrow", "logs")
    try:
        rows = (row for batch in parquet.ParquetFile(path).iter_batches(256) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(row, f"{path}, row {number}", tabular=True)
    except arrow.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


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
    text, decoder, at, line, arrays = file.read(MAX_RECORD_CHARACTERS), json.JSONDecoder(), 0, 1, 0
    if len(text) == MAX_RECORD_CHARACTERS:
        raise InputError(f"{path}, line 1: {_TOO_LARGE}")
    while (start := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except ValueError as error:
            raise InputError(f"{path}, line {getattr(error, 'lineno', line)}: {_broken(error)}") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: {_TOO_DEEP}") from None
        arrays += 1
        if isinstance(value, list):
            yield from (Record(item, f"{path}, record {n}", group=arrays) for n, item in enumerate(value, 1))
        else:
            yield Record(value, f"{path}, line {line}")
        line += text.count("\n", start, at)


def _streamed(path: Path) -> Iterator[Record]:
    """A large array, an element at a time."""
    ijson, number = require("ijson", "logs"), 0
    with path.open("rb") as file:
        file.seek(file.read(64).index(b"["))
        try:
            for number, item in enumerate(ijson.items(file, "item", use_float=True), 1):
                yield Record(item, f"{path}, record {number}", group=1)
        except ijson.JSONError as error:
            raise InputError(
                f"{path}, record {number + 1}: broken JSON ({str(error).splitlines()[0]}); mend it"
            ) from None


def in_memory(data: Any) -> Iterator[Record]:
    """A list of conversations or of messages, a DataFrame or a `datasets.Dataset`."""
    if is_frame := hasattr(data, "to_json") and hasattr(data, "columns"):
        data = json.loads(data.to_json(orient="records", date_format="iso"))
    tabular = is_frame or hasattr(data, "column_names")
    for number, value in enumerate([data] if isinstance(data, dict) else data, 1):
        yield Record(value, f"data, record {number}", group=1, tabular=tabular)
