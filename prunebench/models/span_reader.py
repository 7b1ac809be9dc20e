"""An extractive question-answering model: it marks the words of a text that answer a question."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prunebench import downloads
from prunebench.errors import ConfigError
from prunebench.models import hub
from prunebench.models.cache import Cache, through_cache
from prunebench.models.pretrained import Pretrained

DEFAULT_READER = "deepset/tinyroberta-squad2"
LONGEST_ANSWER = 20  # tokens
QUESTION_CHARACTERS = 400


class Span(NamedTuple):
    start: int  # in characters of the text
    end: int
    confidence: float  # the log-odds of this answer against the text holding none


class SpanReader:
    remote = False

    def __init__(self, cache: Cache, name: str = DEFAULT_READER, device: str = "cpu") -> None:
        self.name, self._cache, self._device = name, cache, hub.resolve_device(device)
        self._loaded = hub.LocalModel(name, Pretrained, "AutoModelForQuestionAnswering", self._device)

    @property
    def identity(self) -> str:
        # Transformers would give any other model an untrained answering head, and say nothing.
        if "ForQuestionAnswering" not in downloads.file(self.name, "config.json").read_text("utf-8"):
            raise ConfigError(f"{self.name} is no question-answering model; set reader to one like {DEFAULT_READER}")
        return self._loaded.identity()

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[Span]:
        """The best span for each pair of a question and a text."""

        def compute(missing: list[tuple[str, str]]) -> list[bytes]:
            return [json.dumps(span).encode() for span in self._loaded().run(missing, self._spans)]

        asked = [(question[-QUESTION_CHARACTERS:], text) for question, text in pairs]
        results = through_cache(self._cache, f"span {self._loaded.cache_name}", asked, compute)
        return [Span(*json.loads(stored.value)) for stored in results]

    def _spans(self, batch: Any) -> list[Span]:
        output = self._loaded().model(**batch)
        starts, ends = output.start_logits.cpu().numpy(), output.end_logits.cpu().numpy()
        return list(map(_best_span, batch.encodings, starts, ends))


def _best_span(encoding: Any, starts: np.ndarray, ends: np.ndarray) -> Span:
    """As in SQuAD 2.0, the first token stands for no answer."""
    tokens = np.flatnonzero([sequence == 1 for sequence in encoding.sequence_ids])
    if not len(tokens):
        return Span(0, 0, -np.inf)
    lengths = tokens[None, :] - tokens[:, None]
    scores = np.where((lengths >= 0) & (lengths < LONGEST_ANSWER), starts[tokens, None] + ends[None, tokens], -np.inf)
    first, last = np.unravel_index(scores.argmax(), scores.shape)
    confidence = round(float(scores.max() - starts[0] - ends[0]), 2)
    return Span(encoding.offsets[tokens[first]][0], encoding.offsets[tokens[last]][1], confidence)
