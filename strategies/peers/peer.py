"""What the adapters of other people's pruners share."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from prunebench.errors import require
from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Strategy


class Peer(Strategy):
    """The library prunes stand-ins in its own types, and its decisions are carried back to the log's entries."""

    foreign = True
    library: ClassVar[tuple[str, str]]  # its module, and the extra that installs it

    def uses(self, models: Models) -> list[Model]:
        require(*self.library)
        return []


class _Edits(dict[tuple[object, ...], Message]):
    """By the message and its new results."""


def with_results(history: History, texts: Mapping[tuple[int, int], str], reason: Reason = Reason.MASKED) -> Pruned:
    """`texts` replaces results, each named by its message and its place there."""
    known = history.lasting.of(_Edits)
    indices, forms = sorted({index for index, _ in texts}), []
    for index in indices:
        message = history.messages[index]
        new = [texts.get((index, place)) for place in range(len(message.results))]
        if (key := (message, *new)) not in known:
            known[key] = history.format.replace_results(message, new)
        forms.append(known[key])
    return whole(history).replacing(np.array(indices, dtype=np.int64), forms, reason)
