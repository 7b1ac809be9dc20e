"""A team's sheet of questions: a row for each, with the conversation's id and the expected answer."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from golden_datasets.readers import columns
from golden_datasets.readers.notes import Notes
from golden_datasets.readers.sheets import read_sheet
from golden_datasets.readers.tables import Row
from prunebench.errors import InputError, writing
from prunebench.history import History
from prunebench.history.conversations import Conversation, Fact, Probe
from prunebench.history.lookup import holders

NAMES = {
    "conversation": (*columns.NAMES["conversation"], "dialog_id", "sample_id", "conv", "ticket", "id"),
    "question": ("question", "questions", "question_text", "query", "user_input", "input", "prompt"),
    "answer": (
        *("expected_answer", "expected", "expected_output", "expected_outcome", "expected_response", "reference"),
        *("reference_answer", "correct_answer", "right_answer", "gold_answer", "ground_truth", "answer", "answers"),
    ),
    "evidence": ("evidence", "evidence_messages", "evidence_message"),
    "kind": ("kind", "question_type", "type", "category"),
    "place": ("after_message", "ask_after", "after", "place", "place_to_ask", "position"),
    "labelled_by": ("labelled_by",),
}
HEADER = ("conversation id", "question", "expected answer", "evidence", "kind", "after message", "labelled by")
EXPECTED = "conversation id, question and expected answer"
_NUMBERS = re.compile(r"[m#]?\d+(?:\.0)?(?:(?:[\s,;|]+(?:(?:or|and)\s+)?)[m#]?\d+)*", re.I)
_ALTERNATIVE = re.compile(r"\s*\|\s*|\s+or\s+", re.I)
# A spreadsheet takes a cell that starts so for a formula, or for an error such as #N/A, unless an apostrophe is first.
_A_FORMULA = r"'*(?:[=+@\t\r-]|#[A-Z])"
IDS_NAMED = 5


class Question(NamedTuple):
    where: str  # the file and the row
    conversation: str
    question: str
    answer: str
    evidence: str  # the numbers of messages from 1, as in "3 or 7; 12", or words that a message holds
    kind: str
    place: str  # the number of the message after which it is asked
    labelled_by: str


class Sheet:
    def __init__(self, path: Path, notes: Notes, may_be_empty: bool = False) -> None:
        self._waiting: defaultdict[str, list[Question]] = defaultdict(list)
        for question in read_questions(path, notes):
            self._waiting[question.conversation].append(question)
        if not self._waiting and not may_be_empty:
            raise InputError(f"{path} has no question below its header")
        self._typed_as: defaultdict[str, list[str]] = defaultdict(list)
        for id in self._waiting:
            self._typed_as[_loosely(id)].append(id)
        self._taken: dict[str, str] = {}  # the conversation that each of the sheet's ids went to

    def probes_for(self, conversation: Conversation) -> list[Probe]:
        """An id that is typed in another letter case still matches, unless it then matches two."""
        ids = [id for name in _names_of(conversation) for id in self._typed_as.get(_loosely(name), [])]
        for id in ids:
            if (other := self._taken.setdefault(id, conversation.id)) != conversation.id:
                raise InputError(
                    f"{self._waiting[id][0].where}: {id} could be {other} or {conversation.id}; rename one"
                )
        taken = {probe.id for probe in conversation.probes}
        names = (name for number in count(1) if (name := f"q{number}") not in taken)
        return [_probe(next(names), question, conversation.history) for id in ids for question in self._waiting[id]]

    def unmatched(self) -> InputError | None:
        missing = [rows[0] for id, rows in self._waiting.items() if id not in self._taken]
        if not missing:
            return None
        ids = ", ".join(question.conversation for question in missing[:IDS_NAMED])
        more = f" and {len(missing) - IDS_NAMED} more" if len(missing) > IDS_NAMED else ""
        return InputError(f"{missing[0].where}: no conversation has the id {ids}{more}; mend it, or give on_error=skip")


def _names_of(stretch: Conversation) -> list[str]:
    """Where a log of calls gives several stretches of one chat, the chat's own id means the longest."""
    if stretch.is_the_longest:
        return list(dict.fromkeys([stretch.logged_as, stretch.id]))
    return [] if stretch.is_the_longest is False and stretch.id == stretch.logged_as else [stretch.id]


