"""CSV files as spreadsheets and databases export them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, Any

from prunebench.errors import InputError
from prunebench.formats import MAX_MESSAGE_CHARACTERS

Row = dict[str, Any]
TITLE_ROWS, HEADER_CHARACTERS = 30, 100_000


@lru_cache(maxsize=4096)
def column_name(name: object) -> str:
    """`Conversation ID` and `conversationId` both give `conversation_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))).strip("_").lower()


def read_csv(
    file: IO[str], path: Path, is_header: Callable[[Sequence[str]], bool], expected: str
) -> Iterator[tuple[int, Row, str | None]]:
    """Each row's line, its cells by column, and what is wrong with it. The header shows which separator is used."""
    csv.field_size_limit(MAX_MESSAGE_CHARACTERS)
    for skipped, text in enumerate(islice(file, TITLE_ROWS), 1):  # noqa: B007
        start = text[:HEADER_CHARACTERS].replace("\r", "")
        headers = {sep: [column_name(c) for c in next(csv.reader([start], delimiter=sep), [])] for sep in ",;\t|"}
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
        if "field limit" in str(error):
            raise InputError(
                f"{path}, line {line}: a cell is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters"
            ) from None
        raise InputError(f"{path}, line {line}: broken CSV ({error}); check the quotes in this row") from None
