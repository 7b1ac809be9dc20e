"""Turns as texts, for the strategies that choose whole turns."""

import numpy as np

from prunebench.history import History
from prunebench.history.columns import Ragged
from prunebench.history.messages import Message
from prunebench.models.embedder import embedded_text
from strategies.parts.base import Request


def turn_messages(history: History, turn: int) -> list[Message]:
    starts = history.turn_starts
    end = starts[turn + 1] if turn + 1 < len(starts) else len(history)
    return [message for message in history.messages[starts[turn] : end] if message.role != "system"]


def turn_text(history: History, turn: int) -> str:
    return "\n".join(message.attributed for message in turn_messages(history, turn))


def droppable_turns(history: History) -> np.ndarray:
    """A mask of the finished turns that hold more than protected messages."""
    mask = np.logical_or.reduceat(~history.has("protected"), history.turn_starts)
    mask[-1] = False
    return mask


def turn_cosines(request: Request) -> np.ndarray:
    """Each finished turn's cosine to the query, and NaN for the turn being served."""
    history, embedder = request.history, request.models.embedder
    finished = len(history.turn_starts) - 1
    if not finished:
        return np.array([np.nan])
    # A finished turn never changes, so its vectors are shared by every history of the conversation.
    known: dict[tuple[object, ...], np.ndarray] = history.shared.setdefault("turn vectors", {})

    def embed() -> Ragged:
        starts, messages = history.turn_starts.tolist(), history.messages
        keys = [(embedder.name, *messages[starts[t] : starts[t + 1]]) for t in range(finished)]
        missing = [turn for turn, key in enumerate(keys) if key not in known]
        vectors = embedder.windows(["\n".join(map(embedded_text, turn_messages(history, turn))) for turn in missing])
        known.update({keys[turn]: rows for turn, rows in zip(missing, vectors, strict=True)})
        return Ragged.of([known[key] for key in keys])

    return request.once("turn cosines", lambda: np.append(embedder.cosines(embed(), request.query), np.nan))
