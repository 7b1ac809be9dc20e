"""What support and agreement share: normalised words, and features weighed into a probability."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np
from scipy.special import expit
from text_to_num import alpha2digit

from prunebench.history.text import STOPWORDS, passages, stem, words

Features = dict[str, np.ndarray]
_NUMBER_WORDS = {"zero": "0", "one": "1", "two": "2", "three": "3"}
_ARTICLES = ("a", "an", "the")
_MODAL_MAY = re.compile(r"(?<!\d )\bmay\b(?= [a-z])")
# A dash is a sign only before a number that stands alone, and not in "A-12", "3-5" or a list's "- 4".
_NUMBER = re.compile(
    r"(?P<sign>(?<![^\s(\[$€£=:*])[-−–][$€£]?|\b(?:minus|negative) )?"
    r"(?<![\w.])(?P<digits>(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?:st|nd|rd|th)?(?!\w|\.\d)",
    re.I,
)


@lru_cache(maxsize=40_000)
def tokens(text: str) -> tuple[str, ...]:
    """Its words, with each number in one spelling: "2.50" and "2.5" are the same, and "-18" is not "18"."""
    pieces = passages(_MODAL_MAY.sub("might", text), 1000)  # the parser of number words slows down on a long text
    text = " ".join(alpha2digit(piece, "en", threshold=4) for piece in pieces)
    found, end = [], 0
    for number in _NUMBER.finditer(text):
        value = Decimal(number["digits"].replace(",", ""))
        plain = f"{value:f}".rstrip("0").rstrip(".") if "." in number["digits"] else f"{value:f}"
        found += [*words(text[end : number.start()]), f"-{plain}" if number["sign"] else plain]
        end = number.end()
    return tuple(_NUMBER_WORDS.get(word, word) for word in found + words(text[end:]) if word not in _ARTICLES)


def normal(text: str) -> str:
    return " ".join(tokens(text))


@lru_cache(maxsize=40_000)
def term_set(text: str) -> frozenset[str]:
    return frozenset(stem(token) for token in tokens(text) if token not in STOPWORDS)


def share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / max(1, len(wanted))


def log_odds(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(1e-4, 1 - 1e-4)
    return np.asarray(np.log(chances / (1 - chances)))


def columns(rows: Sequence[Mapping[str, object]]) -> Features:
    return {name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]}


def probability(weights: Mapping[str, float], features: Features) -> np.ndarray:
    weighed = sum(weight * features[name] for name, weight in weights.items() if name != "bias")
    return np.asarray(expit(weights["bias"] + weighed))
