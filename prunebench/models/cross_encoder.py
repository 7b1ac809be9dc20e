"""Models that score a pair of texts: the reranker and the entailment model."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.errors import ConfigError, require
from prunebench.models import hub
from prunebench.models.cache import Cache, key_of, through_cache
from prunebench.models.onnx import OnnxEncoder
from prunebench.models.usage import Usage, record

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_ENTAILMENT = "cross-encoder/nli-deberta-v3-small"
WINDOW = 512
Pair = tuple[str, str]


class CrossEncoder:
    remote = False

    def __init__(
        self, cache: Cache, name: str = DEFAULT_RERANKER, device: str = "cpu", precision: str = "float32"
    ) -> None:
        self.name = name
        self._cache = cache
        self._device = hub.resolve_device(device)
        self._precision = precision if self._device == "cpu" else "float32"
        self._predict = hub.Lazy(self._load)

    @property
    def identity(self) -> str:
        return hub.identity(self.name, self._precision)

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._logits(pairs)[:, 0] if pairs else np.zeros(0)

    def probabilities(self, pairs: Sequence[Pair], label: str) -> np.ndarray:
        labels = json.loads(downloads.file(self.name, "config.json").read_text())["id2label"]
        columns = [int(index) for index, name in labels.items() if name.lower() == label]
        if not columns:
            raise ConfigError(f"{self.name} has no '{label}' label; choose an entailment (NLI) model")
        if not pairs:
            return np.zeros(0)
        odds = np.exp(self._logits(pairs).astype(float))
        return odds[:, columns[0]] / odds.sum(axis=1)

    def _logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        def compute(missing: list[Pair]) -> list[bytes]:
            return [np.asarray(row, dtype="<f4").tobytes() for row in self._predict()(missing)]

        results = through_cache(self._cache, f"pair {self.identity}", pairs, compute)
        record(Usage(key_of(self.name, pairs[0], len(pairs)), sum(stored.seconds for stored in results)))
        return np.frombuffer(b"".join(stored.value for stored in results), dtype="<f4").reshape(len(pairs), -1)

    def prepare(self) -> None:
        hub.convert(filter(None, [self.conversion]))

    @property
    def conversion(self) -> hub.Conversion | None:
        runtime = "onnx-int8" if self._precision == "int8" else "onnx"
        return hub.Conversion(self.name, runtime) if self._device == "cpu" else None

    def _load(self) -> Callable[[list[Pair]], Any]:
        if not self.conversion:
            library, unchanged = require("sentence_transformers", "local"), require("torch", "local").nn.Identity()
            with downloads.loading(self.name):
                model = library.CrossEncoder(self.name, device=self._device, **downloads.pinned(self.name))
            return lambda pairs: model.predict(pairs, activation_fn=unchanged, show_progress_bar=False)
        folder = hub.converted(*self.conversion)
        encoder, tokenizer = OnnxEncoder(folder / "model.onnx"), downloads.tokenizer(folder / "tokenizer.json", WINDOW)
        return lambda pairs: encoder.run_all([tokenizer.encode(*pair) for pair in pairs])
