"""Which messages of a long chat leave the stable prefix: in each old block, those least likely to be asked about."""

import numpy as np

from strategies.hybrid import WEIGHTS
from strategies.parts import signals
from strategies.parts.base import Request

BLOCK_TOKENS, RECENT_TOKENS = 4000, 1500
USER_BONUS = 1.0  # in log-odds, since a chat's facts come from its user


def thinned(request: Request, plain: np.ndarray, kept_share: float) -> np.ndarray:
    """A mask of some of the `plain` messages. A block is thinned once, whole, so the prefix changes only then."""
    history, sizes = request.history, request.models.tokenizer.of_messages(request.history) * plain
    before = np.cumsum(sizes) - sizes
    block = before // BLOCK_TOKENS
    is_old = block < (before[history.turn_starts[-1]] - RECENT_TOKENS) // BLOCK_TOKENS
    odds = np.sum([WEIGHTS[name] * values for name, values in signals.own_signals(request).items()], axis=0)
    worth = odds + USER_BONUS * signals.said_by_a_user(history) - 0.5 * np.log(np.maximum(sizes, 1))
    order = np.lexsort((-worth, block))
    filled = np.cumsum(sizes[order])
    within_block = filled - np.append(0, filled)[np.searchsorted(block[order], block[order])]
    dropped = np.zeros(len(history), dtype=bool)
    dropped[order] = within_block > kept_share * BLOCK_TOKENS
    return np.asarray(dropped & is_old & plain)
