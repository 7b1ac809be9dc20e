"""The reranker, which scores how well a text answers a query."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prunebench.errors import require
from prunebench.models import hub
from prunebench.models.cache import Cache, key_of, through_cache
from prunebench.models.usage import Usage, record
from prunebench.status import announce

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
WINDOW, BATCH = 512, 8
Pair = tuple[str, str]


class CrossEncoder:
    remote = False

    def __init__(self, cache: Cache, name: str = DEFAULT_RERANKER, device: str = "cpu") -> None:
        self.name, self._cache, self._device = name, cache, hub.resolve_device(device)
        self._loaded = hub.LocalModel(name, _load, self._device)

    @property
    def identity(self) -> str:
        return self._loaded.identity()

    def load(self) -> None:
        self._loaded()

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._logits(pairs)[:, 0] if pairs else np.zeros(0)

    def _logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        def compute(missing: list[Pair]) -> list[bytes]:
            unchanged = require("torch", "local").nn.Identity()
            logits = self._loaded().predict(missing, batch_size=BATCH, activation_fn=unchanged, show_progress_bar=False)
            return [np.asarray(row, dtype="<f4").tobytes() for row in logits]

        results = through_cache(self._cache, f"pair {self._loaded.cache_name}", pairs, compute)
        record(Usage(key_of(self.name, pairs[0], len(pairs)), sum(stored.seconds for stored in results)))
        return np.frombuffer(b"".join(stored.value for stored in results), dtype="<f4").reshape(len(pairs), -1)


def _load(name: str, device: str, **source: Any) -> Any:
    announce(f"Loading {name}")
    library = require("sentence_transformers", "local")
    return library.CrossEncoder(name, device=device, max_length=WINDOW, **source)
