"""CSV files as spreadsheets and databases export them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from prunebench.errors import InputError
from prunebench.formats import MAX_MESSAGE_CHARACTERS

Row = dict[str, Any]
IsHeader = Callable[[Sequence[str]], bool]
TITLE_ROWS, HEADER_CHARACTERS = 30, 100_000


@lru_cache(maxsize=4096)
def column_name(name: object) -> str:
    """`Conversation ID` and `conversationId` both give `conversation_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_").lower()


def check_names(names: Sequence[str], where: str) -> None:
    if repeated := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise InputError(f"{where}: two columns are called {min(repeated)}; rename one")


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def read_csv(
    file: Iterator[str], path: Path, is_header: IsHeader, expected: str
) -> Iterator[tuple[int, Row, str | None]]:
    """Each row's line, its cells by column, and what is wrong with it."""
    csv.field_size_limit(MAX_MESSAGE_CHARACTERS)
    header = _find_header(file, is_header)
    if not header:
        raise InputError(f"{path}: no header in the first {TITLE_ROWS} lines has the columns {expected}")
    check_names(header.names, f"{path}, line {header.line}")
    reader = csv.reader(file, delimiter=header.separator, strict=True, skipinitialspace=True)
    line = header.line + 1
    try:
        for cells in reader:
            if _holds_data(cells, header):
                yield line, _row(cells, header), _problem(cells, header)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{path}, line {line}: a cell is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters"
            ) from None
        raise InputError(f"{path}, line {line}: broken CSV ({error}); check the quotes in this row") from None


def _find_header(file: Iterator[str], is_header: IsHeader) -> _Header | None:
    """It may stand below a title, and it shows which separator is used."""
    for line, text in enumerate(islice(file, TITLE_ROWS), 1):
        start = text[:HEADER_CHARACTERS].replace("\r", "")
        for separator in ",;\t|":
            names = [column_name(cell) for cell in next(csv.reader([start], delimiter=separator), [])]
            if is_header(names):
                return _Header(line, separator, names)
    return None


def _holds_data(cells: list[str], header: _Header) -> bool:
    """An empty row does not, nor does the header where it comes again."""
    return any(map(str.strip, cells)) and [column_name(cell[:40]) for cell in cells] != header.names


def _row(cells: list[str], header: _Header) -> Row:
    return {name: cell for name, cell in zip_longest(header.names, cells, fillvalue="") if name}


def _problem(cells: list[str], header: _Header) -> str | None:
    if any(map(str.strip, cells[len(header.names) :])):
        return f"has {len(cells)} cells for {len(header.names)} columns; quote text that holds {header.separator!r}"
    return None
