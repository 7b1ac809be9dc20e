"""Embedders. A text longer than the model's window gets a vector for each window."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.errors import require
from prunebench.history import History
from prunebench.history.columns import Ragged
from prunebench.history.messages import Message
from prunebench.models import hub
from prunebench.models.cache import Cache, Stored, key_of, through_cache
from prunebench.models.onnx import OnnxEncoder
from prunebench.models.usage import Usage, record

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The default has a published export, so production needs no PyTorch: its repository, and its window.
PUBLISHED_ONNX = {DEFAULT_EMBEDDER: ("Xenova/all-MiniLM-L6-v2", 256)}
BATCH_TOKENS = 400

# The start of a tool's output says what it is. Embedding all of it would take minutes on an agent's history.
EMBEDDED_TOOL_CHARACTERS = 1000


def embedded_text(message: Message, tool_characters: int = EMBEDDED_TOOL_CHARACTERS) -> str:
    return message.attributed[: tool_characters if message.results or message.calls else None]


class Embedder(ABC):
    name: str
    remote = False

    def __eq__(self, other: object) -> bool:
        """By name, so that two copies share what is known of a history."""
        return isinstance(other, Embedder) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    @abstractmethod
    def identity(self) -> str: ...

    @abstractmethod
    def _stored(self, texts: Sequence[str]) -> list[Stored]: ...

    def load(self) -> None:  # noqa: B027
        """An endpoint has nothing to load."""

    def of_queries(self, queries: Sequence[str]) -> list[Stored]:
        """Some models embed a query otherwise than the texts that it searches."""
        return self._stored(queries)

    def windows(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [unpack(stored.value) for stored in self._stored(texts)]

    def seconds(self, texts: Sequence[str]) -> list[float]:
        """How long each text took to embed, whenever that was."""
        return [stored.seconds for stored in self._stored(texts)]

    def charge(self, texts: Sequence[str]) -> None:
        """A replay embeds texts long before they are due. This counts their time where production would spend it."""
        if not self.remote:
            for text, seconds in zip(texts, self.seconds(texts), strict=True):
                record(Usage(key_of(self.name, text), seconds))

    def vector(self, text: str) -> np.ndarray:
        stored = self.of_queries([text])[0]
        record(Usage(key_of(self.name, text), stored.seconds))
        return normalised(unpack(stored.value).mean(axis=0))

    def of_messages(self, history: History, tool_characters: int = EMBEDDED_TOOL_CHARACTERS) -> Ragged:
        return history.column(self._embed_each, self, tool_characters)

    @staticmethod
    def _embed_each(messages: Sequence[Message], embedder: "Embedder", tool_characters: int) -> Ragged:
        saved = [embedder._saved(message) for message in messages]
        fresh = iter(embedder.windows([embedded_text(m, tool_characters) for m in messages if not embedder._saved(m)]))
        return Ragged.of([normalised(np.array([v], dtype=np.float32)) if v else next(fresh) for v in saved])

    def charge_for_newest(self, history: History, tool_characters: int = EMBEDDED_TOOL_CHARACTERS) -> None:
        """The last reply and all that follows it are new since the request before."""
        newest = history.messages[max(history.reply_starts[-1:], default=0) :]
        self.charge([embedded_text(message, tool_characters) for message in newest if not self._saved(message)])

    def _saved(self, message: Message) -> Sequence[float] | None:
        """The vector that came with the message, if this embedder made it."""
        names = (self.name, self.name.removeprefix("sentence-transformers/"))
        return message.embedding[1] if message.embedding and message.embedding[0] in names else None

    def cosines(self, vectors: Ragged, query: str) -> np.ndarray:
        """Each text scores as its closest window."""
        # vecdot, unlike matmul, starts no threads to compete with the model's.
        return np.maximum.reduceat(np.vecdot(vectors.rows, self.vector(query)), vectors.bounds[:-1])


class LocalEmbedder(Embedder):
    def __init__(self, cache: Cache, name: str = DEFAULT_EMBEDDER, device: str = "cpu") -> None:
        self.name = name
        self._cache = cache
        self._device = hub.resolve_device(device)
        self._onnx = PUBLISHED_ONNX.get(name) if self._device == "cpu" else None
        self._torch = hub.LocalModel(name, _sentence_transformer, self._device, expects="modules.json")
        self._onnx_identity = hub.Lazy(lambda: f"{name}@{downloads.revision(PUBLISHED_ONNX[name][0])}")
        self._tokenizer = hub.Lazy(self._load_tokenizer)
        self._for_many = hub.Lazy(lambda: self._load_onnx(threads=1))
        self._for_one = hub.Lazy(lambda: self._load_onnx(threads=min(4, hub.cores())))

    @property
    def identity(self) -> str:
        return self._onnx_identity() if self._onnx else self._torch.identity()

    def _stored(self, texts: Sequence[str]) -> list[Stored]:
        return self._with_prompt(texts, "document", "passage", "corpus")

    def of_queries(self, queries: Sequence[str]) -> list[Stored]:
        return self._with_prompt(queries, "query")

    def load(self) -> None:
        self._tokenizer()
        if self._onnx:
            self._onnx_identity()
            self._for_one()
        with downloads.holding_off_forks:  # a run takes locks too
            self._compute(["ready"], prompt="")

    def _with_prompt(self, texts: Sequence[str], *names: str) -> list[Stored]:
        """With the first of these prompts that the model has, as sentence-transformers' own methods choose it."""
        prompts = {} if self.name in (DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER) else self._torch().prompts
        prompt = next(filter(None, map(prompts.get, names)), "")
        model = self.identity if self._onnx else self._torch.cache_name
        return through_cache(self._cache, f"embed {model}{prompt}", texts, partial(self._compute, prompt=prompt))

    def _compute(self, texts: list[str], prompt: str) -> list[bytes]:
        encodings = map(self._tokenizer().encode, texts)
        groups = [[encoding, *encoding.overflowing] for encoding in encodings]
        if self._onnx:
            return pack_each(self._by_onnx(list(chain.from_iterable(groups))), groups)
        pieces = [_covered(text, window) for text, group in zip(texts, groups, strict=True) for window in group]
        return pack_each(self._torch().encode(pieces, prompt=prompt or None, show_progress_bar=False), groups)

    def _by_onnx(self, windows: list[Any]) -> np.ndarray:
        states = [self._for_one().run(windows[0])] if len(windows) == 1 else self._for_many().run_all(windows)
        return np.array([state.mean(axis=0) for state in states])

    def _load_onnx(self, threads: int) -> OnnxEncoder:
        assert self._onnx
        return OnnxEncoder(downloads.file(self._onnx[0], "onnx/model.onnx"), threads, BATCH_TOKENS)

    def _load_tokenizer(self) -> Any:
        repository, window = self._onnx or (self.name, self._torch().max_seq_length)
        return downloads.tokenizer(repository, window)


def _sentence_transformer(name: str, device: str, **source: Any) -> Any:
    return require("sentence_transformers", "local").SentenceTransformer(name, device=device, **source)


def _covered(text: str, window: Any) -> str:
    spans = [span for span, special in zip(window.offsets, window.special_tokens_mask, strict=True) if not special]
    return text[spans[0][0] : spans[-1][1]] if spans else text


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def pack(rows: np.ndarray) -> bytes:
    return len(rows).to_bytes(4, "little") + normalised(rows).astype("<f4").tobytes()


def pack_each(vectors: np.ndarray, groups: Sequence[Sized]) -> list[bytes]:
    """A group is one text's windows, and `vectors` has a row for each window of each group."""
    return [pack(rows) for rows in np.split(vectors, np.cumsum(list(map(len, groups)))[:-1])]


def unpack(value: bytes) -> np.ndarray:
    return np.frombuffer(value, dtype="<f4", offset=4).reshape(int.from_bytes(value[:4], "little"), -1)
