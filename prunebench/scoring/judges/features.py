"""What support and agreement share: normalised words, entailment, and features weighed into a probability."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from prunebench.history.text import terms, words
from prunebench.models.seq2seq import Seq2Seq

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
ENTAILS = "Premise: {}\nHypothesis: {}\nDoes the premise entail the hypothesis? yes or no"
Features = dict[str, np.ndarray]


def normal(text: str) -> str:
    found = words(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return " ".join(
        str(_NUMBER_WORDS.index(w)) if w in _NUMBER_WORDS else w for w in found if w not in ("a", "an", "the")
    )


@lru_cache(maxsize=40_000)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(normal(text)) if text.isascii() else terms(text))


def share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / max(1, len(wanted))


def entailment_chances(reader: Seq2Seq, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    return np.array(reader.yes_probabilities([ENTAILS.format(*pair) for pair in pairs]))


def columns(rows: Sequence[Mapping[str, object]]) -> Features:
    return {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}


def probability(weights: Mapping[str, float], features: Features) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-weights["bias"] - sum(weights[name] * x for name, x in features.items()))))
