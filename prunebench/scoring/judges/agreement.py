"""Whether an answer agrees with a reference."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from prunebench.models.cross_encoder import CrossEncoder
from prunebench.scoring.judges.features import Features, columns, normal, probability, share, term_set, tokens
from prunebench.scoring.values import identifiers

# Log-odds that people accept an answer. `python -m benchmarks.fit_judge` fits them.
WEIGHTS = {
    "bias": -0.7,
    "terms_wanted": 0.62,
    "spelled_alike": 0.58,
    "matches": 0.15,
    "matches_as_asked": 0.16,
}
PHRASE_WORDS = 6  # an answer up to this long is a phrase, which is no sentence for an entailment model
# Kinds of value in which a near miss is wrong, though models find the two alike.
_EXACT_KINDS = (
    re.compile(r"(?<!\S)-?\d+(?:\.\d+)?(?![\d.])"),
    re.compile(r"\b(?:\d+[a-z]|[a-z]+\d+)\b"),  # a seat or a gate
    re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day"),
    re.compile(r"\b(?:january|february|march|april|may|june|july|august|september|october|november|december)\b"),
)
_NAME = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+\b")
_DENIES = r"\b(?:not|no|never|t|longer|than|instead of|used to \w+)(?: \w+){0,2} "


class Pair(NamedTuple):
    question: str
    answer: str
    reference: str


class Agreement(NamedTuple):
    chance: float
    reason: str


def is_phrase(answer: str) -> bool:
    return len(answer.split()) <= PHRASE_WORDS


def agreements(pairs: Sequence[Pair], reranker: CrossEncoder, entailment: CrossEncoder) -> dict[Pair, Agreement]:
    """The models weigh only the pairs that the words leave unclear."""
    found = {pair: plain for pair in pairs if (plain := plain_agreement(pair))}
    if unclear := [pair for pair in dict.fromkeys(pairs) if pair not in found]:
        for pair, chance in zip(unclear, probability(WEIGHTS, features(reranker, unclear)), strict=True):
            found[pair] = Agreement(chance, f'{chance:.0%} likely to mean the same as "{pair.reference[:100]}"')
    # Sentences can be alike in their words and still say the opposite.
    alike = [pair for pair in dict.fromkeys(unclear) if found[pair].chance >= 0.5 and not is_phrase(pair.answer)]
    stated = [(answer[:600], f"{question[-300:]} {reference[:600]}") for question, answer, reference in alike]
    for pair, chance in zip(alike, entailment.probabilities(stated, "contradiction") if alike else (), strict=True):
        if chance > 0.9:
            found[pair] = Agreement(0.0, f'contradicts the reference, "{pair.reference[:100]}"')
    return found


def features(reranker: CrossEncoder, pairs: Sequence[Pair]) -> Features:
    rows = []
    for question, answer, reference in pairs:
        wanted, given = _beyond(question, reference), _beyond(question, answer)
        rows.append(
            {
                "terms_wanted": share(given, wanted),
                "spelled_alike": share(_trigrams(reference), _trigrams(answer)),
            }
        )
    cut = [(question[-300:], answer[:600], reference[:600]) for question, answer, reference in pairs]
    return columns(rows) | {
        "matches": reranker.scores([(r, a) for _, a, r in cut]),
        "matches_as_asked": reranker.scores([(f"{q} {r}", f"{q} {a}") for q, a, r in cut]),
    }


def plain_agreement(pair: Pair) -> Agreement | None:
    """What needs no model."""
    quoted = f'"{pair.reference[:100]}"'
    given, wanted = normal(pair.answer), normal(pair.reference)
    if given == wanted:
        return Agreement(1.0, "the same as the reference")
    if wanted in ("yes", "no"):
        first = given.partition(" ")[0]
        return (
            Agreement(float(first == wanted), f"says {first}, and the reference is {quoted}")
            if first in ("yes", "no")
            else None
        )
    if gives_another_value(pair):
        return Agreement(0.0, f"gives another value than the reference, {quoted}")
    if holds_the_reference(pair):
        return Agreement(1.0, f"holds the reference, {quoted}")
    if re.search(_DENIES + re.escape(wanted) + r"(?!\S)", given):
        return Agreement(0.0, f"denies the reference, {quoted}")
    return None


def holds_the_reference(pair: Pair) -> bool:
    """Word for word, and neither denied nor offered as one of several."""
    given, wanted = f" {normal(pair.answer)} ", f" {normal(pair.reference)} "
    if wanted not in given or not term_set(pair.reference) or wanted in (" yes ", " no "):
        return False
    is_one_of_several = f"{wanted}or " in given or f" or{wanted}" in given
    return not is_one_of_several and not re.search(_DENIES + re.escape(wanted[1:]), given)


def gives_another_value(pair: Pair) -> bool:
    """An id that is one character off is wrong, however alike it looks. So is half of a name."""
    asked, given, wanted = map(normal, pair)
    reference = pair.reference.strip()
    if identifiers(reference) == [reference] and not reference[0].isdigit():
        return f" {wanted} " not in f" {given} "
    for kind in _EXACT_KINDS:
        in_question, in_answer, in_reference = (set(kind.findall(text)) for text in (asked, given, wanted))
        if in_answer - in_reference - in_question and in_reference - in_answer:
            return True
    name = set(tokens(reference)) if _NAME.fullmatch(reference) else set()
    others = (set(tokens(other)) for other in _NAME.findall(pair.answer))
    return not name <= set(given.split()) and any(len(other) == len(name) == len(other & name) + 1 for other in others)


def off_by_one(answer: str, reference: str) -> bool:
    given, wanted = (re.search(r"(\d+) (day|week|month|year)", normal(text)) for text in (answer, reference))
    return bool(given and wanted and given[2] == wanted[2] and abs(int(given[1]) - int(wanted[1])) == 1)


def _beyond(question: str, text: str) -> frozenset[str]:
    return term_set(text) - term_set(question) or term_set(text)


def _trigrams(text: str) -> frozenset[str]:
    spaced = f" {normal(text)} "
    return frozenset(spaced[start : start + 3] for start in range(len(spaced) - 2))
