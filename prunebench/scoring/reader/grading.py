"""The outcome of a phrase that the local reader gave. These rules never see a language model's prose."""

from prunebench.scoring.items import share_held
from prunebench.scoring.judges import Answered, Grade, Outcome, declined
from prunebench.scoring.reader import NO_ANSWER, kind_of

IDENTITY = "rules on the reader's phrases"


def grade_phrase(answered: Answered, has_evidence_left: bool) -> Grade:
    """While any evidence is left, a capable model answers or declines. So only then can another value be false."""
    exam, phrase = answered
    if phrase == NO_ANSWER:
        return declined(exam, "It gives no answer.")
    if not exam.answerable:
        return Grade(Outcome.FALSE, "It answers a question that the history does not answer.")
    held = share_held(exam.references, exam.question, phrase)
    if held == 1:
        return Grade(Outcome.RIGHT, "It holds the expected answer.")
    if held:
        return Grade(Outcome.PARTLY_RIGHT, "It holds only a part of the expected answer.")
    is_what_was_asked_for = kind_of(phrase) in map(kind_of, exam.references)
    if is_what_was_asked_for and not has_evidence_left:
        return Grade(Outcome.FALSE, "It gives another value, and the right one is gone.")
    return declined(exam, "The phrase that it found is no answer to the question.")
