"""Prompt sizes."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.errors import ConfigError, require
from prunebench.history.history import Envelope, History
from prunebench.history.messages import Message

DEFAULT_TOKENIZER = "openai-community/gpt2"
MESSAGE_OVERHEAD = 4
# A tokenizer takes 140 bytes for each character, so a text that no context window holds is counted from samples.
EXACT_CHARACTERS, SAMPLES, PIECE = 1_000_000, 40, 5000
REMEMBERED = 200_000


class Tokenizer:
    """A Hugging Face tokenizer by name or folder, or `tiktoken:ENCODING`."""

    def __init__(self, name: str = DEFAULT_TOKENIZER) -> None:
        self.name = name
        self._counts: dict[tuple[int, int], int] = {}  # a system prompt comes again with every call
        self._loaded: Any = None
        self._identity = name if name.startswith("tiktoken:") else None

    def __eq__(self, other: object) -> bool:
        """By name, so that two copies share what is known of a history."""
        return isinstance(other, Tokenizer) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def identity(self) -> str:
        """Its name, and a digest of its file, which may be replaced under that name."""
        if self._identity is None:
            self._identity = f"{self.name}@{downloads.digest(downloads.file(self.name, 'tokenizer.json'))}"
        return self._identity

    @property
    def _backend(self) -> Any:
        # In Python 3.11 a cached_property has one lock for all objects, which a download would hold.
        if self._loaded is None:
            self._loaded = self._load()
        return self._loaded

    def _load(self) -> Any:
        if not self.name.startswith("tiktoken:"):
            return downloads.tokenizer(self.name)
        tiktoken = require("tiktoken", "tiktoken")
        try:
            return tiktoken.get_encoding(self.name.removeprefix("tiktoken:"))
        except (ValueError, OSError) as error:
            raise ConfigError(f"cannot load the tokenizer {self.name}: {str(error).splitlines()[0]}") from None

    def count(self, text: str) -> int:
        if len(text) > EXACT_CHARACTERS:
            starts = range(0, len(text) - PIECE, (len(text) - PIECE) // (SAMPLES - 1) or 1)
            return round(len(text) * sum(self.count(text[at : at + PIECE]) for at in starts) / (len(starts) * PIECE))
        if len(text) < 30:
            return self._encoded_length(text)
        key = len(text), hash(text)
        if (known := self._counts.get(key)) is None:
            if len(self._counts) > REMEMBERED:
                self._counts.clear()
            known = self._counts[key] = self._encoded_length(text)
        return known

    def _encoded_length(self, text: str) -> int:
        if self.name.startswith("tiktoken:"):
            return len(self._backend.encode_ordinary(text))
        return len(self._backend.encode_batch_fast([text], add_special_tokens=False)[0])

    def of_message(self, message: Message) -> int:
        name = message.name if message.role != "tool" else None
        texts = (name, message.content, message.thinking)
        return MESSAGE_OVERHEAD + message.media_tokens + sum(self.count(text) for text in texts if text)

    def of_messages(self, history: History) -> np.ndarray:
        return history.column(_count_each, self)

    def of_envelope(self, history: History) -> int:
        """What a request body holds outside its messages: system prompt, tool definitions and the reply's schema."""
        envelope = history.envelope
        if not envelope.path:
            return envelope.unlogged_tokens
        # The histories of a replay share one envelope, and those of live traffic each bring their own.
        last = history.lasting.of(_LastEnvelope, self)
        body, tokens = last.counted
        if body is not envelope.body:
            tokens = self._count_envelope(envelope)
            last.counted = envelope.body, tokens
        return tokens + envelope.unlogged_tokens

    def _count_envelope(self, envelope: Envelope) -> int:
        system = self.count(envelope.system) + MESSAGE_OVERHEAD if envelope.system else 0
        loaded = [tool for tool in envelope.tools if not (isinstance(tool, dict) and tool.get("defer_loading"))]
        described = (json.dumps(part, ensure_ascii=False, default=str) for part in (loaded, envelope.schema) if part)
        return system + sum(map(self.count, described))

    def of_history(self, history: History) -> int:
        return self.of_envelope(history) + int(self.of_messages(history).sum())


class _LastEnvelope:
    counted: tuple[object, int] = None, 0  # its body, and its tokens


def _count_each(messages: Sequence[Message], tokenizer: Tokenizer) -> np.ndarray:
    return np.array([tokenizer.of_message(message) for message in messages], dtype=np.int64)
