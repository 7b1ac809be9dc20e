"""A local instruction model of the T5 family."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from prunebench.history.text import passages
from prunebench.models import hub
from prunebench.models.cache import Cache, key_of, through_cache
from prunebench.models.pretrained import Pretrained
from prunebench.models.usage import Usage, record

DEFAULT_SUMMARISER = "google/flan-t5-base"
DEFAULT_PRUNER = "google/flan-t5-small"
SUMMARY_PIECE_CHARACTERS = 1500


class _Reply(NamedTuple):
    value: Any
    tokens_read: int
    tokens_written: int


class Seq2Seq:
    remote = False

    def __init__(self, cache: Cache, name: str, device: str = "cpu") -> None:
        self.name, self._cache, self._device = name, cache, hub.resolve_device(device)
        self._loaded = hub.LocalModel(name, Pretrained, "AutoModelForSeq2SeqLM", self._device)

    @property
    def identity(self) -> str:
        return self._loaded.identity()

    def load(self) -> None:
        self._loaded()

    def complete(self, prompts: Sequence[str], max_tokens: int) -> list[str]:
        def generate(batch: Any) -> list[_Reply]:
            tokenizer, model = self._loaded().tokenizer, self._loaded().model
            output = model.generate(**batch, max_new_tokens=max_tokens, num_beams=1, do_sample=False)
            texts = [text.strip() for text in tokenizer.batch_decode(output, skip_special_tokens=True)]
            written = (output != tokenizer.pad_token_id).sum(dim=1).tolist()
            return list(map(_Reply, texts, _lengths(batch), written))

        return self._call(f"complete {max_tokens}", prompts, generate)

    def yes_probabilities(self, prompts: Sequence[str]) -> list[float]:
        def weigh(batch: Any) -> list[_Reply]:
            tokenizer, model = self._loaded().tokenizer, self._loaded().model
            yes_and_no = [tokenizer(word).input_ids[0] for word in ("yes", "no")]
            start = batch.input_ids.new_full((len(batch.input_ids), 1), model.config.decoder_start_token_id)
            logits = model(**batch, decoder_input_ids=start, use_cache=False).logits[:, 0, yes_and_no]
            chances = logits.softmax(dim=1)[:, 0].tolist()
            return [_Reply(round(chance, 5), read, 1) for chance, read in zip(chances, _lengths(batch), strict=True)]

        return self._call("yes", prompts, weigh)

    def summarise(self, text: str, max_tokens: int) -> str:
        """The model reads 512 tokens, so a long text is summarised piece by piece, each with its share of the room."""
        pieces = passages(text, SUMMARY_PIECE_CHARACTERS)
        share = max(16, max_tokens // max(1, len(pieces)))
        summary = " ".join(self.complete([f"Summarize: {piece}" for piece in pieces], min(share, max_tokens)))
        overflows = share * len(pieces) > max_tokens and len(pieces) > 1 and len(summary) < len(text) / 2
        return self.summarise(summary, max_tokens) if overflows else summary

    def _call(self, task: str, prompts: Sequence[str], work: Callable[[Any], list[_Reply]]) -> list[Any]:
        def compute(missing: list[str]) -> list[bytes]:
            return [json.dumps(reply).encode() for reply in self._loaded().run(missing, work)]

        values = []
        results = through_cache(self._cache, f"{task} {self._loaded.cache_name}", prompts, compute)
        for prompt, stored in zip(prompts, results, strict=True):
            reply = _Reply(*json.loads(stored.value))
            record(Usage(key_of(self.name, task, prompt), stored.seconds, reply.tokens_read, reply.tokens_written))
            values.append(reply.value)
        return values


def _lengths(batch: Any) -> list[int]:
    return list(batch.attention_mask.sum(dim=1).tolist())
