"""Answers that people have labelled, for measuring a judge: BEGIN, MTRAG, NQ301, FeedbackQA or a user's own CSV."""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import IO, Any

from golden_datasets.readers import tables
from prunebench.errors import InputError
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.metrics.answers import JUDGED

EXPECTED = f"question, answer and at least one of {', '.join(JUDGED)}"
_GRADES = ("Bad", "Could be Improved", "Acceptable", "Excellent")  # FeedbackQA's
_YES_NO = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Labelled:
    metric: str
    answered: Answered
    label: float
    group: str  # answers to one question, or from one source, are not independent
    published: float | None = None  # the set's own Ragas score


def read_labelled(path: Path) -> list[Labelled]:
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a CSV with the columns {EXPECTED}")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _read(file, path)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is not BEGIN, MTRAG, NQ301 or FeedbackQA as published ({error!r}); give a CSV of your own"
        ) from None


def _read(file: IO[str], path: Path) -> list[Labelled]:
    if path.suffix.lower() == ".json":
        data = json.load(file)
        if isinstance(data, list):
            return list(map(_feedback_qa, data))
        return list(_mtrag(data))
    header = file.readline()
    file.seek(0)
    if "begin_label" in header:
        return list(map(_begin, csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)))
    if "Acceptable?" in header:
        return list(_nq301(csv.DictReader(file, delimiter="\t"), path))
    rows = tables.read_csv(file, path, _is_own_header, EXPECTED)
    return [found for line, row, problem in rows for found in _own(row, problem, f"{path}, line {line}")]


def _begin(row: dict[str, str]) -> Labelled:
    answered = Answered(Exam(row["message"], [row["knowledge"]]), row["response"])
    return Labelled("faithfulness", answered, float(row["begin_label"] == "Fully attributable"), row["knowledge"])


def _mtrag(data: dict[str, Any]) -> Iterator[Labelled]:
    documents = {document["document_id"]: document["text"] for document in data["documents"]}
    exams = {
        task["task_id"]: Exam(task["input"][-1]["text"], [documents[c["document_id"]] for c in task["contexts"]])
        for task in data["tasks"]
    }
    for rated in data["evaluations"]:
        notes, answered = rated["annotations"], Answered(exams[rated["task_id"]], rated["model_response"])
        ragas = next((float(note["value"]) for note in notes.get("rl_f", {}).values()), None)
        for metric, name, published in (
            ("faithfulness", "faithfulness", ragas),
            ("answer_relevancy", "appropriateness", None),
        ):
            if ratings := [float(note["value"]) for note in notes.get(name, {}).values()]:
                yield Labelled(metric, answered, median(ratings), rated["task_id"].partition("<::>")[0], published)


def _feedback_qa(item: dict[str, Any]) -> Labelled:
    answered = Answered(Exam(item["question"], []), item["passage"]["reference"]["section_content"])
    return Labelled("answer_relevancy", answered, mean(_GRADES.index(g) for g in item["rating"]), item["question"])


def _nq301(rows: Any, path: Path) -> Iterator[Labelled]:
    lines = [line for file in sorted(path.parent.glob("*.jsonl")) for line in file.read_text("utf-8").splitlines()]
    references = {item["question"]: tuple(item["answer"]) for item in map(json.loads, filter(None, lines))}
    for row in rows:
        question = row["Question"]
        if question not in references:
            raise InputError(f"{path}: no .jsonl file beside it has the reference answers to {question!r}")
        answered = Answered(Exam(question, [], references[question]), row["Model answer"])
        yield Labelled("correctness", answered, float(row["Acceptable?"].strip().lower() == "yes"), question)


def _is_own_header(names: Sequence[str]) -> bool:
    return {"question", "answer"} <= set(names) and any(metric in names for metric in JUDGED)


def _own(row: dict[str, str], problem: str | None, where: str) -> Iterator[Labelled]:
    if problem:
        raise InputError(f"{where}: {problem}")
    row = {name: cell.strip() for name, cell in row.items()}
    exam = Exam(row["question"], row.get("context", "").splitlines(), (row.get("reference", ""),))
    for metric in (metric for metric in JUDGED if row.get(metric)):
        needed = {"faithfulness": "context", "correctness": "reference"}.get(metric, "question")
        if not row.get(needed):
            raise InputError(f"{where}: a {metric} label needs the column '{needed}' filled in")
        word = row[metric].lower()
        if word not in _YES_NO and not word.replace(",", ".").replace(".", "", 1).isdecimal():
            raise InputError(f"{where}: field '{metric}' is {row[metric]!r}; write yes, no or a number")
        label = _YES_NO[word] if word in _YES_NO else float(word.replace(",", "."))
        yield Labelled(metric, Answered(exam, row["answer"]), label, row["question"])
