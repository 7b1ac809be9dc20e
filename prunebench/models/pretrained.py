"""A Transformers model with its tokenizer, run in batches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from prunebench.errors import require
from prunebench.status import announce

WINDOW = 512  # tokens
BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
T = TypeVar("T")


class Pretrained:
    def __init__(self, name: str, auto_class: str, device: str, **source: Any) -> None:
        announce(f"Loading {name}")
        self.torch, library = require("torch", "local"), require("transformers", "local")
        library.logging.disable_progress_bar()
        self.tokenizer = library.AutoTokenizer.from_pretrained(name, **source)
        self.model = getattr(library, auto_class).from_pretrained(name, **source).to(device)
        self._device = device
        if device == "cpu" and self.torch.backends.mkldnn.is_available():
            self._multiply_with_onednn()

    def _multiply_with_onednn(self) -> None:
        """PyTorch's default library, MKL, runs at half the speed on AMD's processors."""

        def linear(layer: Any, inputs: Any) -> Any:
            return self.torch.nn.functional.linear(inputs.to_mkldnn(), layer.weight, layer.bias).to_dense()

        for layer in self.model.modules():
            if isinstance(layer, self.torch.nn.Linear) and layer.weight.dtype == self.torch.float32:
                layer.forward = partial(linear, layer)

    def run(self, inputs: Sequence[str | tuple[str, str]], work: Callable[[Any], Sequence[T]]) -> list[T]:
        """`work` takes a padded batch, and returns a result for each of its rows. Inputs of like length pad least."""
        results: list[T] = []
        with self.torch.inference_mode():
            for batch in self._batches(inputs):
                results += work(self._encoded(batch, padding=True, return_tensors="pt").to(self._device))
        return results

    def _batches(self, inputs: Sequence[str | tuple[str, str]]) -> Iterator[Sequence[str | tuple[str, str]]]:
        longest = max(map(len, self._encoded(inputs).input_ids))
        size = max(1, BATCH_TOKENS[self._device] // longest)
        for start in range(0, len(inputs), size):
            yield inputs[start : start + size]

    def _encoded(self, inputs: Sequence[str | tuple[str, str]], **options: Any) -> Any:
        return self.tokenizer(list(inputs), truncation=True, max_length=WINDOW, **options)
