"""Whether an answer agrees with a reference."""

import re
from collections.abc import Sequence

import numpy as np

from prunebench.judges.features import Features, columns, normal, share, term_set
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import Embedder
from prunebench.text import identifiers

# Log-odds that people accept an answer. `python -m benchmarks.fit_judge` fits them.
WEIGHTS = {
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


def features(entailment: CrossEncoder, embedder: Embedder, cases: Sequence[tuple[str, str, str]]) -> Features:
    """Each case is a question, an answer and a reference."""
    rows = []
    for question, answer, reference in cases:
        given = term_set(answer) - term_set(question)
        wanted = term_set(reference) - term_set(question) or term_set(reference)
        vectors = [windows[0] for windows in embedder.windows([answer, reference])]
        rows.append(
            {
                "recall": share(wanted, term_set(answer)),
                "precision": share(given, wanted),
                "shares_a_term": bool(given & wanted),
                "spelled_alike": share(_trigrams(reference), _trigrams(answer)),
                "spelled_within": share(_trigrams(answer), _trigrams(reference)),
                "length": np.log1p(len(answer.split())),
                "cosine": float(vectors[0] @ vectors[1]),
            }
        )
    forth = [(f"{q[-300:]} {answer[:600]}", f"{q[-300:]} {reference[:600]}") for q, answer, reference in cases]
    return columns(rows) | {
        "entails": entailment.probabilities(forth, "entailment"),
        "contradicts": entailment.probabilities(forth, "contradiction"),
        "entailed": entailment.probabilities([(b, a) for a, b in forth], "entailment"),
    }


def plain_agreement(question: str, answer: str, reference: str) -> float | None:
    """What needs no model. An id that is one character off is wrong, though it embeds almost alike."""
    if normal(answer) == normal(reference):
        return 1.0
    if identifiers(reference) == [reference.strip()] and not reference[0].isdigit():
        return float(f" {normal(reference)} " in f" {normal(answer)} ")
    given, wanted = (set(re.findall(r"\d+", normal(text))) for text in (answer, reference))
    if given - wanted - set(re.findall(r"\d+", question)) and wanted - given:
        return 0.0
    if normal(reference) in ("yes", "no") and normal(answer).partition(" ")[0] in ("yes", "no"):
        return float(normal(answer).partition(" ")[0] == normal(reference))
    return None


def _trigrams(text: str) -> frozenset[str]:
    spaced = f" {normal(text)} "
    return frozenset(spaced[start : start + 3] for start in range(len(spaced) - 2))
