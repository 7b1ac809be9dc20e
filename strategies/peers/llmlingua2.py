"""Microsoft's real LLMLingua-2. Each message is compressed once, when it is no longer part of the current request."""

from collections.abc import Sequence
from typing import Any
from unittest import mock

import numpy as np
from pydantic import Field

from prunebench import downloads
from prunebench.errors import calling, require
from prunebench.formats.base import Format
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from prunebench.models import hub
from prunebench.models.cache import Cache, through_cache
from strategies.parts.base import Request
from strategies.peers.peer import Peer

MODEL = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"


def _compressor(name: str, **source: Any) -> Any:
    """It weighs words by their tokens, from a vocabulary that tiktoken would fetch. GPT-2's takes that place."""
    vocabulary = downloads.tokenizer("openai-community/gpt2")
    with mock.patch("tiktoken.encoding_for_model", lambda _: vocabulary):
        library = require("llmlingua", "llmlingua")
        return library.PromptCompressor(name, device_map="cpu", use_llmlingua2=True, model_config=source)


class LlmLingua2(Peer):
    name = "llmlingua2"
    does = "drops the least telling words of each message"
    library = ("llmlingua", "llmlingua")

    rate: float = Field(0.5, gt=0, le=1)  # the share of the tokens that stay
    model: str = MODEL

    def prune(self, request: Request) -> Pruned:
        history = request.history
        forms = history.column(_compress_each, self.model, self.rate, history.format, request.models.cache)
        old = ~history.units_with(history.current | history.has("protected"))[history.unit_of]
        indices = np.flatnonzero(old & (forms != np.array(history.messages)))
        return whole(history).replacing(indices, forms[indices].tolist(), Reason.EDITED)


def _compress_each(messages: Sequence[Message], model: str, rate: float, format: Format, cache: Cache) -> np.ndarray:
    compressor = hub.LocalModel(model, _compressor)

    def compress(texts: list[str]) -> list[bytes]:
        with calling("LLMLingua-2"):
            return [compressor().compress_prompt(text, rate=rate)["compressed_prompt"].encode() for text in texts]

    def compressed(message: Message) -> Message:
        texts = [result.text for result in message.results] or [message.text]
        if _stays_whole(message) or not all(map(str.strip, texts)):
            return message
        found = through_cache(cache, f"llmlingua2 {compressor.cache_name} {rate}", texts, compress)
        short = [stored.value.decode() or "…" for stored in found]
        return format.replace_results(message, short) if message.results else format.rewrite(message, short[0])

    return np.array([compressed(message) for message in messages])


def _stays_whole(message: Message) -> bool:
    return message.role == "system" or bool(message.calls) or message.thinking is not None
