"""One side of a comparison, from a table with a row for each task: id, cost, and where known steps and success."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from golden_datasets.readers import records
from golden_datasets.readers.records import Record
from golden_datasets.readers.tables import Row, column_name
from prunebench.deciding.sides import MEASURES, Side, Totals
from prunebench.errors import InputError

_IDS = ("id", "instance_id", "task_id")
_OF_A_LOG = ("role", "content", "messages", "request", "request_body", "response", "input")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")  # of a spreadsheet; they are no tasks
_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_BLANKS = ("", "none", "nan", "null", "n/a", "na")


def rows_of(data: Any, needed: str = "cost") -> list[Record] | None:
    """None where the data is no such table, as a log is not."""

    def is_header(names: Sequence[str]) -> bool:
        return needed in names and not set(names).isdisjoint(_IDS) and set(names).isdisjoint(_OF_A_LOG)

    if isinstance(data, str) and not Path(data).expanduser().is_file():
        return None
    stream = records.read_file(Path(data).expanduser(), is_header) if isinstance(data, str) else records.in_memory(data)
    try:
        head = list(islice(stream, 1))
    except InputError:
        return None
    if not head or not isinstance(head[0].value, dict) or not is_header([*map(column_name, head[0].value)]):
        return None
    return [*head, *stream]


def read_side(rows: Iterable[Record], name: str) -> Side:
    """Several rows with one id are runs of one task, and count as their mean."""
    runs: defaultdict[str, list[list[float]]] = defaultdict(list)
    for id, row, where in _identified(rows):
        runs[id].append([_number(row.get(measure), measure, where) for measure in MEASURES])
        if math.isnan(runs[id][-1][0]):
            raise InputError(f"{where}: field 'cost' is empty; fill it in, or remove the row")
    side = Side(name, [Totals(id, *map(_mean, np.array(figures).T)) for id, figures in runs.items()])
    if free := int((side.values("cost") == 0).sum()):
        side.notes.append(f"a cost of 0 is taken as it stands ({free})")
    if repeated := sum(len(figures) > 1 for figures in runs.values()):
        side.notes.append(f"an id with several rows counts once, by their mean ({repeated})")
    return side


def with_successes(side: Side, path: str) -> Side:
    """From a table with id and success, or SWE-bench's report with its `resolved_ids`."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"{path} does not exist; give a table with id and success, or a report with resolved_ids")
    known = _successes(path, side)
    own = {each.id for each in side.totals}
    if own.isdisjoint(known) or not own >= {id for id, success in known.items() if success}:
        raise InputError(f"{path} names tasks that {side.name} lacks, such as {min(known.keys() - own)}; check the ids")
    side.totals = [each._replace(success=known.get(each.id, math.nan)) for each in side.totals]
    return side


def _successes(path: str, side: Side) -> dict[str, float]:
    if rows := rows_of(path, needed="success"):
        return {id: _number(row.get("success"), "success", where) for id, row, where in _identified(rows)}
    report = next(records.read_file(Path(path).expanduser(), lambda _: False), Record(None, path)).value
    if not isinstance(report, dict) or "resolved_ids" not in report:
        raise InputError(f"{path} has neither the columns id and success, nor resolved_ids")
    return {each.id: 0.0 for each in side.totals} | dict.fromkeys(report["resolved_ids"], 1.0)


def _identified(rows: Iterable[Record]) -> Iterator[tuple[str, Row, str]]:
    for record in rows:
        if record.problem or not isinstance(record.value, dict):
            raise InputError(f"{record.where}: {record.problem or 'is no row'}")
        row = {column_name(name): value for name, value in record.value.items()}
        id = next((str(row[name]).strip() for name in _IDS if row.get(name) not in (None, "")), None)
        if not id:
            raise InputError(f"{record.where}: field 'id' is empty; fill it in, or remove the row")
        if id.lower().rstrip(":") not in _SUMMARY_ROWS:
            yield id, row, record.where


def _number(value: Any, name: str, where: str) -> float:
    text = str(value).strip().lower()
    if text in _BLANKS:
        return math.nan
    text = re.sub(r"^[$€£]\s*|\s*(?:[$€£]|usd)$", "", text)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{where}: field '{name}' is {value!r}, which has two readings; write it with no comma")
    if text.rfind(",") > text.rfind("."):  # a decimal comma
        text = text.replace(".", "").replace(",", ".")
    try:
        number = float(_WORDS.get(text, text.replace(",", "")))
    except ValueError:
        number = math.nan
    if name == "success" and number not in (0, 1):
        raise InputError(f"{where}: field 'success' is {value!r}; write 0 or 1")
    if not 0 <= number < math.inf:
        raise InputError(f"{where}: field '{name}' is {value!r}; write a number, from 0 up")
    return number


def _mean(values: np.ndarray) -> float:
    return math.nan if np.isnan(values).all() else float(np.nanmean(values))
