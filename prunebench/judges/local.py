"""The judge that needs no key: word overlap, an entailment model and a reranker, weighed to agree with people."""

import heapq
import itertools
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from prunebench.errors import Unscored
from prunebench.judges import Answered, Judge, Score, Scores
from prunebench.metrics.abstention import abstains
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import Embedder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.text import identifiers, passages, sentences, terms, words

METHOD_VERSION = 1  # part of the judge's identity, so that a baseline from another method is refused
# Log-odds that people accept a claim or an answer. `python -m benchmarks.fit_judge` fits them.
SUPPORT_WEIGHTS = {
    "bias": -2.09,
    "terms_in_history": 3.97,
    "pairs_in_passages": 0.46,
    "new_number": -0.01,
    "personal": -3.65,
    "entailed": 0.12,
    "contradicted": -0.3,
}
AGREEMENT_WEIGHTS = {
    "bias": -1.78,
    "recall": -0.05,
    "precision": 1.42,
    "shares_a_term": -0.98,
    "spelled_alike": 2.69,
    "spelled_within": 0.21,
    "length": 0.49,
    "cosine": 1.25,
    "entails": 0.26,
    "contradicts": -1.05,
    "entailed": 0.43,
}
PASSAGE_CHARACTERS, PASSAGES_READ = 450, 2
DOUBT = 0.6
PLAUSIBLE = "Question: {question}\nAnswer: {answer}\nIs this a plausible answer to the question? yes or no"
EVEN_CHANCE = 0.12  # the reader is slow to say yes: answers of the right kind mostly get more than this
PHRASE_WORDS = 6  # an answer up to this long is a phrase, which is no sentence for an entailment model
_NUMBER_WORDS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
# An opinion or a memory of the speaker's own. "I have booked it" is neither.
_PERSONAL = re.compile(
    r"\b(?:my|me too|i(?: am|'m) (?:a|an|not)|i(?:'ve| have) (?:a|an|never|been|heard|seen|always)"
    r"|i (?:\w+ly |also |just )?(?:love|like|hate|enjoy|prefer|think|believe|guess|bet|wish|used to"
    r"|was|went|had|heard|know|never|always|do|don't))\b",
    re.I,
)
_FIRST_PERSON = {"you are": "I am", "you're": "I'm", "your": "my", "you": "I"}
Features = dict[str, np.ndarray]


class LocalJudge(Judge):
    deterministic = True

    def __init__(self, entailment: CrossEncoder, reranker: CrossEncoder, embedder: Embedder, reader: Seq2Seq) -> None:
        self._entailment, self._reranker, self._embedder, self._reader = entailment, reranker, embedder, reader
        self.models = entailment, reranker, embedder, reader
        self.identity = f"local {METHOD_VERSION}: {', '.join(model.identity for model in self.models)}"

    def faithfulness(self, answers: Sequence[Answered]) -> Scores:
        claims = [[] if _is_phrase(answered.answer) else claims_of(answered.answer) for answered in answers]
        each = [
            Answered(answered.exam, claim) for answered, found in zip(answers, claims, strict=True) for claim in found
        ]
        support = iter(_support(self.support_features(each)) if each else [])
        scores: list[Score | Unscored] = []
        for answered, found in zip(answers, claims, strict=True):
            if _is_phrase(answered.answer):
                share = _phrase_support(answered)
                scores.append(Score(share, f"{share:.0%} of its words stand together in one message"))
            elif found:
                values = [next(support) for _ in found]
                weakest = found[int(np.argmin(values))]
                scores.append(Score(float(np.mean(values)), f'least supported ({min(values):.2f}): "{weakest[:200]}"'))
            else:
                scores.append(Unscored("the answer makes no claim"))
        return scores

    def support_features(self, claims: Sequence[Answered]) -> Features:
        premises, rows = [], []
        for claim in claims:
            wanted, pieces = _terms(claim.answer), _context_passages(claim.exam.context)
            best = heapq.nlargest(PASSAGES_READ, range(len(pieces)), key=lambda i: len(wanted & _terms(pieces[i])))
            premises.append(" ".join(pieces[index] for index in sorted(best)))
            anywhere = frozenset().union(*(wanted & _terms(piece) for piece in pieces))

            rows.append(
                {
                    "terms_in_history": _share(wanted, anywhere),
                    "pairs_in_passages": _share(_pairs(claim.answer), _pairs(premises[-1])),
                    "new_number": any(term[0].isdigit() and len(term) > 1 for term in wanted - anywhere),
                    "personal": bool(_PERSONAL.search(claim.answer)),
                }
            )
        pairs = [
            (premise, _in_their_words(claim.answer[:600], premise))
            for premise, claim in zip(premises, claims, strict=True)
        ]
        return _columns(rows) | {
            "entailed": self._entailment.probabilities(pairs, "entailment"),
            "contradicted": self._entailment.probabilities(pairs, "contradiction"),
        }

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
        cases = list({(a.exam.question, a.answer, r): None for a in answers for r in a.exam.references})
        chance = {case: plain for case in cases if (plain := plain_agreement(*case)) is not None}
        if unclear := [case for case in cases if case not in chance]:
            chance |= dict(zip(unclear, _probability(AGREEMENT_WEIGHTS, self.agreement_features(unclear)), strict=True))
        best = [max(chance[a.exam.question, a.answer, r] for r in a.exam.references) for a in answers]
        return [Score(float(value >= 0.5), f"{value:.0%} likely to agree with the reference") for value in best]

    def agreement_features(self, cases: Sequence[tuple[str, str, str]]) -> Features:
        """Each case is a question, an answer and a reference."""
        rows = []
        for question, answer, reference in cases:
            given, wanted = _terms(answer) - _terms(question), _terms(reference) - _terms(question) or _terms(reference)

            vectors = [rows_[0] for rows_ in self._embedder.windows([answer, reference])]
            rows.append(
                {
                    "recall": _share(wanted, _terms(answer)),
                    "precision": _share(given, wanted),
                    "shares_a_term": bool(given & wanted),
                    "spelled_alike": _share(_trigrams(reference), _trigrams(answer)),
                    "spelled_within": _share(_trigrams(answer), _trigrams(reference)),
                    "length": np.log1p(len(answer.split())),
                    "cosine": float(vectors[0] @ vectors[1]),
                }
            )
        forth = [(f"{q[-300:]} {answer[:600]}", f"{q[-300:]} {reference[:600]}") for q, answer, reference in cases]
        return _columns(rows) | {
            "entails": self._entailment.probabilities(forth, "entailment"),
            "contradicts": self._entailment.probabilities(forth, "contradiction"),
            "entailed": self._entailment.probabilities([(b, a) for a, b in forth], "entailment"),
        }


