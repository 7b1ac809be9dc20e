"""What an agent does when it has lost something: it fetches it once, and then has it until it is pruned again."""

from typing import NamedTuple

import numpy as np

# An agent often does without: it remembers enough, or takes another way. `python -m benchmarks.forgetting` fits these
# on real compactions.
REQUESTS_FOR_A_LOSS = 0.43  # for each step that lacks something which it has not fetched yet
SHARE_FETCHED = 0.76  # of the tokens of the messages that it lacks


class Fetched(NamedTuple):
    """At one step. The fields are those of `traffic.Row`."""

    reread: float = 0
    reread_requests: float = 0
    carried: float = 0


class _Copy(NamedTuple):
    tokens: float
    stays_until: int  # a length of the history


class Rereads:
    """One cell's, in one conversation."""

    def __init__(self, messages: int) -> None:
        self._gone_at = np.zeros(messages, dtype=np.int64)  # the length of the history that first lacked each message
        self._copies: dict[int, _Copy] = {}

    def step(self, kept: np.ndarray, edited: bool, lost: dict[int, float]) -> Fetched:
        """`kept` is a mask of the history, and `lost` has the size of each message that the step needs and lacks.

        A copy lasts as long as its original did, and then goes with the pruner's next edit.
        """
        length = len(kept)
        gone_at = self._gone_at[:length]
        gone_at[~kept & (gone_at == 0)] = length
        if edited:
            self._copies = {index: copy for index, copy in self._copies.items() if copy.stays_until > length}
        carried = sum(copy.tokens for copy in self._copies.values())
        new = {index: tokens * SHARE_FETCHED for index, tokens in lost.items() if index not in self._copies}
        for index, tokens in new.items():
            lifetime = int(gone_at[index]) - index
            self._copies[index] = _Copy(tokens, stays_until=length + lifetime)
        return Fetched(sum(new.values()), REQUESTS_FOR_A_LOSS if new else 0, carried)
