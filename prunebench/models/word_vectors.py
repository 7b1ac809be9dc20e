"""The first layer of an encoder: a vector for each piece of a word. It tells that "mum" is near "mother"."""

from functools import lru_cache
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.history.text import STOPWORDS, words
from prunebench.models import hub


class WordVectors:
    remote = False

    def __init__(self, name: str) -> None:
        self.name = name
        self._loaded = hub.Lazy(self._load)
        self._pieces = lru_cache(maxsize=40_000)(self._read_pieces)

    @property
    def identity(self) -> str:
        return hub.identity(self.name, "float32")

    @property
    def conversion(self) -> hub.Conversion:
        return hub.Conversion(self.name, "words")

    def closest(self, question: str, texts: list[str]) -> np.ndarray:
        """A row for each text: how near its nearest piece is to each piece of the question, as a cosine."""
        table, _ = self._loaded()
        pieces = [self._pieces(text) for text in texts]
        starts = np.cumsum([0, *map(len, pieces[:-1])])
        distinct, places = np.unique(np.concatenate(pieces), return_inverse=True)
        cosines = np.einsum("pd,qd->pq", table[distinct], table[self._pieces(question)])
        return np.asarray(np.maximum.reduceat(cosines[places], starts))

    def _read_pieces(self, text: str) -> np.ndarray:
        _, tokenizer = self._loaded()
        telling = " ".join(word for word in words(text) if word not in STOPWORDS)
        return np.unique(tokenizer.encode(telling, add_special_tokens=False).ids or [0])

    def _load(self) -> tuple[np.ndarray, Any]:
        folder = hub.converted(*self.conversion)
        return np.load(folder / "vectors.npy", mmap_mode="r"), downloads.tokenizer(folder / "tokenizer.json")