def _in_their_words(claim: str, premise: str) -> str:
    """The user said "my train" and the answer says "your train", which the entailment model calls a contradiction."""
    if "user: " not in premise:
        return claim
    return re.sub(
        r"\b(?:you are|you're|your|you)\b", lambda found: _FIRST_PERSON[found[0].lower()], claim, flags=re.I | re.A
    )


def _support(features: Features) -> np.ndarray:
    """Invented numbers and contradictions are rare in labelled sets, but they are what a lost message causes."""
    doubts = (1 - DOUBT * features["new_number"]) * (1 - DOUBT * features["contradicted"] ** 2)
    return np.asarray(_probability(SUPPORT_WEIGHTS, features) * doubts)


def claims_of(answer: str) -> list[str]:
    """A question, or a sentence that declines to answer, claims nothing."""
    return [s for s in sentences(answer) if len(_terms(s)) > 1 and not s.endswith("?") and not abstains(s)]


def plain_agreement(question: str, answer: str, reference: str) -> float | None:
    """What needs no model. An id that is one character off is wrong, though it embeds almost alike."""
    if _normal(answer) == _normal(reference):
        return 1.0
    if identifiers(reference) == [reference.strip()] and not reference[0].isdigit():
        return float(f" {_normal(reference)} " in f" {_normal(answer)} ")
    given, wanted = (set(re.findall(r"\d+", _normal(text))) for text in (answer, reference))
    if given - wanted - set(re.findall(r"\d+", question)) and wanted - given:
        return 0.0
    if _normal(reference) in ("yes", "no") and _normal(answer).partition(" ")[0] in ("yes", "no"):
        return float(_normal(answer).partition(" ")[0] == _normal(reference))
    return None


def _normal(text: str) -> str:
    found = words(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return " ".join(
        str(_NUMBER_WORDS.index(w)) if w in _NUMBER_WORDS else w for w in found if w not in ("a", "an", "the")
    )


def _is_phrase(answer: str) -> bool:
    return len(answer.split()) <= PHRASE_WORDS


def _phrase_support(answered: Answered) -> float:
    """The share of a phrase that one passage holds. Yes and no rest on the question's words."""
    wanted = _terms(answered.answer) - {"yes", "no"} or _terms(answered.exam.question)
    return max((_share(wanted, _terms(piece)) for piece in _context_passages(answered.exam.context)), default=0.0)


def _context_passages(context: Sequence[str]) -> list[str]:
    return [piece for line in context for piece in _passages(line)]


@lru_cache(maxsize=20_000)
def _passages(line: str) -> list[str]:
    return passages(line, PASSAGE_CHARACTERS)


@lru_cache(maxsize=40_000)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(_normal(text)) if text.isascii() else terms(text))


def _pairs(text: str) -> frozenset[str]:
    found = words(text)
    return frozenset(map(" ".join, itertools.pairwise(found)))


def _trigrams(text: str) -> frozenset[str]:
    spaced = f" {_normal(text)} "
    return frozenset(spaced[start : start + 3] for start in range(len(spaced) - 2))


def _share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / max(1, len(wanted))


def _columns(rows: Sequence[Mapping[str, object]]) -> Features:
    return {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}


def _probability(weights: Mapping[str, float], features: Features) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-weights["bias"] - sum(weights[name] * x for name, x in features.items()))))
