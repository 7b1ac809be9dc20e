"""The signals that `hybrid` weighs: for each message, the signs that the query needs it."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from prunebench.history import History, times
from prunebench.history.columns import Ragged
from prunebench.history.messages import Message
from prunebench.history.text import terms, words
from strategies.hybrid.vocabulary import plain_words, word_likeness
from strategies.parts.base import Request

BM25_SATURATION, BM25_LENGTH = 1.2, 0.5
UNRELATED_COSINE, SAME_WORD_COSINE = 0.4, 0.8
MOST_CUES = 4
TOOL_CHARACTERS = 200  # of a call or a result are embedded, since the signals of words cover the rest
_ASKS_TIME = re.compile(r"\b(?:when|how long|what (?:year|month|day|date|time)|which (?:year|month|week))\b|언제", re.I)
_CUES = {
    "asks": re.compile(r"\?\s*(?:\[[^\]]*\])?\s*$"),
    "names": re.compile(r"(?<=[a-z] )[A-Z][a-z]+"),
    "tells": re.compile(r"\b(?:i|me|my|we|our)\b|제가|저는|저희", re.I),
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
    return history.column(_matches, _CUES[name])


def _matches(messages: Sequence[Message], pattern: re.Pattern[str]) -> np.ndarray:
    return np.array([min(MOST_CUES, len(pattern.findall(message.text[:2000]))) for message in messages])


def retrieval_signals(request: Request) -> dict[str, np.ndarray]:
    history, query, earlier = request.history, request.query, ~request.history.current
    said, speakers = _said(history), bags(history, _speaker_words)
    lexical = _standard(_bm25(said, terms(query)), earlier)
    semantic = _standard(request.cosines(TOOL_CHARACTERS), earlier)
    asked = plain_words(query)
    # A speaker's name says whose message is wanted, not what it is about.
    asked = [word for word, is_name in zip(asked, np.isin(_hashed(asked), speakers.rows), strict=True) if not is_name]
    like_words, covered = _word_signals(word_likeness(history, asked, request.models.embedder), earlier)
    match = np.maximum(like_words + semantic, 0)
    return {
        "lexical": np.sign(lexical) * np.sqrt(np.abs(lexical)),
        "semantic": semantic,
        "like_words": like_words,
        "covered": covered,
        "covered_next": _shifted(covered, -1),
        "covered_after_next": _shifted(covered, -2),
        "answers_match": np.sqrt(_shifted(cue(history, "asks") * match, 1)),
        "before_match": np.sqrt(_shifted(match, -1)),
        "two_after_match": np.sqrt(_shifted(match, 2)),
        "two_before_match": np.sqrt(_shifted(match, -2)),
        "topic": np.sqrt(np.mean([_shifted(match, by) for by in range(-8, 9)], axis=0)),
        "speaker_named": (_overlap(speakers, words(query)) > 0) & ~history.has("tool"),
        "date_named": _overlap(bags(history, _date_words), words(query)),
        "dates_an_event": (cue(history, "dates") > 0) & bool(_ASKS_TIME.search(query)),
        **own_signals(request),
    }


def own_signals(request: Request) -> dict[str, np.ndarray]:
    """Those that hold whatever the query is."""
    history = request.history
    return {
        **{name: np.sqrt(cue(history, name)) for name in ("dates", "tells", "names", "asks")},
        "new_words": history.derived(_new_words),
        "length": np.log(np.minimum(request.models.tokenizer.of_messages(history), 100)),
    }


def said_by_a_user(history: History) -> np.ndarray:
    """Where both sides have names, both are people."""
    return history.column(_by_a_user)


def _by_a_user(messages: Sequence[Message]) -> np.ndarray:
    return np.array([message.role == "user" or bool(message.name) for message in messages])


def _new_words(history: History) -> np.ndarray:
    return np.asarray(np.log1p(np.minimum(_firsts(_said(history)), 20)))


def _said(history: History) -> Ragged:
    return bags(history, _terms)


def _terms(message: Message) -> list[str]:
    return terms(message.gist)


def _speaker_words(message: Message) -> list[str]:
    return words(message.name or "")


def _word_signals(likeness: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How like the query's words a message's are, and how many of the rare ones it covers with the two before it."""
    likeness = likeness * earlier[:, None]
    unusual = (likeness - likeness.mean(axis=0)) / (likeness.std(axis=0) + 1e-6)
    nearby = likeness.copy()
    for back in (1, 2):
        nearby[back:] = np.maximum(nearby[back:], likeness[:-back])
    covered = (np.maximum(nearby - UNRELATED_COSINE, 0) * _rarity(likeness > SAME_WORD_COSINE)).sum(axis=1)
    return _standard(unusual.sum(axis=1), earlier), _standard(covered, earlier)


def bags(history: History, split: Callable[[Message], Iterable[str]]) -> Ragged:
    return history.column(_bags, split)


def _bags(messages: Sequence[Message], split: Callable[[Message], Iterable[str]]) -> Ragged:
    return Ragged.of([_hashed(split(message)) for message in messages])


def _hashed(tokens: Iterable[str]) -> np.ndarray:
    return np.array([zlib.crc32(token.encode(errors="replace")) for token in tokens], dtype=np.int64)


def _date_words(message: Message) -> list[str]:
    return words(times.spelled(message.time)) if message.time is not None else []


def _counts(found: Ragged, wanted: Iterable[str]) -> np.ndarray:
    """A row for each message, and a column for each distinct wanted token."""
    ids = np.unique(_hashed(wanted))
    counts = np.zeros((len(found.bounds) - 1, len(ids)))
    hits = np.flatnonzero(np.isin(found.rows, ids))
    np.add.at(counts, (found.owners(hits), np.searchsorted(ids, found.rows[hits])), 1)
    return counts


def _rarity(counts: np.ndarray) -> np.ndarray:
    holding = (counts > 0).sum(axis=0)
    return np.log1p((len(counts) - holding + 0.5) / (holding + 0.5))


def _bm25(found: Ragged, query: Sequence[str]) -> np.ndarray:
    counts, lengths = _counts(found, query[-200:]), np.diff(found.bounds)
    damping = BM25_SATURATION * (1 - BM25_LENGTH + BM25_LENGTH * lengths / max(1.0, lengths.mean()))
    return (counts / (counts + damping[:, None]) * _rarity(counts)).sum(axis=1)


def _overlap(found: Ragged, query: Sequence[str]) -> np.ndarray:
    counts = _counts(found, query[-200:])
    return ((counts > 0) * _rarity(counts)).sum(axis=1)


def _firsts(found: Ragged) -> np.ndarray:
    return np.bincount(found.owners(np.unique(found.rows, return_index=True)[1]), minlength=len(found.bounds) - 1)


def _standard(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Z-scores. The query matches itself best of all, so it is left out and lends its neighbours nothing."""
    if not among.any():
        return np.zeros(len(values))
    return np.where(among, (values - values[among].mean()) / (values[among].std() + 1e-6), 0)


def _shifted(values: np.ndarray, by: int) -> np.ndarray:
    """Each message gets the value of the one `by` places before it."""
    padding = np.zeros(abs(by))
    return np.concatenate([padding, values])[: len(values)] if by >= 0 else np.concatenate([values, padding])[-by:]
