"""A sheet that someone has filled in, saved as CSV or as a workbook."""

from collections.abc import Collection, Iterator
from pathlib import Path

from golden_datasets.readers import files, records
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.tables import IsHeader, Row
from golden_datasets.readers.workbooks import read_xlsx
from prunebench.errors import InputError

_FORMULA_ERRORS = {"#REF!", "#N/A", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"}


def read_sheet(
    path: Path, is_header: IsHeader, expected: str, wanted: Collection[str], notes: Notes
) -> Iterator[tuple[str, Row]]:
    """Each row's place, and its cells by column. Only the `wanted` columns need to be sound."""
    if path.suffix.lower() == ".xlsx":
        rows = iter(read_xlsx(path, is_header, expected, wanted, notes))
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        rows = _csv_rows(path, is_header, expected)
    else:
        raise InputError(f"{path} is no sheet that can be read; save it as CSV or .xlsx")
    for where, row in rows:
        for name, cell in row.items():
            if name in wanted and cell.strip() in _FORMULA_ERRORS:
                raise InputError(f"{where}: field '{name}' is the error {cell}; mend its formula, or type the value")
        yield where, row


def _csv_rows(path: Path, is_header: IsHeader, expected: str) -> Iterator[tuple[str, Row]]:
    for record in records.read_table(files.on_disk(path), is_header, expected):
        if record.problem:
            raise InputError(f"{record.where}: {record.problem}")
        yield record.where, record.value
