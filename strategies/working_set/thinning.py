"""Which messages of a long chat leave the stable prefix: in each old block, those least likely to be asked about."""

import numpy as np

from strategies.hybrid import WEIGHTS, signals
from strategies.parts.base import Request

BLOCK_TOKENS, RECENT_TOKENS = 4000, 1500
USER_BONUS = 1.0  # in log-odds, since a chat's facts come from its user


def thinned(request: Request, plain: np.ndarray, kept_share: float) -> np.ndarray:
    """A mask of some of the `plain` messages. A block is thinned once, whole, so the prefix changes only then."""
    return np.asarray(request.once("room needed", lambda: _room_needed(request, plain)) > kept_share * BLOCK_TOKENS)


def _room_needed(request: Request, plain: np.ndarray) -> np.ndarray:
    """For each old message, its tokens and those of the worthier ones in its block. For the rest, 0."""
    history, sizes = request.history, request.models.tokenizer.of_messages(request.history) * plain
    before = np.cumsum(sizes) - sizes
    block = before // BLOCK_TOKENS
    is_old = block < (before[history.turn_starts[-1]] - RECENT_TOKENS) // BLOCK_TOKENS
    odds = np.sum([WEIGHTS[name] * values for name, values in signals.own_signals(request).items()], axis=0)
    worth = odds + USER_BONUS * signals.said_by_a_user(history) - 0.5 * np.log(np.maximum(sizes, 1))
    order = np.lexsort((-worth, block))
    filled = np.cumsum(sizes[order])
    needed = np.zeros(len(history), dtype=np.int64)
    needed[order] = filled - np.append(0, filled)[np.searchsorted(block[order], block[order])]
    return np.asarray(needed * (is_old & plain))
