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
from prunebench.formats import is_message

_IDS = ("id", "instance_id", "task_id")
_OF_A_LOG = ("role", "content", "messages", "request", "request_body", "response", "input")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")  # of a spreadsheet; they are no tasks
_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_DECIMAL_COMMA = re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d.])|\b0,\d")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_BLANKS = ("", "none", "nan", "null", "n/a", "na")


def rows_of(data: Any, needed: str = "cost") -> list[Record] | None:
    """None where the data is no such table, as a log is not."""

    def is_header(names: Sequence[str]) -> bool:
        return not set(names).isdisjoint(_IDS) and set(names).isdisjoint(_OF_A_LOG) and any(needed in n for n in names)

    if isinstance(data, str) and not Path(data).expanduser().is_file():
        return None
    stream = records.read_file(Path(data).expanduser(), is_header) if isinstance(data, str) else records.in_memory(data)
    try:
        head = list(islice(stream, 1))
    except InputError:
        return None
    if not head or not isinstance(head[0].value, dict) or not is_header([*map(column_name, head[0].value)]):
        return None
    if any(isinstance(value, list) and any(map(is_message, value[:3])) for value in head[0].value.values()):
        return None
    if needed not in map(column_name, head[0].value):
        alike = next(name for name in head[0].value if needed in column_name(name))
        raise InputError(f"{head[0].where}: there is no column '{needed}'; if '{alike}' is that, rename it")
    return [*head, *stream]


def read_side(rows: Iterable[Record], name: str) -> Side:
    """Several rows with one id are runs of one task, and count as their mean."""
    runs: defaultdict[str, list[list[float]]] = defaultdict(list)
    identified = list(_identified(rows))
    has_decimal_commas = any(_DECIMAL_COMMA.search(str(row.get(m))) for _, row, _ in identified for m in MEASURES)
    for id, row, where in identified:
        cost, *others = (_number(row.get(measure), measure, where, has_decimal_commas) for measure in MEASURES)
        if math.isnan(cost):
            raise InputError(f"{where}: field 'cost' is empty; fill it in, or remove the row")
        success = others[-1]  # a run that cost nothing died at once, so its steps say nothing of the pruner
        runs[id].append([cost, *others] if cost else [math.nan] * len(others) + [success])
    side = Side(name, [_totals(id, figures) for id, figures in runs.items()])
    if free := int(np.isnan(side.values("cost")).sum()):
        side.notes.append(f"a run with a cost of 0 is left out of the cost and the steps ({free})")
    if repeated := sum(len(figures) > 1 for figures in runs.values()):
        side.notes.append(f"an id with several rows counts once, by their mean ({repeated})")
    return side


def _totals(id: str, runs: list[list[float]]) -> Totals:
    cost, steps, rereads, failed_calls, success = map(_mean, np.array(runs).T)
    return Totals(id, cost, steps, rereads, failed_calls, success, task=id)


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


def _number(value: Any, name: str, where: str, has_decimal_commas: bool = False) -> float:
    text = str(value).strip().lower()
    if text in _BLANKS:
        return math.nan
    text = re.sub(r"^[$€£]\s*|\s*(?:[$€£]|usd)$", "", text)
    if grouped := _THOUSANDS.fullmatch(text):
        if grouped[1] == "." and has_decimal_commas:
            text = text.replace(".", "")
        elif grouped[1] == "," and not has_decimal_commas:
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
