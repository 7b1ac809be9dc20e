"""The bundled golden sets, their generator, and the loaders for outside sets and users' logs."""

from typing import Any

from golden_datasets.exports import to_dataset, to_deepeval, to_ragas
from golden_datasets.source import Source
from prunebench.history.conversations import Conversation

__all__ = ["Source", "load", "to_dataset", "to_deepeval", "to_ragas"]


def load(data: str = "default", **options: Any) -> list[Conversation]:
    """`data` and the options are those of the commands. `Source.conversations` streams instead."""
    return list(Source.of({"data": str(data), **options}, "data").conversations())
