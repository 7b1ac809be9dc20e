"""Where a sensible user asks the provider to cache. The bill assumes these places, and `prune` can mark them."""

from typing import NamedTuple

import numpy as np

from prunebench.history.pruned import Pruned


class Continuation(NamedTuple):
    """How a request follows the one before it."""

    shared: int = 0  # messages at the start that both send
    broke: bool = False  # it does not merely append

    @classmethod
    def of(cls, previous: np.ndarray | None, parts: np.ndarray) -> "Continuation":
        if previous is None:
            return cls()
        length = min(len(previous), len(parts))
        differs = np.append(previous[:length] != parts[:length], True)
        shared = int(differs.argmax())
        return cls(shared, shared < len(previous))


def breakpoints(pruned: Pruned, now: Continuation, before: Continuation) -> list[int]:
    """At most four, each as the number of messages before it. 0 is after the request's own system prompt and tools.

    They follow the system prompt, the part that the last request also sent, the part that the pruner has settled,
    and the end. A pruner that broke the prefix twice running will do so again, so its end is not worth writing.
    """
    system = int(np.append(pruned.output.has("system"), False).argmin())
    end = [] if now.broke and before.broke else [len(pruned.order)]
    return sorted({system, max(system, now.shared), max(system, pruned.settled), *end})
