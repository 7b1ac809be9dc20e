"""Whether an answer agrees with a reference."""

import re
from collections.abc import Sequence

from scipy.special import logit
from text_to_num import alpha2digit

from prunebench.history.text import identifiers, passages
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.scoring.judges.features import Features, columns, entailment_chances, normal, share, term_set

# Log-odds that people accept an answer. `python -m benchmarks.fit_judge` fits them.
WEIGHTS = {
    "bias": -0.14,
    "shares_a_term": -1.24,
    "spelled_alike": 0.96,
    "matches": 0.12,
    "matches_as_asked": 0.23,
    "follows": 0.32,
    "contradicts": -0.3,
}
# Kinds of value in which a near miss is wrong, though models find the two alike.
_EXACT_KINDS = (
    re.compile(r"\d+"),
    re.compile(r"\b(?:\d+[a-z]|[a-z]\d+)\b"),  # a seat or a gate
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"),
    re.compile(r"\b(?:january|february|march|april|may|june|july|august|september|october|november|december)\b"),
)
_MODAL_MAY = re.compile(r"(?<!\d )\bmay\b(?= [a-z])")


def features(
    entailment: CrossEncoder, reranker: CrossEncoder, reader: Seq2Seq, cases: Sequence[tuple[str, str, str]]
) -> Features:
    """Each case is a question, an answer and a reference."""
    rows = []
    for question, answer, reference in cases:
        wanted = term_set(reference) - term_set(question) or term_set(reference)
        rows.append(
            {
                "shares_a_term": bool((term_set(answer) - term_set(question)) & wanted),
                "spelled_alike": share(_trigrams(reference), _trigrams(answer)),
            }
        )
    cut = [(question[-300:], answer[:600], reference[:600]) for question, answer, reference in cases]
    stated = [(f'The answer to "{q}" is {r}.', f'The answer to "{q}" is {a}.') for q, a, r in cut]
    return columns(rows) | {
        "matches": reranker.scores([(r, a) for _, a, r in cut]),
        "matches_as_asked": reranker.scores([(f"{q} {r}", f"{q} {a}") for q, a, r in cut]),
        "follows": logit(entailment_chances(reader, stated).clip(1e-4, 1 - 1e-4)),
        "contradicts": entailment.probabilities([(f"{q} {a}", f"{q} {r}") for q, a, r in cut], "contradiction"),
    }


def plain_agreement(question: str, answer: str, reference: str) -> float | None:
    """What needs no model. An id that is one character off is wrong, however alike it looks."""
    asked, given, wanted = map(_canonical, (question, answer, reference))
    if given == wanted:
        return 1.0
    if identifiers(reference) == [reference.strip()] and not reference[0].isdigit():
        return float(f" {normal(reference)} " in f" {normal(answer)} ")
    for kind in _EXACT_KINDS:
        in_question, in_answer, in_reference = (set(kind.findall(text)) for text in (asked, given, wanted))
        if in_answer - in_reference - in_question and in_reference - in_answer:
            return 0.0
    if wanted in ("yes", "no") and given.partition(" ")[0] in ("yes", "no"):
        return float(given.partition(" ")[0] == wanted)
    return None


def off_by_one(answer: str, reference: str) -> bool:
    given, wanted = (re.search(r"(\d+) (day|week|month|year)", _canonical(text)) for text in (answer, reference))
    return bool(given and wanted and given[2] == wanted[2] and abs(int(given[1]) - int(wanted[1])) == 1)


def _canonical(text: str) -> str:
    """Numbers become digits. "First" to "third" stay words, since they seldom give a value."""
    pieces = passages(_MODAL_MAY.sub("might", text), 1000)  # the parser slows down on a long text
    return normal(" ".join(alpha2digit(piece, "en", threshold=4) for piece in pieces))


def _trigrams(text: str) -> frozenset[str]:
    spaced = f" {normal(text)} "
    return frozenset(spaced[start : start + 3] for start in range(len(spaced) - 2))
