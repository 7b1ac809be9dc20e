"""Read someone else's output as decisions: which entries came through, which were rewritten, and which are new."""

import json
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from prunebench.errors import InputError
from prunebench.formats import read_entries
from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason
from prunebench.history.text import words

REWRITE_SHARE = 0.6  # of a rewritten message's words are its original's; a summary draws on many


def match_output(history: History, output: list[Any], hints: list[int | None]) -> Pruned:
    """`hints` holds the entry that each is known to have come from."""
    bounds = [*np.flatnonzero(~history.has("second_of_pair")).tolist(), len(history)]
    spans = [range(start, end) for start, end in pairwise(bounds)]  # the messages of each entry
    unchanged = _unchanged([history.messages[span.start].raw for span in spans], output, hints)
    matching = _Matching(history)
    for entry in unchanged:
        if entry is not None:
            matching.reasons[spans[entry].start : spans[entry].stop] = Reason.CHOSEN
    for position in reversed(range(len(output))):
        entry, hint = unchanged[position], hints[position]
        if entry is not None:
            matching.prepend_unchanged(spans[entry])
        else:
            matching.prepend_new(_read(history, output[position], position), None if hint is None else spans[hint])
    return matching.pruned()


def _unchanged(originals: list[Any], output: list[Any], hints: list[int | None]) -> list[int | None]:
    """For each entry of the output, the original that it equals, if any."""
    found = [
        hint if hint is not None and originals[hint] == entry else None
        for entry, hint in zip(output, hints, strict=True)
    ]
    if None in found:
        _match_copies(originals, output, found)
    return found


class _Matching:
    """It goes from the end to the start, since a rewrite's original lies before what follows the rewrite."""

    def __init__(self, history: History) -> None:
        self.reasons = np.zeros(len(history), dtype=np.uint8)
        self._history = history
        self._following = len(history)
        self._order: list[int] = []  # the history's length stands for the next of `_added`
        self._added: list[Message] = []
        self._origins: list[int] = []

    def prepend_unchanged(self, span: range) -> None:
        self._order += reversed(span)
        self._following = span.start

    def prepend_new(self, messages: list[Message], source: range | None) -> None:
        for offset, message in reversed(list(enumerate(messages))):
            if source is None:
                origin = _original(self._history, message, self.reasons, self._following)
            else:
                origin = source[min(offset, len(source) - 1)]
            if origin >= 0:
                self.reasons[origin] = self.reasons[origin] or Reason.EDITED
                self._following = origin
            self._order.append(len(self._history))
            self._added.append(message)
            self._origins.append(origin)

    def pruned(self) -> Pruned:
        order = np.array(self._order[::-1], dtype=np.int64)
        order[order == len(self._history)] += np.arange(len(self._added))
        origins = np.array(self._origins[::-1], dtype=np.int64)
        return Pruned(self._history, order, self.reasons, added=self._added[::-1], origins=origins)


class _EditsRead(dict[int, list[Message]]):
    """By a hash of the entry."""


def _read(history: History, entry: Any, position: int) -> list[Message]:
    """A pruner makes the same edit on request after request, and it is read once."""
    known = history.lasting.of(_EditsRead)
    if (key := hash(_fingerprint(entry))) not in known:
        known[key] = read_entries([entry], history.format, position)
    return known[key]


def _original(history: History, message: Message, reasons: np.ndarray, before: int) -> int:
    """The nearest earlier message that is unaccounted for and that this one could be a rewrite of, or -1."""
    ids, said = _ids(message), _words(message)
    for index in range(before - 1, -1, -1):
        other = history.messages[index]
        alike = not reasons[index] and other.role == message.role and _ids(other) == ids
        if alike and (ids or len(said & _words(other)) >= REWRITE_SHARE * len(said)):
            return index
    return -1


def _ids(message: Message) -> list[str]:
    return [call.id for call in message.calls] + [result.id for result in message.results]


def _words(message: Message) -> frozenset[str]:
    return _word_set(message.text[:20_000])


@lru_cache(maxsize=4096)
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


def _fingerprint(entry: Any) -> str:
    try:
        return json.dumps(entry, sort_keys=True, default=repr)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a message is not JSON ({error})") from None


def _match_copies(originals: list[Any], output: list[Any], sources: list[int | None]) -> None:
    """Of equal entries, the latest one that keeps the order is taken."""
    unused, taken = defaultdict(list), set(sources)
    for index, entry in enumerate(originals):
        if index not in taken:
            unused[_fingerprint(entry)].append(index)
    following = len(originals)
    for position in reversed(range(len(output))):
        if sources[position] is None and (equal := unused[_fingerprint(output[position])]):
            match = next((index for index in reversed(equal) if index < following), equal[-1])
            equal.remove(match)
            sources[position] = match
        if (source := sources[position]) is not None:
            following = source
