"""Which messages of a long chat leave the stable prefix, and which of those come back for one query."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prunebench.history import History
from prunebench.history.messages import Message
from strategies.hybrid import WEIGHTS, Hybrid, signals
from strategies.hybrid.follow_ups import with_its_subject
from strategies.parts.base import Request
from strategies.parts.selection import best_first, recent_turns

LONG_CHAT_TOKENS = 30_000
# A chat that goes on over days pays for its whole history after each pause, so thinning it pays sooner.
LAPSES, LONG_WITH_LAPSES = 3, 12_000
MOST_FOR_A_MESSAGE = 3000  # tokens that count towards those, since one pasted document does not make a chat
BLOCK_TOKENS, RECENT_TOKENS = 4000, 1500
USER_BONUS = 1.0  # in log-odds, since a chat's facts come from its user


def is_a_long_chat(request: Request) -> bool:
    history, is_chat = request.history, _is_chat(request.history)
    sizes = request.models.tokenizer.of_messages(history)
    finished = ~recent_turns(history, 0) & ~history.has("protected")
    chat_tokens = np.minimum(sizes[finished & is_chat], MOST_FOR_A_MESSAGE).sum()
    tool_tokens = sizes[finished & ~is_chat].sum()
    pauses = np.diff(history.column(_times))
    lapses = np.count_nonzero(pauses > (request.prompt_cache.seconds or np.inf))
    limit = LONG_WITH_LAPSES if lapses >= LAPSES else LONG_CHAT_TOKENS
    return bool(chat_tokens > max(limit, tool_tokens))


def thinned(request: Request, kept_share: float) -> np.ndarray:
    """In each old block, the messages least likely to be asked about. A block is thinned once, whole."""
    return np.asarray(request.derived(_room_needed) > kept_share * BLOCK_TOKENS)


def retrieved(request: Request, gone: np.ndarray, room: float) -> np.ndarray:
    """Scored as at the start of the turn, so that a tool loop within it only appends."""
    history = request.history
    asked = int(history.turn_starts[-1]) + 1
    at_start = request
    if asked < len(history):
        at_start = replace(request, history=history.derived(History.at, asked))
    scores = at_start.derived(_retrieval_scores)
    sizes = request.models.tokenizer.of_messages(history)
    eligible = gone & _is_chat(history) & ~recent_turns(history, 0) & (sizes <= room)
    order = best_first(scores, eligible[:asked])
    return np.asarray(order[np.cumsum(sizes[order]) <= room])


def _retrieval_scores(request: Request) -> np.ndarray:
    return Hybrid().scores(with_its_subject(request))


def _is_chat(history: History) -> np.ndarray:
    """The messages that are a unit by themselves."""
    return np.asarray(np.diff(history.unit_starts, append=len(history))[history.unit_of] == 1)


def _times(messages: Sequence[Message]) -> np.ndarray:
    return np.array([message.time for message in messages], dtype=float)


def _room_needed(request: Request) -> np.ndarray:
    """For each old message of the chat, its tokens and those of the worthier ones in its block. For the rest, 0."""
    history, is_chat = request.history, _is_chat(request.history)
    sizes = np.where(is_chat, request.models.tokenizer.of_messages(history), 0)
    tokens_before = np.cumsum(sizes) - sizes
    block = tokens_before // BLOCK_TOKENS
    first_recent_block = (tokens_before[history.turn_starts[-1]] - RECENT_TOKENS) // BLOCK_TOKENS

    odds = np.sum([WEIGHTS[name] * values for name, values in signals.own_signals(request).items()], axis=0)
    odds[signals.said_by_a_user(history)] += USER_BONUS
    worth = odds - 0.5 * np.log(np.maximum(sizes, 1))
    order = np.lexsort((-worth, block))
    filled = np.cumsum(sizes[order])
    filled_by_earlier_blocks = np.append(0, filled)[np.searchsorted(block[order], block[order])]
    needed = np.zeros(len(history), dtype=np.int64)
    needed[order] = filled - filled_by_earlier_blocks
    return np.where(is_chat & (block < first_recent_block), needed, 0)
