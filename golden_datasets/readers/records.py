"""The records of a file, a folder or a `datasets` set, each with the place it came from."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from golden_datasets.readers import tables
from prunebench.errors import InputError, PrunebenchError, require
from prunebench.formats import MAX_NESTING

MAX_FILE_BYTES = 20_000_000_000
MAX_RECORD_CHARACTERS = 256_000_000
SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")
_SPACE = re.compile(r"\s*")
_TOO_LARGE = f"the record is over the limit of {MAX_RECORD_CHARACTERS:,} characters; split it"
_TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"


@dataclass(frozen=True)
class Record:
    value: Any
    where: str  # the file and the line
    problem: str | None = None  # why it cannot be read
    group: int = 0  # rows of one top-level JSON array share a number
    tabular: bool = False


def files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} is a pipe or a device, and the data is read more than once; save it to a file")
    visible = (p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts))
    found = sorted(p for p in visible if p.is_file() and p.suffix.lower() in SUFFIXES)
    if not found:
        raise InputError(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")
    return found


def read_file(path: Path) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**9} GB a file; split it into a folder")
    if suffix == ".parquet":
        yield from _parquet(path)
        return
    try:
        with path.open(encoding="utf-8-sig", newline="" if suffix in (".csv", ".tsv") else None) as file:
            if suffix in (".csv", ".tsv"):
                for line, row, problem in tables.read_csv(file, path, tables.is_message_header, tables.EXPECTED):
                    yield Record(row, f"{path}, line {line}", problem, tabular=True)
            elif suffix in (".jsonl", ".ndjson") and not _is_indented(file):
                yield from _lines(file, path)
            else:
                yield from _Document(file, path).records()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None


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
    parquet, arrow = require("pyarrow.parquet", "bench"), require("pyarrow", "bench")
    try:
        rows = (row for batch in parquet.ParquetFile(path).iter_batches(256) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(row, f"{path}, row {number}", tabular=True)
    except arrow.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def _is_indented(file: IO[str]) -> bool:
    """Such a file is one document, whatever its name says."""
    first = file.readline(8)
    file.seek(0)
    return first.strip() in ("[", "{")


def _lines(file: IO[str], path: Path) -> Iterator[Record]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_CHARACTERS), ""), 1):
        where = f"{path}, line {number}"
        if len(line) == MAX_RECORD_CHARACTERS:
            raise InputError(f"{where}: {_TOO_LARGE}")
        if line.strip():
            try:
                yield Record(json.loads(line), where)
            except ValueError as error:
                yield Record(None, where, _broken(error))
            except RecursionError:
                yield Record(None, where, _TOO_DEEP)


def _broken(error: ValueError) -> str:
    return f"broken JSON ({getattr(error, 'msg', error)}); mend it"


class _Document:
    """One JSON value or several. An array at the top is read an element at a time, so that a large file streams."""

    def __init__(self, file: IO[str], path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._line = "", 0, 1

    def records(self) -> Iterator[Record]:
        arrays = 0
        while first := self._peek():
            if first != "[":
                yield self._value(0)
                continue
            arrays += 1
            self._advance(self._at + 1)
            while self._peek() != "]":
                yield self._value(arrays)
                if self._peek() not in (",", "]"):
                    raise InputError(f"{self._path}, line {self._line}: broken JSON (expected ',' or ']'); mend it")
                self._advance(self._at + (self._peek() == ","))
            self._advance(self._at + 1)

    def _value(self, group: int) -> Record:
        self._peek()
        where = f"{self._path}, line {self._line}"
        while True:
            try:
                value, end = json.JSONDecoder().raw_decode(self._text, self._at)
            except RecursionError:
                raise InputError(f"{where}: {_TOO_DEEP}") from None
            except ValueError as error:
                position = getattr(error, "pos", self._at)
                cut_short = len(self._text) - position < 16 or "Unterminated" in str(error)
                line = self._line + self._text.count("\n", self._at, position)
                if not (cut_short and self._read_more()):
                    raise InputError(f"{self._path}, line {line}: {_broken(error)}") from None
            else:
                self._advance(end)
                return Record(value, where, group=group)

    def _peek(self) -> str:
        while True:
            self._advance(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._at
        if waiting >= MAX_RECORD_CHARACTERS:
            raise InputError(f"{self._path}, line {self._line}: {_TOO_LARGE}")
        more = self._file.read(max(1 << 20, waiting))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
