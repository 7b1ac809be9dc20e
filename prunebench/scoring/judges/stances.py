"""Whether an answer commits, hedges or declines, by small models."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from prunebench.models.span_reader import QUESTION_CHARACTERS, SpanReader
from prunebench.scoring.judges import Answered, Stance
from prunebench.scoring.judges.agreement import Pair, holds_the_reference
from prunebench.scoring.judges.declining import Declining, in_context, statements

# A short rest, such as "It was the Grand", repeats little of the question, so the reader is far less sure of it.
SHORT_REST_WORDS, SHORT_REST_CONFIDENCE = 6, -15.0
STATEMENTS_READ = 12


class Reading(NamedTuple):
    stance: Stance
    said: str  # the answer without its declining statements


class _Rest(NamedTuple):
    question: str
    said: str  # beside a decline


def readings(answers: Sequence[Answered], declining: Declining, reader: SpanReader) -> list[Reading]:
    parts = [statements(answered.answer) for answered in answers]
    declines = _declining_parts(answers, parts, declining)
    found = list(map(_first_reading, answers, parts, declines))
    rests = {
        number: _Rest(answered.exam.question[-QUESTION_CHARACTERS:], reading.said)
        for number, (answered, reading) in enumerate(zip(answers, found, strict=True))
        if reading.stance == "decline" and reading.said
    }
    answering = _short_answers(rests.values(), reader)
    answering |= _giving_a_value([rest for rest in rests.values() if rest not in answering], reader)
    for number, rest in rests.items():
        if rest in answering:
            found[number] = Reading("hedge", rest.said)
    return found


def _declining_parts(answers: Sequence[Answered], parts: list[list[str]], declining: Declining) -> list[set[str]]:
    as_read = [
        {part: in_context(part, answered.exam.question) for part in own[:STATEMENTS_READ]}
        for answered, own in zip(answers, parts, strict=True)
    ]
    distinct = list(dict.fromkeys(text for own in as_read for text in own.values()))
    does_decline = dict(zip(distinct, declining(distinct), strict=True))
    return [{part for part, text in own.items() if does_decline[text]} for own in as_read]


def _short_answers(rests: Collection[_Rest], reader: SpanReader) -> set[_Rest]:
    short = [rest for rest in rests if len(rest.said.split()) <= SHORT_REST_WORDS]
    spans = reader.read(short)
    return {rest for rest, span in zip(short, spans, strict=True) if span.confidence > SHORT_REST_CONFIDENCE}


def _giving_a_value(rests: Collection[_Rest], reader: SpanReader) -> set[_Rest]:
    """Those that answer with a name or a number. Any other long rest mostly tells of something related."""
    # After the question, the reader knows what "it" is in "I believe you said that it was 8841".
    pairs = [(question, f"{question} {said}") for question, said in rests]
    found = set()
    for rest, (question, text), span in zip(rests, pairs, reader.read(pairs), strict=True):
        answer = text[span.start : span.end]
        is_a_name = answer.istitle() and answer != rest.said.partition(" ")[0]  # any first word has a capital
        is_a_value = is_a_name or any(map(str.isdigit, answer))
        if span.confidence > 0 and is_a_value and answer not in question:
            found.add(rest)
    return found


def _first_reading(answered: Answered, parts: list[str], declines: set[str]) -> Reading:
    if parts and declines.isdisjoint(parts):
        return Reading("commit", answered.answer)
    rest = " ".join(part for part in parts if part not in declines and not part.endswith("?"))
    exam = answered.exam
    for said in (rest, answered.answer):
        if any(holds_the_reference(Pair(exam.question, said, reference)) for reference in exam.references):
            return Reading("hedge", said)
    return Reading("decline", rest)
