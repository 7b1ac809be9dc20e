"""Excel workbooks, read as a CSV file is."""

import datetime
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from golden_datasets.readers.tables import TITLE_ROWS, Row, column_name
from prunebench.errors import InputError, require

MAX_UNPACKED_BYTES = 200_000_000


def read_xlsx(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Iterator[tuple[int, Row]]:
    """Each row's number and its cells by column, from the first sheet that has the header."""
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB unpacked; save it as CSV"
                )
        book = require("openpyxl", "logs").load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{path} is not an .xlsx workbook ({error}); save it again as .xlsx or CSV") from None
    for sheet in book.worksheets:
        rows = enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)
        for _, cells in islice(rows, TITLE_ROWS):
            if is_header(names := list(map(column_name, cells))):
                filled = ((n, row) for n, row in rows if any(row) and list(map(column_name, row)) != names)
                return ((number, dict(zip(names, row, strict=False))) for number, row in filled)
    raise InputError(f"{path}: no header in the first {TITLE_ROWS} rows of a sheet has the columns {expected}")


def _shown(cell: Any) -> str:
    """Excel turns what was typed into a date or a number, and its format says how it was shown."""
    value, pattern = cell.value, cell.number_format or ""
    if isinstance(value, datetime.time):
        return f"{value:%H:%M}"
    if isinstance(value, datetime.datetime):
        parts = {"d": str(value.day), "m": f"{value:%B}", "y": str(value.year), "h": f"{value:%H:%M}"}
        return " ".join(text for letter, text in parts.items() if letter in pattern.lower())
    if isinstance(value, int | float) and "%" in pattern:
        return f"{value * 100:g}%"
    if isinstance(value, int) and set(pattern) == {"0"}:
        return str(value).zfill(len(pattern))
    return "" if value is None else str(value).strip()
