"""Prompt sizes."""

import json
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.errors import ConfigError, require
from prunebench.history.history import History
from prunebench.history.messages import Message

MESSAGE_OVERHEAD = 4


class Tokenizer:
    """A Hugging Face tokenizer by name or folder, or `tiktoken:ENCODING`."""

    def __init__(self, name: str = "openai-community/gpt2") -> None:
        self.name = name
        # A request's system prompt and tool definitions come again with every call.
        self._count_recurring = lru_cache(maxsize=64)(self.count)

    @cached_property
    def _backend(self) -> Any:
        if not self.name.startswith("tiktoken:"):
            return downloads.tokenizer(downloads.file(self.name, "tokenizer.json"))
        tiktoken = require("tiktoken", "tiktoken")
        try:
            return tiktoken.get_encoding(self.name.removeprefix("tiktoken:"))
        except (ValueError, OSError) as error:
            raise ConfigError(f"cannot load the tokenizer {self.name}: {str(error).splitlines()[0]}") from None

    def count(self, text: str) -> int:
        if self.name.startswith("tiktoken:"):
            return len(self._backend.encode_ordinary(text))
        return len(self._backend.encode(text, add_special_tokens=False))

    def of_message(self, message: Message) -> int:
        name = message.name if message.role != "tool" else None
        texts = (name, message.content, message.thinking)
        return MESSAGE_OVERHEAD + message.media_tokens + sum(self.count(text) for text in texts if text)

    def of_messages(self, history: History) -> np.ndarray:
        def count_each(messages: Sequence[Message]) -> np.ndarray:
            return np.array([self.of_message(message) for message in messages], dtype=np.int64)

        return history.column(("tokens", self.name), count_each)

    def of_envelope(self, history: History) -> int:
        """The system prompt and the tool definitions that a request body holds outside its messages."""
        envelope = history.envelope

        def count() -> int:
            system = self._count_recurring(envelope.system) + MESSAGE_OVERHEAD if envelope.system else 0
            tools = json.dumps(envelope.tools, ensure_ascii=False, default=str)
            return system + (self._count_recurring(tools) if envelope.tools else 0)

        return history.memo(("envelope", self.name), count) if envelope.path else 0

    def of_history(self, history: History) -> int:
        return self.of_envelope(history) + int(self.of_messages(history).sum())
