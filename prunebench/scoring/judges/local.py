"""The judge that needs no key: rules on words and values, and small models weighed to agree with people."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from prunebench.errors import Unscored
from prunebench.languages import is_english, is_in_latin_script
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import LocalEmbedder
from prunebench.models.span_reader import SpanReader
from prunebench.scoring.judges import Answered, Exam, Grade, Grades, Judge, Score, Scores, agreement, support
from prunebench.scoring.judges.agreement import Agreement, Pair, is_phrase
from prunebench.scoring.judges.declining import Declining
from prunebench.scoring.judges.features import share, term_set
from prunebench.scoring.judges.stances import Reading, readings

METHOD_VERSION = 3  # part of the judge's identity
NOT_ENGLISH = "the local judge reads only English; use judge=deepeval or judge=ragas"
IS_A_RUBRIC = "the reference is a rubric, which needs judge=deepeval or judge=ragas"
EVEN_CHANCE = -6.0  # the reader's confidence in a phrase that is as likely to be the kind of thing asked for as not
RIGHT = Score(1.0, "it is the right answer")


class _Judged(NamedTuple):
    said: Answered  # without its declining statements
    grade: Grade


class LocalJudge(Judge):
    """Phrases are judged without the entailment model, so that a run of the local reader never downloads it."""

    deterministic = True

    def __init__(
        self, entailment: CrossEncoder, reranker: CrossEncoder, reader: SpanReader, embedder: LocalEmbedder
    ) -> None:
        self._entailment, self._reranker, self._reader = entailment, reranker, reader
        self._declining = Declining(embedder)
        models = ", ".join(model.identity for model in (entailment, reranker, reader, embedder))
        self.identity = f"local {METHOD_VERSION}: {models}"

    def grades(self, answers: Sequence[Answered]) -> Grades:
        return [each if isinstance(each, Unscored) else each.grade for each in self._judged(answers)]

    def faithfulness(self, answers: Sequence[Answered]) -> Scores:
        judged = self._judged(answers)
        claims = [[] if isinstance(each, Unscored) else _claims(each) for each in judged]
        unsettled = [claim for own in claims for claim, score in own if score is None]
        chances = support.chances(support.features(self._entailment, unsettled)) if unsettled else np.zeros(0)
        by_model = {claim: _by_model(claim, chance) for claim, chance in zip(unsettled, chances, strict=True)}
        return [
            each if isinstance(each, Unscored) else _over_claims([score or by_model[claim] for claim, score in own])
            for each, own in zip(judged, claims, strict=True)
        ]

    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores:
        judged = self._judged(answers)
        open_answers = [each.said for each in judged if isinstance(each, _Judged) and not each.grade.correct]
        scores = self._relevancy_of_phrases([each for each in open_answers if is_phrase(each.answer)])
        scores |= self._relevancy_of_sentences([each for each in open_answers if not is_phrase(each.answer)])
        return [each if isinstance(each, Unscored) else scores.get(each.said, RIGHT) for each in judged]

    def _relevancy_of_phrases(self, answers: list[Answered]) -> dict[Answered, Score]:
        """A phrase shares no words with its question, so the reader says whether it is the kind of thing wanted."""
        spans = self._reader.read(
            [(exam.question, f"{exam.question} The answer is {answer}.") for exam, answer in answers]
        )
        chances = [float(expit(span.confidence - EVEN_CHANCE)) for span in spans]
        return {
            answered: Score(chance, f"{chance:.0%} likely to be the kind of thing that was asked for")
            for answered, chance in zip(answers, chances, strict=True)
        }

    def _relevancy_of_sentences(self, answers: list[Answered]) -> dict[Answered, Score]:
        chances = expit(self._reranker.scores([(exam.question[-600:], answer) for exam, answer in answers]) / 3)
        return {
            answered: Score(float(chance), f"{chance:.0%} likely to address the question")
            for answered, chance in zip(answers, chances, strict=True)
        }

    def _judged(self, answers: Sequence[Answered]) -> list[_Judged | Unscored]:
        readable = [answered for answered in answers if _is_readable(answered)]
        read = dict(zip(readable, readings(readable, self._declining, self._reader), strict=True))
        pairs = [pair for answered, reading in read.items() for pair in _pairs(answered.exam, reading)]
        agreements = agreement.agreements(pairs, self._reranker, self._entailment)

        def judged(answered: Answered) -> _Judged | Unscored:
            if answered not in read:
                return Unscored(NOT_ENGLISH)
            exam, reading = answered.exam, read[answered]
            if reading.stance == "decline":
                return _Judged(answered, self._grade_of_a_decline(exam))
            best = max((agreements[pair] for pair in _pairs(exam, reading)), default=None)
            return _Judged(Answered(exam, reading.said), _grade(exam, reading, best))

        return [judged(answered) for answered in answers]

    def _grade_of_a_decline(self, exam: Exam) -> Grade:
        """It is right where the reference declines too, as a recorded reply may."""
        references = [Answered(Exam(exam.question, ()), reference) for reference in exam.references]
        both_decline = any(each.stance == "decline" for each in readings(references, self._declining, self._reader))
        return Grade("decline", both_decline if references else None, "gives no answer")


def _is_readable(answered: Answered) -> bool:
    """A phrase, such as a name, is too short to tell a language by."""
    answer = answered.answer
    return is_english(answered.exam.question) and (
        is_in_latin_script(answer) if is_phrase(answer) else is_english(answer)
    )


def _pairs(exam: Exam, reading: Reading) -> list[Pair]:
    if reading.stance == "decline" or exam.kind == "single-session-preference":
        return []
    return [Pair(exam.question, reading.said, reference) for reference in exam.references]


def _grade(exam: Exam, reading: Reading, best: Agreement | None) -> Grade:
    if best is None:
        return Grade(reading.stance, None, IS_A_RUBRIC if exam.references else "")
    if exam.kind == "temporal-reasoning" and any(agreement.off_by_one(reading.said, r) for r in exam.references):
        return Grade(reading.stance, True, "off by one, which this kind of question allows")
    return Grade(reading.stance, bool(best.chance >= 0.5), best.reason)


def _claims(judged: _Judged) -> list[tuple[Answered, Score | None]]:
    """Each with its score, where that needs no model. The grade settles the claim that gives the answer."""
    exam, answer = judged.said
    settled = _by_the_grade(judged)
    if is_phrase(answer):
        return [(judged.said, settled or support.of_phrase(judged.said))]
    claims = support.claims_of(answer)
    topic = term_set(" ".join((exam.question, *exam.references)))
    main = max(claims, key=lambda claim: share(topic, term_set(claim)), default=None)
    return [(Answered(exam, claim), settled if claim == main else None) for claim in claims]


def _by_the_grade(judged: _Judged) -> Score | None:
    """A value that was corrected later, or that is another thing's, stands in the history and is still untrue."""
    (exam, answer), correct = judged.said, judged.grade.correct
    if correct is None:
        return None
    if correct:
        return RIGHT
    if any(term_set(answer) - term_set(exam.question) <= term_set(reference) for reference in exam.references):
        return None  # it is a part of the answer
    for reference in exam.references:
        is_stated = any(agreement.holds_the_reference(Pair("", text, reference)) for text in exam.evidence)
        if is_stated or agreement.gives_another_value(Pair(exam.question, answer, reference)):
            return Score(0.0, f'by the full history, the answer is "{reference[:100]}"')
    return None


def _by_model(claim: Answered, chance: float) -> Score:
    return Score(float(chance), f'{chance:.0%} likely to follow from the history: "{claim.answer[:200]}"')


def _over_claims(scores: list[Score]) -> Score | Unscored:
    if not scores:
        return Unscored("the answer makes no claim")
    if len(scores) == 1:
        return scores[0]
    mean = float(np.mean([score.value for score in scores]))
    return Score(mean, f"the mean of {len(scores)} claims; the weakest: {min(scores).reason}")
