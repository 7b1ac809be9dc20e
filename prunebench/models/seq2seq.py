"""A local instruction model of the T5 family."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prunebench import downloads
from prunebench.errors import require
from prunebench.history.text import passages
from prunebench.models import hub
from prunebench.models.cache import Cache, key_of, through_cache
from prunebench.models.usage import Usage, record

DEFAULT_READER = "google/flan-t5-base"
DEFAULT_PRUNER = "google/flan-t5-small"
WINDOW = 512
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 700, 16_384
SUMMARY_PIECE_CHARACTERS = 1500


class Seq2Seq:
    """Runs on CTranslate2."""

    remote = False

    def __init__(
        self, cache: Cache, name: str = DEFAULT_READER, device: str = "cpu", precision: str = "float32"
    ) -> None:
        self.name, self._precision = name, precision
        self._cache = cache
        self._device = hub.resolve_device(device)
        self._tokenizer = hub.Lazy(lambda: downloads.tokenizer(downloads.file(name, "tokenizer.json"), WINDOW))
        self._translator = hub.Lazy(self._load)

    @property
    def identity(self) -> str:
        return hub.identity(self.name, self._precision)

    def complete(self, prompts: Sequence[str], max_tokens: int) -> list[str]:
        def generate(sources: list[Any]) -> list[tuple[Any, int]]:
            tokenizer = self._tokenizer()
            results = self._run(sources, max_decoding_length=max_tokens)
            replies = [[tokenizer.token_to_id(token) for token in result.hypotheses[0]] for result in results]
            return [(tokenizer.decode(ids).strip(), len(ids)) for ids in replies]

        return self._call(f"complete {max_tokens}", prompts, generate)

    def yes_probabilities(self, prompts: Sequence[str]) -> list[float]:
        def weigh(sources: list[Any]) -> list[tuple[Any, int]]:
            return [(round(1 / (1 + math.exp(no - yes)), 5), 1) for yes, no in self._yes_and_no_logits(sources)]

        return self._call("yes", prompts, weigh)

    def _yes_and_no_logits(self, sources: list[Any]) -> list[np.ndarray]:
        words = [self._tokenizer().encode(word).ids[0] for word in ("yes", "no")]
        results = self._run(sources, max_decoding_length=1, min_decoding_length=0, return_logits_vocab=True)
        return [np.array(result.logits[0][0].to_device(self._cpu)).ravel()[words] for result in results]

    def summarise(self, text: str, max_tokens: int) -> str:
        """The model reads 512 tokens, so a long text is summarised piece by piece, each with its share of the room."""
        pieces = passages(text, SUMMARY_PIECE_CHARACTERS)
        share = max(16, max_tokens // max(1, len(pieces)))
        summary = " ".join(self.complete([f"Summarize: {piece}" for piece in pieces], min(share, max_tokens)))
        overflows = share * len(pieces) > max_tokens and len(pieces) > 1 and len(summary) < len(text) / 2
        return self.summarise(summary, max_tokens) if overflows else summary

    def _call(self, task: str, prompts: Sequence[str], run: Callable[[list[Any]], list[tuple[Any, int]]]) -> list[Any]:
        def compute(missing: list[str]) -> list[bytes]:
            sources = [self._tokenizer().encode(prompt) for prompt in missing]
            results = zip(sources, run(sources), strict=True)
            return [json.dumps([value, len(source), written]).encode() for source, (value, written) in results]

        values = []
        results = through_cache(self._cache, f"{task} {self.identity}", prompts, compute)
        for prompt, stored in zip(prompts, results, strict=True):
            value, read, written = json.loads(stored.value)
            record(Usage(key_of(self.name, task, prompt), stored.seconds, read, written))
            values.append(value)
        return values

    def _run(self, sources: list[Any], **options: Any) -> list[Any]:
        share = math.ceil(sum(map(len, sources)) / hub.cores())
        size = min(share, CPU_BATCH_TOKENS) if self._device == "cpu" else GPU_BATCH_TOKENS
        tokens, translate = [source.tokens for source in sources], self._translator().translate_batch
        return list(translate(tokens, beam_size=1, max_batch_size=size, batch_type="tokens", **options))

    def prepare(self) -> None:
        hub.convert([self.conversion])

    @property
    def conversion(self) -> hub.Conversion:
        return hub.Conversion(self.name, "ctranslate2")

    def _load(self) -> Any:
        folder = hub.converted(self.name, "ctranslate2")
        library = require("ctranslate2", "local")
        self._cpu = library.Device.cpu
        workers = hub.cores() if self._device == "cpu" else 1
        return library.Translator(
            str(folder), self._device, compute_type=self._precision, inter_threads=workers, intra_threads=1
        )


class YesOrNo(Seq2Seq):
    """`llm_prompt`'s model, which is only asked for a yes or a no, and so may be smaller."""

    def __init__(self, cache: Cache, name: str = DEFAULT_PRUNER, device: str = "cpu") -> None:
        super().__init__(cache, name, device)
