"""Whether an answer commits, hedges or declines, by small models."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from prunebench.models.span_reader import Span, SpanReader
from prunebench.scoring.judges import Answered, Stance
from prunebench.scoring.judges.agreement import Pair, holds_the_reference
from prunebench.scoring.judges.declining import Declining, statements

# The reader's confidence above which the rest of a declining reply still answers the question. A short rest, such as
# "It was the Grand", repeats little of the question, so the reader is far less sure of it.
STILL_ANSWERS, SHORT_REST_STILL_ANSWERS = 0.0, -15.0
SHORT_REST_WORDS = 6
STATEMENTS_READ = 12


class Reading(NamedTuple):
    stance: Stance
    said: str  # the answer without its declining statements


def readings(answers: Sequence[Answered], declining: Declining, reader: SpanReader) -> list[Reading]:
    parts = [statements(answered.answer) for answered in answers]
    distinct = list(dict.fromkeys(chain.from_iterable(own[:STATEMENTS_READ] for own in parts)))
    declines = {text for text, does in zip(distinct, declining(distinct), strict=True) if does}
    found = [_first_reading(answered, own, declines) for answered, own in zip(answers, parts, strict=True)]
    unsure = [number for number, each in enumerate(found) if each.stance == "decline" and each.said]
    spans = reader.read([(answers[number].exam.question, found[number].said) for number in unsure])
    for number, span in zip(unsure, spans, strict=True):
        if _still_answers(found[number].said, span):
            found[number] = found[number]._replace(stance="hedge")
    return found


def _still_answers(rest: str, span: Span) -> bool:
    """A long rest mostly tells of something related, so it must give a name or a number."""
    if len(rest.split()) <= SHORT_REST_WORDS:
        return span.confidence > SHORT_REST_STILL_ANSWERS
    answer = rest[span.start : span.end]
    return span.confidence > STILL_ANSWERS and (answer.istitle() or any(map(str.isdigit, answer)))


def _first_reading(answered: Answered, parts: list[str], declines: set[str]) -> Reading:
    if parts and declines.isdisjoint(parts):
        return Reading("commit", answered.answer)
    rest = " ".join(part for part in parts if part not in declines and not part.endswith("?"))
    exam = answered.exam
    for said in (rest, answered.answer):
        if any(holds_the_reference(Pair(exam.question, said, reference)) for reference in exam.references):
            return Reading("hedge", said)
    return Reading("decline", rest)
