"""The judge that needs no key: word overlap and three small models, weighed to agree with people."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from prunebench.errors import Unscored
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.scoring.judges import Answered, Judge, Score, Scores, agreement, support
from prunebench.scoring.judges.features import Features, probability

METHOD_VERSION = 2  # part of the judge's identity, so that a baseline from another method is refused
PLAUSIBLE = "Question: {question}\nAnswer: {answer}\nIs this a plausible answer to the question? yes or no"
EVEN_CHANCE = 0.12  # the reader is slow to say yes: answers of the right kind mostly get more than this
PHRASE_WORDS = 6  # an answer up to this long is a phrase, which is no sentence for an entailment model


class LocalJudge(Judge):
    deterministic = True

    def __init__(self, entailment: CrossEncoder, reranker: CrossEncoder, reader: Seq2Seq) -> None:
        self._entailment, self._reranker, self._reader = self.models = entailment, reranker, reader
        self.identity = f"local {METHOD_VERSION}: {', '.join(model.identity for model in self.models)}"

    def faithfulness(self, answers: Sequence[Answered]) -> Scores:
        claims = [[] if _is_phrase(answered.answer) else support.claims_of(answered.answer) for answered in answers]
        each = [
            Answered(answered.exam, claim) for answered, found in zip(answers, claims, strict=True) for claim in found
        ]
        chances = iter(support.chances(self.support_features(each)) if each else [])
        scores: list[Score | Unscored] = []
        for answered, found in zip(answers, claims, strict=True):
            if _is_phrase(answered.answer):
                share = support.of_phrase(answered)
                scores.append(Score(share, f"{share:.0%} of its words stand together in one message"))
            elif found:
                values = [next(chances) for _ in found]
                weakest = found[int(np.argmin(values))]
                scores.append(Score(float(np.mean(values)), f'least supported ({min(values):.2f}): "{weakest[:200]}"'))
            else:
                scores.append(Unscored("the answer makes no claim"))
        return scores

    def support_features(self, claims: Sequence[Answered]) -> Features:
        return support.features(self._entailment, self._reader, claims)

    def answer_relevancy(self, answers: Sequence[Answered]) -> Scores:
        """A phrase shares no words with its question, so the reader is asked whether it is the kind of thing wanted."""
        asked = [(a.exam.question[-600:], a.answer) for a in answers]
        phrases, others = ([pair for pair in asked if _is_phrase(pair[1]) is short] for short in (True, False))
        chances = self._reader.yes_probabilities([PLAUSIBLE.format(question=q, answer=a[:200]) for q, a in phrases])
        scores = {
            pair: Score(p**2 / (p**2 + EVEN_CHANCE**2), f"the reader finds it {p:.0%} plausible as an answer")
            for pair, p in zip(phrases, chances, strict=True)
        }
        for pair, logit in zip(others, self._reranker.scores(others), strict=True):
            scores[pair] = Score(float(1 / (1 + np.exp(-logit / 3))), f"the reranker gives it {logit:.1f}")
        return [scores[pair] for pair in asked]

    def correctness(self, answers: Sequence[Answered]) -> Scores:
        chances = self._chances_of_agreeing(chain.from_iterable(map(_with_each_reference, answers)))
        scores = []
        for answered in answers:
            best = max(chances[case] for case in _with_each_reference(answered))
            score = Score(float(best >= 0.5), f"{best:.0%} likely to agree with the reference")
            scores.append(_by_rubric(answered) or score)
        return scores

    def _chances_of_agreeing(self, cases: Iterable[tuple[str, str, str]]) -> dict[tuple[str, str, str], float]:
        """The models weigh only the cases that the words leave unclear."""
        chances, unclear = {}, []
        for case in dict.fromkeys(cases):
            plain = agreement.plain_agreement(*case)
            if plain is None:
                unclear.append(case)
            else:
                chances[case] = plain
        if unclear:
            chances.update(zip(unclear, probability(agreement.WEIGHTS, self.agreement_features(unclear)), strict=True))
        return chances

    def agreement_features(self, cases: Sequence[tuple[str, str, str]]) -> Features:
        return agreement.features(self._entailment, self._reranker, self._reader, cases)


def _with_each_reference(answered: Answered) -> list[tuple[str, str, str]]:
    return [(answered.exam.question, answered.answer, reference) for reference in answered.exam.references]


def _by_rubric(answered: Answered) -> Score | Unscored | None:
    exam = answered.exam
    if exam.kind == "single-session-preference":
        return Unscored("the reference is a rubric, which needs judge=deepeval or judge=ragas")
    if exam.kind == "temporal-reasoning" and any(agreement.off_by_one(answered.answer, r) for r in exam.references):
        return Score(1.0, "off by one, which this kind of question allows")
    return None


def _is_phrase(answer: str) -> bool:
    return len(answer.split()) <= PHRASE_WORDS