def id_in_a_sheet(stretch: Conversation) -> str:
    return _names_of(stretch)[0]


def _loosely(id: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", id.strip().casefold())


def _is_header(names: Sequence[str]) -> bool:
    return all(not set(names).isdisjoint(NAMES[field]) for field in ("conversation", "question", "answer"))


def _rows(path: Path, notes: Notes) -> Iterator[tuple[str, Row]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist; give questions= a CSV or .xlsx file")
    wanted = {name for names in NAMES.values() for name in names}
    return read_sheet(path, _is_header, EXPECTED, wanted, notes)


def read_questions(path: Path, notes: Notes) -> Iterator[Question]:
    for where, row in _rows(path, notes):
        cells = {
            field: next((row[name].strip() for name in names if name in row), "") for field, names in NAMES.items()
        }
        question = Question(where, **{field: re.sub(f"^'(?={_A_FORMULA})", "", cell) for field, cell in cells.items()})
        if not question.question and not question.answer:  # a note or a total below the table
            continue
        for field in ("conversation", "question"):
            if not cells[field]:
                raise InputError(f"{where}: the {field} is empty; fill it in, or remove the row")
        if not question.answer and question.kind.lower() != "unanswerable":
            raise InputError(f"{where}: the expected answer is empty; fill it in, or give the kind unanswerable")
        yield question


def _probe(id: str, row: Question, history: History) -> Probe:
    asked = Probe(id, _position(row, history), row.question, labelled_by=row.labelled_by or None)
    if row.kind.lower() == "unanswerable":
        return replace(asked, answerable=False, kind="unanswerable")
    facts = _facts(row, history, asked.position)
    return replace(asked, references=(row.answer,), facts=facts, kind=row.kind.lower() or "question")


def _position(row: Question, history: History) -> int:
    """A question cannot stand between a tool call and its result."""
    places = _message_numbers(row.place) if row.place.lower() not in ("", "end") else [len(history)]
    if len(places) != 1 or not 1 <= places[0] <= len(history):
        raise InputError(f"{row.where}: the place is {row.place!r}; give a message's number, from 1 to {len(history)}")
    position = places[0]
    while position < len(history) and history.unit_of[position] == history.unit_of[position - 1]:
        position += 1
    return position - 1 if position > 1 and history.messages[position - 1].calls else position


def _facts(row: Question, history: History, position: int) -> tuple[Fact, ...]:
    if not row.evidence:
        return ()
    numbers = _message_numbers(row.evidence)
    if numbers and all(1 <= number <= position for number in numbers):
        facts = re.findall(r"[m#\d|]*\d", _ALTERNATIVE.sub("|", row.evidence.lower().replace(".0", "")))
        return tuple(sorted({tuple(sorted({number - 1 for number in _message_numbers(fact)})) for fact in facts}))
    if holding := holders(history, row.evidence.strip('"“”'), before=position):
        return ((holding[-1],),)
    raise InputError(
        f"{row.where}: the evidence {row.evidence!r} is in no message before the question; "
        f"give numbers from 1 to {position}, or words as a message has them"
    )


def _message_numbers(cell: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", cell.replace(".0", ""))] if _NUMBERS.fullmatch(cell) else []


def rows_of(conversation: Conversation, probes: list[Probe]) -> list[Question]:
    """A row for each question among the probes."""
    return [
        Question(
            where="",
            conversation=id_in_a_sheet(conversation),
            question=probe.question or "",
            answer=next(iter(probe.references), ""),
            evidence="; ".join(" or ".join(str(index + 1) for index in fact) for fact in probe.certain_facts),
            kind=probe.kind if probe.answerable else "unanswerable",
            place=str(probe.position),
            labelled_by=probe.labelled_by or "",
        )
        for probe in probes
        if probe.is_a_question and probe.has_a_known_answer
    ]


def write_sheet(rows: list[Question], path: Path) -> None:
    """It appears only when it is whole. The byte order mark tells Excel that it is UTF-8."""
    partial = path.with_suffix(".partial")
    with writing(partial), partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        cells = ([re.sub(f"^(?={_A_FORMULA})", "'", cell) for cell in row[1:]] for row in rows)
        csv.writer(file).writerows([HEADER, *cells])
    partial.replace(path)
