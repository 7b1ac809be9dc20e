"""Endpoints for a plan. They send and store nothing, book what each call would take, and give a typical reply."""

import json
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from prunebench.history.tokens import Tokenizer
from prunebench.models.cache import Stored, key_of
from prunebench.models.embedder import pack
from prunebench.models.endpoint import Endpoint, EndpointEmbedder, Reply, S, T

PIECE_CHARACTERS = 2000
_schema: ContextVar[dict[str, Any] | None] = ContextVar("schema", default=None)


def reply(key: bytes, schema: dict[str, Any] | None = None) -> str:
    """Each call gets its own text, as if no two replies were alike. That makes the count an upper bound."""
    sentence = f"Yes, this stands in for sentence {key[:4].hex()} of a reply that the model has yet to write."
    return json.dumps(_instance(schema, schema, sentence)) if schema else " ".join([sentence] * 3)


class PiecewiseTokenizer(Tokenizer):
    """A judge's prompts open with the same long history. Counted in pieces, that is tokenised only once."""

    def count(self, text: str) -> int:
        pieces = (text[start : start + PIECE_CHARACTERS] for start in range(0, len(text), PIECE_CHARACTERS))
        return sum(map(super().count, pieces))


class StandIn(Endpoint):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.tokenizer = PiecewiseTokenizer(self.tokenizer.name)
        self._booked: set[bytes] = set()

    def book(self, key: bytes, prompt_tokens: int, completion_tokens: int) -> None:
        if key not in self._booked:
            self._booked.add(key)
            self.ledger.book(self.connection.role, self.settings.most(prompt_tokens, completion_tokens))

    def structured(self, prompt: str, schema: type[S], *ignored: Any, sample: int = 0, **checks: Any) -> S:
        token = _schema.set(schema.model_json_schema())
        try:
            return super().structured(prompt, schema, sample=sample)
        finally:
            _schema.reset(token)

    def _attempt(self, key: bytes, request: dict[str, Any], prompt_tokens: int, read: Callable[[Reply], T]) -> T:
        text = reply(key, _schema.get())
        self.book(key, prompt_tokens, self.tokenizer.count(text))
        return read({"text": text})


class StandInEmbedder(EndpointEmbedder):
    _endpoint: StandIn

    def _stored(self, texts: Sequence[str]) -> list[Stored]:
        keys = [key_of(self._cache_name, text) for text in texts]
        found = self._endpoint.cache.get(keys)
        for key, text in zip(keys, texts, strict=True):
            if key not in found:
                self._endpoint.book(key, self._endpoint.tokenizer.count(text), 0)
        # Stand-ins and real vectors differ in length, so a plan uses stand-ins alone.
        return [Stored(pack(np.random.default_rng(int.from_bytes(key)).random((1, 16))), 0.0) for key in keys]


def _instance(node: dict[str, Any], root: dict[str, Any], sentence: str) -> Any:
    if "$ref" in node:
        return _instance(root["$defs"][node["$ref"].rpartition("/")[2]], root, sentence)
    if "anyOf" in node:
        return _instance(node["anyOf"][0], root, sentence)
    if "enum" in node:
        return node["enum"][0]
    match node.get("type"):
        case "object":
            return {name: _instance(field, root, sentence) for name, field in node.get("properties", {}).items()}
        case "array":
            return [_instance(node["items"], root, sentence)] * 3
        case "integer" | "number":
            return 1
        case "boolean":
            return True
    return sentence
