"""The signals that `hybrid` weighs: for each message, the signs that the query needs it."""

import re
import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from prunebench import times
from prunebench.columns import Ragged
from prunebench.history import History
from prunebench.messages import Message
from prunebench.text import identifiers, terms, words
from strategies.base import Request

BM25_SATURATION, BM25_LENGTH = 1.2, 0.5
FEEDBACK_MESSAGES = 5
_ASKS_TIME = re.compile(r"\b(?:when|how long|what (?:year|month|day|date|time)|which (?:year|month|week))\b|언제", re.I)
_CUES = {
    "asks": re.compile(r"\?\s*(?:\[[^\]]*\])?\s*$"),
    "tells": re.compile(r"\b(?:i|my|we|our)\b|제가|저는|저희", re.I),
    "dates": re.compile(
        r"\b(?:yesterday|tomorrow|today|ago|recently|(?:last|next|this past) \w+|20\d\d)\b|어제|내일|지난", re.I
    ),
    "corrects": re.compile(
        r"\b(?:actually|correction|instead|no longer|scratch that|my mistake|changed?|moved|switched|updated?)\b"
        r"|정정|변경|바꿔|바뀌|아니라",
        re.I,
    ),
}


def cue(history: History, name: str) -> np.ndarray:
    def find(messages: Sequence[Message]) -> np.ndarray:
        return np.array([bool(_CUES[name].search(m.text[:2000])) for m in messages])

    return history.column(("cue", name), find)


def retrieval_signals(request: Request) -> dict[str, np.ndarray]:
    history, query = request.history, request.query
    earlier = ~history.current
    lexical = _standard(_bm25(_bags(history, "terms", lambda m: terms(m.content)), terms(query)), earlier)
    semantic = _standard(request.cosines(), earlier)
    match = np.maximum(lexical + semantic, 0)
    speakers = _overlap(_bags(history, "speaker", lambda m: words(m.name or "")), words(query)) > 0
    dates = _overlap(_bags(history, "date", _date_words), words(query))
    asked_before = _shifted(cue(history, "asks") * match, 1)
    return {
        "lexical": np.sign(lexical) * np.sqrt(np.abs(lexical)),
        "semantic": semantic,
        "like_the_best": _standard(_feedback(request, np.where(earlier, lexical + semantic, -np.inf)), earlier),
        "after_match": np.sqrt(_shifted(match, 1)),
        "answers_match": np.sqrt(asked_before),
        "before_match": np.sqrt(_shifted(match, -1)),
        "two_after_match": np.sqrt(_shifted(match, 2)),
        "two_before_match": np.sqrt(_shifted(match, -2)),
        "topic": np.sqrt(np.mean([_shifted(match, by) for by in range(-8, 9)], axis=0)),
        "speaker_named": speakers & ~history.has("tool"),
        "date_named": dates,
        "dates_an_event": cue(history, "dates") & bool(_ASKS_TIME.search(query)),
        "has_date": cue(history, "dates"),
        "tells": cue(history, "tells"),
        "asks": cue(history, "asks"),
        "new_words": np.log1p(_firsts(_bags(history, "terms", lambda m: terms(m.content)))),
        "length": np.log(np.minimum(request.models.tokenizer.of_messages(history), 100)),
    }


def exact_values(history: History) -> np.ndarray:
    """How many ids, paths and amounts each message is the first to give."""
    return _firsts(_bags(history, "identifiers", lambda m: identifiers(m.content)))


def message_vectors(request: Request) -> np.ndarray:
    vectors = request.models.embedder.of_messages(request.history)
    return vectors.rows[vectors.bounds[:-1]]


def _bags(history: History, key: Hashable, split: Callable[[Message], Iterable[str]]) -> Ragged:
    return history.column(("bag", key), lambda messages: Ragged.of([_hashed(split(m)) for m in messages]))


def _hashed(tokens: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(token.encode(errors="replace")) for token in tokens], dtype=np.int64)


def _date_words(message: Message) -> list[str]:
    return words(times.spelled(message.time)) if message.time is not None else []


def _counts(bags: Ragged, wanted: Iterable[str]) -> np.ndarray:
    """A row for each message, and a column for each distinct wanted token."""
    ids = np.unique(_hashed(wanted))
    counts = np.zeros((len(bags.bounds) - 1, len(ids)))
    hits = np.flatnonzero(np.isin(bags.rows, ids))
    np.add.at(counts, (bags.owners(hits), np.searchsorted(ids, bags.rows[hits])), 1)
    return counts


def _rarity(counts: np.ndarray) -> np.ndarray:
    holding = (counts > 0).sum(axis=0)
    return np.log1p((len(counts) - holding + 0.5) / (holding + 0.5))


def _bm25(bags: Ragged, query: Sequence[str]) -> np.ndarray:
    counts, lengths = _counts(bags, query[-200:]), np.diff(bags.bounds)
    damping = BM25_SATURATION * (1 - BM25_LENGTH + BM25_LENGTH * lengths / max(1.0, lengths.mean()))
    return (counts / (counts + damping[:, None]) * _rarity(counts)).sum(axis=1)


def _overlap(bags: Ragged, query: Sequence[str]) -> np.ndarray:
    counts = _counts(bags, query[-200:])
    return ((counts > 0) * _rarity(counts)).sum(axis=1)


def _firsts(bags: Ragged) -> np.ndarray:
    return np.bincount(bags.owners(np.unique(bags.rows, return_index=True)[1]), minlength=len(bags.bounds) - 1)


def _feedback(request: Request, scores: np.ndarray) -> np.ndarray:
    vectors = message_vectors(request)
    best = np.argsort(-scores, kind="stable")[:FEEDBACK_MESSAGES]
    return np.einsum("ij,j->i", vectors, vectors[best].mean(axis=0))


def _standard(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Z-scores. The query matches itself best of all, so it is left out and lends its neighbours nothing."""
    if not among.any():
        return np.zeros(len(values))
    return np.where(among, (values - values[among].mean()) / (values[among].std() + 1e-6), 0)


def _shifted(values: np.ndarray, by: int) -> np.ndarray:
    """Each message gets the value of the one `by` places before it."""
    padding = np.zeros(abs(by))
    return np.concatenate([padding, values])[: len(values)] if by >= 0 else np.concatenate([values, padding])[-by:]
