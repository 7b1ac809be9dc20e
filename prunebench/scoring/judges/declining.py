"""Whether a statement declines to answer: a classifier, fitted at first use on the model-labelled `examples/`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from prunebench.history.text import sentences
from prunebench.models import hub
from prunebench.models.embedder import Embedder

EXAMPLES = Path(__file__).with_name("examples")
STATEMENT_CHARACTERS = 300
ASKED_ABOUT = "Quinn"  # in the examples, the name that the question holds
_NAME = re.compile(r"\b[A-Z][a-z]{2,}\b")
_TURNS = re.compile(r";\s+|\s[—–]\s|,\s+(?=(?:but|so|though|although|however|only|just|since|and (?:I|it))\b)")


def statements(answer: str) -> list[str]:
    """Its sentences, each cut where it takes a turn, as in "I'm not sure, but it was Lisbon"."""
    return [part for sentence in sentences(answer) for part in _TURNS.split(sentence) if part.strip()]


def in_context(statement: str, question: str) -> str:
    """With the question's names marked. "It was Tom, not Ann" declines if the question was about Ann."""
    names = _NAME.findall(question.partition(" ")[2])
    return _NAME.sub(lambda name: ASKED_ABOUT if name[0] in names else name[0], statement)


class Declining:
    """It weighs a statement's meaning, by its embedding, together with its wording, which shows a negation better."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._fitted = hub.Lazy(self._fit)

    def __call__(self, texts: Sequence[str]) -> list[bool]:
        if not texts:
            return []
        wording, classifier = self._fitted()
        return list(classifier.predict(self._features(wording, texts)).tolist())

    def _fit(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression

        declines, others = (
            (EXAMPLES / name).read_text("utf-8").splitlines() for name in ("declines.txt", "others.txt")
        )
        texts, labels = declines + others, [True] * len(declines) + [False] * len(others)
        wording = TfidfVectorizer(analyzer=_words_and_pairs, min_df=2).fit(texts)
        return wording, LogisticRegression(C=10, max_iter=1000).fit(self._features(wording, texts), labels)

    def _features(self, wording: Any, texts: Sequence[str]) -> np.ndarray:
        texts = [text[:STATEMENT_CHARACTERS] for text in texts]
        meanings = [windows[0] for windows in self._embedder.windows(texts)]
        return np.hstack([meanings, wording.transform(texts).toarray()])


def _words_and_pairs(text: str) -> list[str]:
    spelled_out = re.sub(r"n['’]t\b|(?<=can)not\b", " not", text.lower())
    found = [word.removesuffix("s").removesuffix("ed") for word in re.findall(r"[a-z]+", spelled_out)]
    return [*found, *map(" ".join, pairwise(found))]
