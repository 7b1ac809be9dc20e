"""Excel workbooks, with each cell as Excel shows it."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from golden_datasets.readers.notes import Notes
from golden_datasets.readers.tables import TITLE_ROWS, IsHeader, Row, check_names, column_name
from prunebench.errors import InputError, require

MAX_UNPACKED_BYTES = 200_000_000
LAST_ROW = 1_048_576  # Excel's own limit
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, TypeError, OSError)
# By their numbers in ECMA-376, 18.8.30. Excel shows 14 and 22 in its computer's order of day and month, which the file
# does not record, so the month is spelled out. openpyxl has 44 without its semicolons.
_BUILT_IN_FORMATS = {14: "d mmmm yyyy", 22: "d mmmm yyyy h:mm", 44: '"$"#,##0.00;("$"#,##0.00)'}
_GENERAL, _TEXT = 0, 49


class _Header(NamedTuple):
    row: int
    names: list[str]


def read_xlsx(
    path: Path, is_header: IsHeader, expected: str, wanted: Collection[str], notes: Notes
) -> list[tuple[str, Row]]:
    """Each row's place and its `wanted` cells by column, from every visible sheet that has the header."""
    rows: list[tuple[str, Row]] = []
    has_a_header = False
    try:
        with warnings.catch_warnings(action="ignore"):  # of features that openpyxl would lose if it saved the file
            for values, formulas in _sheets(path):
                where = f"{path}, sheet {values.title}"
                if values.sheet_state != "visible":
                    notes.add("a hidden sheet was not read", where)
                elif header := _find_header(values, is_header):
                    check_names(header.names, f"{where}, row {header.row}")
                    rows += _rows(values, formulas, header, wanted, where)
                    has_a_header = True
                elif any(map(any, values.iter_rows(max_row=LAST_ROW, values_only=True))):
                    notes.add(f"a sheet that lacks the columns {expected} was not read", where)
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"{path} is not a whole .xlsx workbook ({error}); save it again as .xlsx or CSV") from None
    if not has_a_header:
        raise InputError(
            f"{path}: no header in the first {TITLE_ROWS} rows of a visible sheet has the columns {expected}"
        )
    return rows


def _sheets(path: Path) -> Iterator[tuple[Any, Any]]:
    """Each one twice, since openpyxl gives either a cell's stored value or its formula."""
    openpyxl = require("openpyxl", "logs")
    with path.open("rb") as file:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB unpacked; save it as CSV")
        values = openpyxl.load_workbook(file, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(file, read_only=True)
        for sheet in (*values.worksheets, *formulas.worksheets):
            sheet.reset_dimensions()  # one formatted cell may stretch the stated size over millions of empty ones
        yield from zip(values.worksheets, formulas.worksheets, strict=True)


def _find_header(sheet: Any, is_header: IsHeader) -> _Header | None:
    for number, cells in enumerate(sheet.iter_rows(max_row=TITLE_ROWS, values_only=True), 1):
        names = [column_name(cell or "") for cell in cells]
        if is_header(names):
            return _Header(number, names)
    return None


def _rows(
    values: Any, formulas: Any, header: _Header, wanted: Collection[str], where: str
) -> Iterator[tuple[str, Row]]:
    """A cell that is merged over several rows belongs to each."""
    columns = {index: name for index, name in enumerate(header.names) if name in wanted}
    area = {"min_row": header.row + 1, "max_row": LAST_ROW, "max_col": max(columns) + 1}
    last_rows = _last_rows_of_merged_cells(values)
    merged: dict[str, tuple[str, int]] = {}  # by column: the text, and the last row that it covers
    both = zip(values.iter_rows(**area), formulas.iter_rows(**area, values_only=True), strict=True)
    for number, (cells, typed) in enumerate(both, header.row + 1):
        if typed.count(None) == len(typed):
            continue
        row = {name: _text(cells[index], typed[index], where) for index, name in columns.items()}
        if not any(row.values()) or list(map(column_name, row.values())) == list(row):  # or the header again
            continue
        for index, name in columns.items():
            if last_row := last_rows.get((number, index + 1)):
                merged[name] = row[name], last_row
        from_above = {name: text for name, (text, last_row) in merged.items() if number <= last_row}
        yield f"{where}, row {number}", row | from_above


def _last_rows_of_merged_cells(sheet: Any) -> dict[tuple[int, int], int]:
    """By the row and column of the first cell. openpyxl lists them only where it loads every cell that they cover."""
    boundaries = require("openpyxl.utils", "logs").range_boundaries
    last_rows = {}
    with sheet._get_source() as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag.endswith("}mergeCell"):
                column, first_row, _, last_row = boundaries(element.get("ref"))
                last_rows[first_row, column] = last_row
            element.clear()
    return last_rows


def _text(cell: Any, typed: Any, where: str) -> str:
    if cell.value is None:
        if typed is not None and cell.data_type != "str":  # a formula may give an empty text
            raise InputError(
                f"{where}, cell {cell.coordinate}: the formula has no stored value; open the file in Excel and save it"
            )
        return ""
    if isinstance(cell.value, str):
        return require("openpyxl.utils.escape", "logs").unescape(cell.value).strip()
    try:
        return _formatted(cell)
    except (ArithmeticError, ValueError):
        raise InputError(
            f"{where}, cell {cell.coordinate}: its number format cannot be read; type the value as text, after a '"
        ) from None


def _formatted(cell: Any) -> str:
    """Excel turns what was typed into a number, and keeps how it was written as the cell's format."""
    value, format_number = cell.value, cell.style_array.numFmtId
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    if format_number in (_GENERAL, _TEXT) and type(value) in (int, float):
        return _all_digits(value)
    pattern = _BUILT_IN_FORMATS.get(format_number, cell.number_format)
    if pattern == "General" and format_number != _GENERAL:
        raise ValueError("openpyxl does not know the formats that only some languages have, such as Korean dates")
    return str(require("xlfmt", "logs").format_value(value, pattern)).strip()


def _all_digits(number: float) -> str:
    """Excel shortens an order number to 1.23457E+11 to fit its column, but keeps 15 digits."""
    return str(number) if isinstance(number, int) else f"{number:.15g}"
