"""Word vectors, so that a question about pets finds the message about a puppy."""

import threading
from collections.abc import Sequence

import numpy as np

from prunebench.history import History
from prunebench.history.columns import Ragged
from prunebench.history.messages import Message
from prunebench.history.text import STOPWORDS, words
from prunebench.models.embedder import Embedder, embedded_text

WORDS_A_MESSAGE, WORDS_A_QUERY = 300, 24
CHARACTERS_READ = 20_000


def plain_words(text: str) -> list[str]:
    """Ids and numbers are left to exact matching, since their vectors say nothing."""
    return [word for word in dict.fromkeys(words(text)) if word.isalpha() and len(word) <= 30 and word not in STOPWORDS]


class Vocabulary:
    """The words of one conversation, each embedded once. Row 0 stands for no word, and is like nothing."""

    def __init__(
        self,
    ) -> None:
        self._lock = threading.Lock()
        self._row_of = {"": 0}
        self.vectors = np.zeros((1, 1), dtype=np.float32)

    def rows(self, texts: Sequence[Sequence[str]], embedder: Embedder) -> list[np.ndarray]:
        with self._lock:
            if new := list(dict.fromkeys(word for text in texts for word in text if word not in self._row_of)):
                fresh = np.array([windows[0] for windows in embedder.windows(new)])
                known = np.broadcast_to(self.vectors, (len(self.vectors), fresh.shape[1]))
                self.vectors = np.concatenate([known, fresh])
                self._row_of |= {word: row for row, word in enumerate(new, len(known))}
            return [np.array([self._row_of[word] for word in text or [""]]) for text in texts]


def word_likeness(history: History, query: Sequence[str], embedder: Embedder) -> np.ndarray:
    """A row for each message and a column for each query word: the cosine of the message's closest word."""
    vocabulary = history.lasting.of(Vocabulary, embedder)
    said, asked = history.column(_look_up, vocabulary, embedder), vocabulary.rows([query[-WORDS_A_QUERY:]], embedder)[0]
    vectors = vocabulary.vectors
    cosines = np.vecdot(vectors[:, None], vectors[asked])
    return np.maximum.reduceat(cosines[said.rows], said.bounds[:-1])


def _look_up(messages: Sequence[Message], vocabulary: Vocabulary, embedder: Embedder) -> Ragged:
    texts = [plain_words(embedded_text(message)[:CHARACTERS_READ])[:WORDS_A_MESSAGE] for message in messages]
    return Ragged.of(vocabulary.rows(texts, embedder))
