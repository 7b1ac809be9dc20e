"""The bundled golden sets, their generator, and the loaders for outside sets and users' logs."""

import pkgutil
from typing import Any

from golden_datasets.exports import to_dataset, to_deepeval, to_ragas
from golden_datasets.source import Source
from prunebench.history.conversations import Conversation

__path__ = pkgutil.extend_path(__path__, __name__)  # so that it does not hide a user's own plain folder
__all__ = ["Source", "load", "to_dataset", "to_deepeval", "to_ragas"]


def load(data: Any = "bundled:default", **options: Any) -> list[Conversation]:
    """Read conversations with their probes into memory. `Source.conversations` streams them instead.

    Args:
        data: A bundled set's name, a file or a folder.
        **options: Those of `Source`, such as `limit` and `questions`.

    Example:
        conversations = load("chats.jsonl", questions="questions.csv")
    """
    return list(Source.of({"data": data, **options}, "data").conversations())
