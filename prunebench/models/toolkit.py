"""The models that a pruner may use."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

from prunebench.history.tokens import Tokenizer
from prunebench.models.cache import Cache, MemoryCache
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import Embedder, LocalEmbedder
from prunebench.models.endpoint import Endpoint, EndpointEmbedder
from prunebench.models.seq2seq import DEFAULT_PRUNER, DEFAULT_SUMMARISER, Seq2Seq


class Model(Hashable, Protocol):
    name: str
    remote: bool

    @property
    def identity(self) -> str:
        """All that tells this model from another. Reading it fails if a local model cannot be downloaded."""

    def load(self) -> None:
        """Get ready now, and not at the first use."""


class LanguageModel(Model, Protocol):
    def complete(self, prompts: Sequence[str], max_tokens: int) -> list[str]: ...

    def yes_probabilities(self, prompts: Sequence[str]) -> list[float]: ...

    def summarise(self, text: str, max_tokens: int) -> str: ...


class Models:
    """The models that pruners use. Whatever is not given is the local default, which is loaded at first use.

    Args:
        cache: Where results are kept. By default that is in memory.
        tokenizer: Counts tokens for budgets.
        embedder: For `top_k`, `rir`, `hybrid` and `working_set`.
        reranker: For `hybrid` with `rerank`.
        pruner: The language model of `llm_prompt`.
        summariser: The language model that writes summaries.

    Example:
        Models(summariser=Endpoint(base_url="https://api.openai.com/v1", model="gpt-5.6-luna"))
    """

    def __init__(
        self,
        *,
        cache: Cache | None = None,
        tokenizer: Tokenizer | None = None,
        embedder: Embedder | None = None,
        reranker: CrossEncoder | None = None,
        pruner: LanguageModel | None = None,
        summariser: LanguageModel | None = None,
    ) -> None:
        self.cache = cache = cache or MemoryCache()
        self.tokenizer = tokenizer or Tokenizer()
        self.embedder = embedder or LocalEmbedder(cache)
        self.reranker = reranker or CrossEncoder(cache)
        self.pruner = pruner or Seq2Seq(cache, DEFAULT_PRUNER)
        self.summariser = summariser or Seq2Seq(cache, DEFAULT_SUMMARISER)

    @classmethod
    def named(cls, models: Mapping[Any, str | dict[str, Any]]) -> "Models":
        """For each role, a local model's name or an endpoint's settings."""
        cache = MemoryCache()
        local = {"embedder": LocalEmbedder, "pruner": Seq2Seq, "summariser": Seq2Seq}
        built: dict[str, Any] = {}
        for role, model in models.items():
            if role == "tokenizer":
                built[role] = Tokenizer(str(model))
            elif isinstance(model, str):
                built[role] = local[role](cache, model)
            else:
                endpoint = Endpoint(cache=cache, role=role, **model)
                built[role] = EndpointEmbedder(endpoint) if role == "embedder" else endpoint
        return cls(cache=cache, **built)
