"""How much of a message is left, where a pruner sent other text in its place."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.history.text import terms, words

NEAR = 2  # words, among those that both texts have
IN_ORDER = 0.6  # an honest summary keeps about this share of neighbouring words in order, and a clip keeps all
NOT_WHOLE = 0.99


def protected_kept(pruned: Pruned) -> float:
    protected = np.flatnonzero(pruned.history.has("protected")).tolist()
    if not protected:
        return 1.0
    return sum(as_written(pruned, index, lambda message: message.content) for index in protected) / len(protected)


def cuts_the_request(pruned: Pruned) -> bool:
    """Whether any of the user's last message is gone."""
    index = pruned.history.query_index
    return index is not None and as_written(pruned, index, lambda message: message.own_words) < 1


def as_written(pruned: Pruned, index: int, text_of: Callable[[Message], str]) -> float:
    """1 if the text is there whole, however it is spaced. Otherwise the share of its pairs of words that is."""
    if pruned.keeps(index):
        return 1.0
    original = text_of(pruned.history.messages[index])
    stand_ins = [text_of(message) for message in _stand_ins(pruned, index)]
    if any(_unspaced(original) in _unspaced(text) for text in stand_ins):
        return 1.0
    return min(NOT_WHOLE, max((_share(_pairs(original), _pairs(text)) for text in stand_ins), default=0.0))


def still_said(pruned: Pruned, index: int, question: str = "", answer: str = "") -> float:
    """How much of a message's words its rewrite holds or, if it has none, the best message that the pruner added.

    Where the message holds words of the answer, those count most: a clip that keeps all but them has kept nothing.
    """
    if pruned.keeps(index):
        return 1.0
    original = pruned.history.messages[index].content
    stand_ins = (message.content for message in _stand_ins(pruned, index))
    return max((_said_by(text, original, question, answer) for text in stand_ins), default=0.0)


def _stand_ins(pruned: Pruned, index: int) -> list[Message]:
    if not pruned.added:
        return []
    places = np.flatnonzero(pruned.sources == (index if index in pruned.origins else -1))
    return [pruned.added[number - len(pruned.history)] for number in pruned.order[places]]


@lru_cache(maxsize=1024)
def _said_by(text: str, original: str, question: str, answer: str) -> float:
    if _unspaced(text) == _unspaced(original):
        return 1.0
    said, asked, found = (frozenset(_terms(each)) for each in (original, question, text))
    telling = said.intersection(_terms(answer)) - asked
    held = _share(telling | (said & asked), found) * _share(telling, found) if telling else _share(said, found)
    return held * min(1, _in_order(_terms(text), _terms(original)) / IN_ORDER)


def _in_order(rewrite: Sequence[str], original: Sequence[str]) -> float:
    """The share of the rewrite's neighbouring words that follow each other closely in the original too."""
    common = set(rewrite) & set(original)
    ours, theirs = ([term for term in text if term in common] for text in (rewrite, original))
    near = {(term, later) for place, term in enumerate(theirs) for later in theirs[place + 1 : place + 1 + NEAR]}
    pairs = list(pairwise(ours))
    return sum(pair in near for pair in pairs) / len(pairs) if pairs else 1.0


@lru_cache(maxsize=1024)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(terms(text) or words(text))


@lru_cache(maxsize=256)
def _pairs(text: str) -> frozenset[str]:
    return frozenset(map(" ".join, pairwise(["", *words(text)])))


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / max(1, len(wanted))
