"""Turns as texts, for the strategies that choose whole turns."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from prunebench.history import History
from prunebench.history.columns import Ragged
from prunebench.history.messages import Message
from prunebench.models.embedder import Embedder, embedded_text
from strategies.parts.base import Request, prefetch_queries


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
    return request.derived(_turn_cosines)


def _turn_cosines(request: Request) -> np.ndarray:
    history, embedder = request.history, request.models.embedder
    finished = len(history.turn_starts) - 1
    if not finished:
        return np.array([np.nan])
    vectors = Ragged.of(history.derived(_turn_vectors, embedder))
    embedder.charge([_embedded(history, finished - 1)])
    return np.append(embedder.cosines(vectors, request.query), np.nan)


def prefetch_turns(requests: Sequence[Request]) -> None:
    """The last request holds the turns of the others."""
    if asking := [request for request in requests if len(request.history.turn_starts) > 1]:
        asking[-1].history.derived(_turn_vectors, asking[-1].models.embedder)
        prefetch_queries(asking)


class _TurnVectors(dict[tuple[Message, ...], np.ndarray]):
    """A finished turn never changes, so its vectors are shared by every history of the conversation."""


def _turn_vectors(history: History, embedder: Embedder) -> list[np.ndarray]:
    known = history.lasting.of(_TurnVectors, embedder)
    keys = [tuple(history.messages[start:end]) for start, end in pairwise(history.turn_starts.tolist())]
    if missing := [turn for turn, key in enumerate(keys) if key not in known]:
        vectors = embedder.windows([_embedded(history, turn) for turn in missing])
        known.update({keys[turn]: rows for turn, rows in zip(missing, vectors, strict=True)})
    return [known[key] for key in keys]


def _embedded(history: History, turn: int) -> str:
    return "\n".join(map(embedded_text, turn_messages(history, turn)))
